-- One row per subagent that was launched, and whether any of its requests was recorded.
with launches as (
    select
        launches.* replace (
            if(
                count(launches.precedence) over copies > 0,
                list_append(
                    flatten(list(launches.locations) over copies), { 'read_id': launches.read_id, 'file_id': launches.file_id }
                ),
                launches.locations
            ) as locations
        ),
        owners.session_id,  -- The session that launched it.
        owners.model,  -- The model that launched it.
        owners.claude_code_version,
        owners.entrypoint,
        owners.agent
    from all_subagents as launches
    inner join all_contexts as owners on launches.context_id = owners.context_id
    anti join int_duplicate_contexts as duplicates on launches.context_id = duplicates.context_id and not duplicates.is_selected
    window copies as (partition by coalesce(launches.tool_use_id, launches.agent_id), launches.launched_at)
    qualify rank() over (copies order by launches.precedence asc nulls first) = 1
)

select
    * exclude (precedence, locations) replace (
        -- Telemetry can have the requests of a subagent whose log is missing.
        has_record or (precedence is distinct from get_telemetry_precedence() and exists (
            select 1 from all_contexts as reported
            where
                reported.source_type = 'telemetry' and reported.is_sidechain and reported.session_id = launches.session_id
                and coalesce(reported.agent_id = launches.agent_id, true)
        )) as has_record
    ),
    get_read_ids(locations) as read_ids,  -- All reads that contain a copy, if there are several.
    get_file_ids(locations) as file_ids  -- All files that contain a copy, if there are several.
from launches
