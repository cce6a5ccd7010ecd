-- The ids that link a session's events to logs and to other sessions. A resumed session can have another id in its log.
-- materialized: view
select distinct read_id, partition_id, hash(session_id) as link from lake_telemetry_events
union all
select read_id, partition_id, hash(request_id) as link from lake_telemetry_events
where type = 'api_request' and request_id is not null
union all
select read_id, partition_id, hash(tool_use_id) as link from lake_telemetry_events
where is_api_id(tool_use_id)
