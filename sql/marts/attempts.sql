-- One row per attempt: of an ad-sdlc stage, of `runtally run`, or a session in a stream that neither describes.
-- key: session_id, run_id, stage, retry_index
-- empty without: all_attempts
with referenced_sessions as (
    select unnest(coalesce(session_ids, [sdk_session_id])) as session_id from all_attempts
    where is_fallback is not true
),

fallbacks as (
    select
        sdk_session_id,
        flatten(list(locations)) as locations
    from all_attempts
    where is_fallback
    group by sdk_session_id
),

attributed_attempts as not materialized (  -- noqa: ST03
    select * from resolve_people('all_attempts', 'int_attributed_files', 'int_reads')
)

select
    attempts.* exclude (
        is_fallback, running_total, directory, locations, session_ids, project, repository, known_repository, git_remote,
        request_ids, is_resumed_log, person
    ),
    coalesce(
        attempts.session_ids, list_filter([attempts.sdk_session_id], lambda id: id is not null)
    ) as session_ids,
    sum_tokens(
        attempts.input_tokens, attempts.cache_creation_input_tokens, attempts.cache_read_input_tokens, attempts.output_tokens
    ) as total_tokens,  -- The sum of the known token counts.
    attempts.project,  -- The directory that contains `.ad-sdlc`, or that the attempt ran in.
    attempts.repository,  -- The config's name, else the last part of the remote, the checkout's top directory or `project`.
    attempts.git_remote,  -- The remote, as `owner/name`.
    attempts.person,  -- The config's name for the input or the machine.
    get_team(attempts.person) as team,  -- The team in which the config lists `person`.
    get_read_ids(list_concat(attempts.locations, fallbacks.locations)) as read_ids,  -- All reads that describe it.
    get_file_ids(list_concat(attempts.locations, fallbacks.locations)) as file_ids  -- All files that describe it.
from resolve_directories('attributed_attempts', 'int_checkouts') as attempts
left join fallbacks on attempts.sdk_session_id = fallbacks.sdk_session_id
where attempts.is_fallback is not true or not exists (
    select 1 from referenced_sessions
    where referenced_sessions.session_id = attempts.sdk_session_id
)
