-- One row per row of `context_listings` and range of steps in which its size is constant. A hook's grows with each output.
-- schema: internal
-- empty without: int_attachment_steps
with changes as (
    select
        attachments.listing_id,
        attachments.thread_id,
        attachments.file_id,
        attachments.first_step as step,
        attachments.token_count,
        attachments.added_tokens,
        attachments.added_tokens * anatomy.added_rate as added_usd,
        1 as attachment_count
    from int_attachment_steps as attachments
    inner join int_anatomy as anatomy on attachments.request_key = anatomy.request_key
    union all by name
    select listing_id, thread_id, file_id, end_step as step, -token_count as token_count, -1 as attachment_count
    from int_attachment_steps
)

select
    listing_id,
    thread_id,
    step as first_step,
    lead(step) over listing as end_step,  -- Exclusive.
    sum(sum(token_count)) over listing as token_count,
    coalesce(sum(added_tokens), 0) as added_tokens,  -- The part of `token_count` that the request at `first_step` added.
    coalesce(sum(added_usd), 0) as added_usd,
    min(file_id) as file_id
from changes
group by listing_id, thread_id, step
window listing as (partition by listing_id order by step)
qualify sum(sum(attachment_count)) over listing > 0
