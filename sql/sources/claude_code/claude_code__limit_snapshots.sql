-- The windows that Claude Code states: in a stream when their state changes, and in a transcript when one runs out.
-- requires: lake_claude_limits
select
    'claude_code' as agent,
    limits.session_id,
    limits.type as limit_id,
    if(limits.type like 'five_hour%', 300, 10080) as window_minutes,
    limits.resets_at,
    greatest(round(100 * limits.utilization, 6), if(limits.status = 'rejected', 100, null)) as used_percent,
    limits.timestamp as observed_at,
    false as is_per_request,
    regexp_replace(limits.type, '^(five_hour|seven_day)_?', '') as model_pattern,  -- As in `seven_day_opus`.
    limits.read_id,
    reads.file_id
from lake_claude_limits as limits
inner join int_reads as reads on limits.read_id = reads.read_id
-- Other types, such as `overage`, have no stated length.
where regexp_matches(limits.type, '^(five_hour|seven_day)') and limits.resets_at is not null
