-- Links a stream to the other files of its session.
-- materialized: view
select read_id, hash(session_id) as link from lake_stream_messages
union all
select read_id, hash(session_id) as link from lake_claude_limits
