-- One row per copy of an SDK message, with a result's running totals and the key that its copies share.
with totals as (
    select
        read_id,
        position,
        sum(columns('_tokens$'))::bigint
    from lake_stream_model_usage
    group by read_id, position
),

messages as (
    select
        -- `modelUsage` includes subagents and side calls, so it takes precedence over a result's `usage`.
        messages.* replace (
            if(totals.read_id is null, messages.input_tokens, totals.input_tokens) as input_tokens,
            if(totals.read_id is null, messages.output_tokens, totals.output_tokens) as output_tokens,
            if(totals.read_id is null, messages.cache_creation_tokens, totals.cache_creation_tokens) as cache_creation_tokens,
            if(totals.read_id is null, messages.cache_read_tokens, totals.cache_read_tokens) as cache_read_tokens,
            coalesce(messages.is_error, false) or messages.subtype is distinct from 'success' as is_error
        ),
        totals.read_id is not null as is_running_total,
        case
            when messages.input_tokens is not null
                then [messages.input_tokens, messages.output_tokens, messages.cache_creation_tokens, messages.cache_read_tokens]
        end as turn_usage,
        reads.copy_base,
        reads.copy_base + messages.position as copy_id,
        reads.file_id,
        reads.location,
        reads.machine
    from lake_stream_messages as messages
    inner join int_reads as reads on messages.read_id = reads.read_id
    left join totals on messages.read_id = totals.read_id and messages.position = totals.position
),

messages_with_totals as (
    select
        *,
        sum_tokens(input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens) as total_tokens
    from messages
)

select
    * exclude (message_id),
    -- A `message_delta` carries the live output count of the message that last started in its thread.
    coalesce(message_id, if(type = 'message_delta', last_value(message_id ignore nulls) over (
        partition by file_id, session_id, parent_tool_use_id order by copy_id
    ), null)) as message_id,
    digest_key((session_id, uuid, type, subtype, message_id, turns, duration_ms, cost_usd, total_tokens)) as message_key,
    count(*) filter (where type = 'conversation_reset') over (partition by file_id, session_id order by copy_id) as reset_count,
    -- A crash reports zeros, which are treated as unmeasured.
    type = 'result' and coalesce(total_tokens > 0 or (total_tokens = 0 and not is_error), false) as is_measured
from messages_with_totals
