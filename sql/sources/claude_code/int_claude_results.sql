-- One row per copy of a tool's result.
-- materialized: view
select
    results.tool_use_id,
    coalesce(results.session_id, reads.file_session_id) as session_id,
    reads.file_id,
    reads.copy_base + results.position as copy_id,
    results.timestamp as returned_at,
    coalesce(results.is_error, false) as is_error,
    results.result_bytes,
    results.agent_id,
    results.agent_type,
    reads.extractor_version
from lake_tool_results as results
inner join int_claude_reads as reads on results.read_id = reads.read_id
