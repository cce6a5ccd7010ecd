-- One row per attachment that a request carried, with its tokens and the range of its thread's steps that carried it.
-- empty without: all_attachments
with requests as (
    select
        growth.thread_id,
        growth.step,
        growth.request_key,
        growth.context_tokens,
        growth.has_shrunk,
        growth.added_tokens - growth.added_output as added_input,
        usage.requested_at,
        usage.model
    from int_context_growth as growth
    inner join int_priced_usage as usage on growth.request_key = usage.request_key and usage.iteration = 0
    semi join all_attachments as attachments on growth.thread_id = attachments.thread_id
),

steps_by_time as (
    select thread_id, requested_at, min(step) as step from requests
    group by thread_id, requested_at
),

ranges as (
    select
        attachments.* exclude (item_bytes, entry_changes),
        contents.content_id,
        contents.byte_count,
        first_steps.step as first_step,
        coalesce(compactions.step, get_unbounded_step()) as compaction_step
    from all_attachments as attachments
    inner join int_attachment_contents as contents
        on attachments.kind = contents.kind and attachments.item_bytes = contents.item_bytes
    asof inner join steps_by_time as first_steps
        on attachments.thread_id = first_steps.thread_id and attachments.attached_at <= first_steps.requested_at
    asof left join steps_by_time as compactions
        on attachments.thread_id = compactions.thread_id and attachments.dropped_at <= compactions.requested_at
    where contents.byte_count > 0 and first_steps.step < coalesce(compactions.step, get_unbounded_step())
),

-- The estimates of one step are scaled down if they exceed the tokens that it added, or its context after a compaction.
sizes as (
    select
        ranges.* exclude (byte_count, dropped_at),
        requests.request_key,
        ranges.byte_count / get_bytes_per_token(requests.model) as estimated_tokens,
        sum(estimated_tokens) over (partition by ranges.thread_id, ranges.first_step) as step_tokens,
        requests.has_shrunk and ranges.first_step = min(ranges.first_step) over segment as follows_compaction,
        if(follows_compaction, requests.context_tokens, requests.added_input) as available_tokens,
        estimated_tokens * least(1, available_tokens / step_tokens) as token_count,
        estimated_tokens * least(1, requests.added_input / step_tokens) as added_tokens  -- The rest is priced as carried.
    from ranges
    inner join requests on ranges.thread_id = requests.thread_id and ranges.first_step = requests.step
    window segment as (partition by ranges.thread_id, ranges.compaction_step)
),

running_sizes as (
    select
        * exclude (estimated_tokens, step_tokens, follows_compaction, available_tokens),
        sum(token_count) over (partition by thread_id, compaction_step order by first_step) as running_tokens
    from sizes
),

-- A context that shrinks below the attachments up to one step has lost that step's, even if no compaction was logged.
truncations as (
    select
        running_sizes.thread_id,
        running_sizes.first_step,
        min(requests.step) as step
    from running_sizes
    inner join requests
        on
            running_sizes.thread_id = requests.thread_id and requests.has_shrunk and running_sizes.first_step < requests.step
            and running_sizes.running_tokens > requests.context_tokens
    group by running_sizes.thread_id, running_sizes.first_step
)

select
    running_sizes.* exclude (running_tokens),
    hash(running_sizes.thread_id, running_sizes.compaction_step, running_sizes.content_id) as listing_id,
    least(running_sizes.compaction_step, truncations.step) as end_step  -- The first step that no longer carries it.
from running_sizes
left join truncations on running_sizes.thread_id = truncations.thread_id and running_sizes.first_step = truncations.first_step
