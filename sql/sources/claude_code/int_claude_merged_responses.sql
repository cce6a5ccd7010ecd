-- One row per request that may merge several responses, because a relay reported neither a request id nor a prompt size.
-- empty without: int_claude_matched_copies
with finished_responses as (
    select
        matched.request_id,
        copies.file_id,
        min(copies.copy_id) as first_copy_id,
        max(copies.copy_id) as last_copy_id,
        min(copies.output_tokens) <> max(copies.output_tokens) as outputs_differ
    from int_claude_matched_copies as matched
    inner join int_claude_responses as copies on matched.copy_id = copies.copy_id
    where matched.is_message_key and copies.prompt_tokens = 0 and copies.stop_reason is not null
    group by matched.request_id, copies.file_id
    having min(copies.written_at) < max(copies.written_at)
),

user_lines as (
    select read_id, position from lake_tool_results
    union all
    select read_id, position from lake_prompts
)

-- The blocks of a single response have equal `output_tokens`, and no user line between them.
select request_id from finished_responses
where outputs_differ
union
select finished_responses.request_id
from finished_responses
inner join int_claude_reads as reads on finished_responses.file_id = reads.file_id
inner join user_lines on reads.read_id = user_lines.read_id
where reads.copy_base + user_lines.position between finished_responses.first_copy_id and finished_responses.last_copy_id
