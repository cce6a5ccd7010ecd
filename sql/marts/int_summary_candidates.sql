-- One row per attempt, stream and run record that reports usage, without what earlier attempts of its session reported.
with attempt_totals as (  -- noqa: ST03
    select
        *,
        source = 'export' and sdk_resume is not false and restarts_totals(claude_code_version) is not true as may_continue,
        null::usage_totals as running_total
    from attempts
    where
        execution is distinct from 'recovered'
        -- Without usage, an attempt has an unknown cost if its session ran to an end.
        and (coalesce(total_tokens, cost_usd) is not null or (session_ids <> [] and outcome in ('succeeded', 'timed_out')))
)

select
    digest_key((session_id, run_id, stage, retry_index)) as context_id,
    if(len(session_ids) = 1, session_ids[1], coalesce(attempt_id, session_id)) as session_id,
    session_ids,
    source,
    list_position(['run', 'stream', 'export'], source) as source_rank,
    coalesce(agent, if(source = 'export', 'claude_code', null)) as agent,
    stage as task,
    outcome,
    project,
    repository,
    git_remote,
    if(source = 'export', 'ad-sdlc', null) as surface,
    machine,
    person,
    model_id as model,
    claude_code_version,
    started_at,
    duration_ms,
    input_tokens,
    output_tokens,
    cache_creation_input_tokens as cache_creation_tokens,
    cache_read_input_tokens as cache_read_tokens,
    cost_usd,
    usage_is_partial,
    read_ids,
    file_id
from subtract_running_totals('attempt_totals')
union all by name
-- Run records, and streams, which `attempts` omits if an export describes their session.
select
    digest_key((totals.session_id, totals.source)) as context_id,
    totals.session_id,
    [totals.session_id] as session_ids,
    totals.source,
    if(totals.is_fallback, 5, 4) as source_rank,
    totals.agent,
    totals.machine,
    totals.person,
    totals.model,
    totals.started_at,
    totals.input_tokens,
    totals.output_tokens,
    totals.cache_creation_tokens,
    totals.cache_read_tokens,
    totals.cost_usd,
    totals.tokens_are_partial or totals.output_is_partial as usage_is_partial,
    get_read_ids(totals.locations) as read_ids,
    list_min(get_file_ids(totals.locations)) as file_id
from resolve_people('all_summaries', 'int_attributed_files', 'int_reads') as totals
where totals.is_fallback or (totals.source = 'stream' and coalesce(totals.output_tokens, totals.cost_usd) is not null)
