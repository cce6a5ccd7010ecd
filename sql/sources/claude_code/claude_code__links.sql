-- The ids that link a transcript to other files.
-- materialized: view
select read_id, hash(request_id) as link from stg_claude_responses
where request_id is not null
union all
-- A copy without a `request_id` is matched across sessions by `message_id` and `written_at`.
select read_id, hash(message_id, written_at) as link from stg_claude_responses
union all
select read_id, hash(tool_use_id) as link from lake_tool_uses
where is_api_id(tool_use_id)
union all
select read_id, hash(tool_use_id) as link from lake_tool_results
where is_api_id(tool_use_id)
union all
select read_id, hash(uuid) as link from lake_events
where uuid is not null
union all
select read_id, hash(invocation_id, if(is_api_id(invocation_id), null, timestamp)) as link from lake_invocations
where invocation_id is not null
union all
select read_id, hash(coalesce(session_id, 'unknown')) as link from lake_spans
union all
select read_id, hash(forked_from) as link from lake_contexts
where forked_from <> 'unknown'
union all
select read_id, hash(team, teammate) as link from lake_spans
where teammate is not null
union all
select read_id, hash(team, teammate) as link from lake_result_details
where teammate is not null
union all
select read_id, hash(continued_in_session_id) as link from lake_session_links
where continued_in_session_id is not null
union all
select read_id, hash(session_id) as link from lake_subagent_meta
