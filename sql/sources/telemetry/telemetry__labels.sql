-- The repository of a session, which Claude Code sends only if it is told to.
select
    session_id,
    60 as precedence,
    get_base_name(arg_min(repository, (timestamp, event_key))) as repository
from int_telemetry_events
where repository is not null
group by session_id
