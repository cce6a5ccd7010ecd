-- One row per copy of a request, with the `request_id` that its copies share. Repeated usage counts are filtered out here.
with new_totals as (
    select * from int_codex_usage
    where not is_record
    -- The same total is written again whenever rate limits arrive.
    qualify copy_id = min(copy_id) over (partition by file_id, total, case when not is_complete then last_usage end)
),

-- A file's first count, and those before its first turn id, can be copies that lack their original scope: a turn that hits
-- the usage limit repeats the inherited count, and a subagent's copy of the last turns starts after `task_started`.
leading_counts as (
    select copy_id, file_id, thread_id, origin_id, scope, timestamp, total, last_usage from new_totals
    qualify scope = origin_id or copy_id = min(copy_id) over (partition by file_id)
),

inherited_counts as (
    select copies.copy_id
    from leading_counts as copies
    inner join int_codex_threads as threads on copies.thread_id = threads.thread_id
    inner join new_totals as originals
        on
            copies.origin_id = originals.origin_id and copies.total = originals.total
            and copies.last_usage = originals.last_usage and copies.scope <> originals.scope
    where
        list_contains(threads.ancestor_ids, originals.thread_id)
        -- An earlier file of a reverted thread. The file that started first has the higher `copy_id`.
        or (
            copies.thread_id = originals.thread_id
            and (originals.timestamp, copies.copy_id) < (copies.timestamp, originals.copy_id)
        )
        -- If the parent's file is missing, another fork's copy has the turn id.
        or (copies.scope = copies.origin_id and threads.forked_from_id is not null and originals.is_inherited)
),

records as (
    select
        *,
        concat_ws(':', 'codex', response_id, scope, format_counters(total)) as request_id
    from int_codex_usage
    where is_record and not is_guardian
),

-- A turn that has a record of each response needs no running totals.
counts as (
    select new_totals.* from new_totals
    anti join records on new_totals.scope = records.scope
    anti join inherited_counts on new_totals.copy_id = inherited_counts.copy_id
),

reviewer_requests as (
    select records.response_id, min(records.request_id) as request_id from records
    semi join int_codex_threads as threads on records.thread_id = threads.thread_id and threads.subagent_type = 'guardian'
    group by records.response_id
),

baselines as (
    select
        *,
        build_counters(
            total.input - last_usage.input, total.cached - last_usage.cached,
            total.output - last_usage.output, total.reasoning - last_usage.reasoning
        ) as baseline
    from counts
),

-- An interrupt can drop a `token_count` whose usage is still included in the next total.
lost_counts as (
    select * from baselines
    where
        is_complete and previous.is_complete and not previous.is_record
        and baseline.input > previous.total.input and baseline.cached >= previous.total.cached
        and baseline.output >= previous.total.output and baseline.reasoning >= previous.total.reasoning
),

copies as (
    select * from records
    union all by name
    -- The requesting thread logs each guardian response. A reviewer also logs it in its own file; the classifier has none.
    select
        responses.*,
        coalesce(
            reviewer_requests.request_id,
            concat_ws(
                ':', 'codex', coalesce(responses.response_id, responses.scope), format_counters(responses.last_usage), 'guardian'
            )
        ) as request_id
    from int_codex_usage as responses
    left join reviewer_requests on responses.response_id = reviewer_requests.response_id
    where responses.is_guardian
    union all by name
    select
        *,
        concat_ws(':', 'codex', scope, format_counters(total), format_counters(last_usage)) as request_id
    from counts
    where last_usage.input + last_usage.output > 0
    union all by name
    select
        lost_counts.* replace (
            lost_counts.copy_id - 1 as copy_id,
            lost_counts.baseline.input - lost_counts.previous.total.input as last_input,
            lost_counts.baseline.cached - lost_counts.previous.total.cached as last_cached,
            lost_counts.total_cache_write - lost_counts.last_cache_write - coalesce(lost_counts.previous.cache_write, 0)
                as last_cache_write,
            lost_counts.baseline.output - lost_counts.previous.total.output as last_output,
            lost_counts.baseline.reasoning - lost_counts.previous.total.reasoning as last_reasoning
        ),
        concat_ws(':', 'codex', lost_counts.scope, format_counters(lost_counts.baseline), 'lost') as request_id
    from lost_counts
    anti join new_totals as earlier_totals
        on
            lost_counts.file_id = earlier_totals.file_id and lost_counts.baseline = earlier_totals.total
            and lost_counts.copy_id > earlier_totals.copy_id
    union all by name
    -- A server-side compaction with no reported usage.
    select
        *,
        event_id as request_id
    from int_codex_events
    where is_unmetered
),

-- An edited count has another `request_id`, so a record is identified by its time and its order at that time.
revisable_copies as (
    select
        copies.copy_id, copies.scope, copies.timestamp, revisions.path_id, revisions.revision,
        row_number() over (partition by copies.file_id, copies.scope, copies.timestamp order by copies.copy_id) as ordinal
    from copies
    inner join int_read_revisions as revisions on copies.read_id = revisions.read_id
    where copies.timestamp is not null
),

revised_copies as (
    select copy_id from revisable_copies
    qualify revision < max(revision) over (partition by path_id, scope, timestamp, ordinal)
)

select
    request_id,
    response_id is null as is_message_key,
    copy_id,
    file_id,
    read_id,
    location,
    thread_id,
    scope,
    owner_rank,
    model,
    service_tier,
    effort,
    is_inherited,
    is_guardian is true as is_guardian,
    if(is_inherited, turn_started_at, timestamp) as requested_at,
    get_codex_context_id(read_id, model, service_tier, effort, is_guardian is true) as context_id,
    -- Input includes what was read from the cache and written to it.
    clamp_to_zero(last_input - coalesce(last_cached, 0) - coalesce(last_cache_write, 0)) as input_tokens,
    last_cached as cache_read_tokens,
    clamp_to_zero(last_cache_write) as cache_creation_tokens,
    last_output as output_tokens,
    last_reasoning as thinking_tokens
from copies
where copy_id not in (select revised_copies.copy_id from revised_copies)
