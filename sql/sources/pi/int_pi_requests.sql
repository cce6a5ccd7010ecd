-- One row per pi request. The session that started first owns it, and the copy with most tokens supplies its usage.
-- key: request_id
with revised_copies as (
    select copies.copy_id from int_pi_response_copies as copies
    inner join int_read_revisions as revisions on copies.read_id = revisions.read_id
    qualify revisions.revision < max(revisions.revision) over (
        partition by revisions.path_id, copies.request_id, copies.stop_reason
    )
),

requests as (
    select
        request_id,
        arg_min(copies, (owner_rank, entry_id is null, -copy_id)) as owner,
        arg_max(
            copies,
            (
                coalesce(output_tokens, 0),
                coalesce(sum_prompt_tokens(input_tokens, cache_creation_tokens, cache_read_tokens), 0),
                -owner_rank,
                copy_id
            )
        ) filter (where copy_id not in (select revised_copies.copy_id from revised_copies)) as response,
        bool_or(is_followed_by_response) as is_followed_by_response,
        list(distinct location) as locations
    from int_pi_response_copies as copies  -- noqa: AL05
    group by request_id
)

select
    request_id,
    response.copy_id as request_key,
    owner.session_id,
    owner.read_id,
    owner.file_id,
    owner.timestamp as responded_at,
    coalesce(owner.timestamp, owner.sent_at) as requested_at,
    owner.is_inherited,
    owner.effort,
    coalesce(response.response_model, response.model) as model,
    -- The price list's id, where pi names a login method or an API of that provider.
    case response.provider
        when 'openai-codex' then 'openai'
        when 'azure-openai-responses' then 'azure'
        when 'google-gemini-cli' then 'google'
        when 'google-antigravity' then 'google'
        when 'cloudflare-workers-ai' then 'cloudflare'
        else response.provider
    end as provider,
    response.provider = 'openai-codex' as is_subscription,
    digest_key(('pi', owner.read_id, owner.session_id, model, response.provider, owner.effort)) as context_id,
    response.stop_reason,
    response.error_status::varchar as error_type,
    is_followed_by_response,
    -- pi writes 0 for every counter if the provider reported none.
    case
        when greatest(
            response.input_tokens, response.output_tokens, response.cache_creation_tokens, response.cache_read_tokens
        ) > 0 then response
    end as usage,
    locations
from requests
