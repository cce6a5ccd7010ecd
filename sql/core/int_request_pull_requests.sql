-- One row per request of a session that links a pull request: the first one linked at or after `requested_at`, else the
-- last.
-- empty without: all_pull_requests
with links as (
    select
        session_id,
        linked_at,
        min(pull_request) as pull_request
    from all_pull_requests
    group by session_id, linked_at
),

-- Consecutive links to the same pull request form one period.
changes as (
    select *
    from links
    qualify pull_request is distinct from lead(pull_request) over (partition by session_id order by linked_at)
),

periods as (
    select
        session_id,
        pull_request,
        coalesce(lag(linked_at) over session, '-infinity') as period_start,
        if(lead(linked_at) over session is null, 'infinity', linked_at) as period_end
    from changes
    window session as (partition by session_id order by linked_at)
)

select
    requests.request_key,
    periods.pull_request
from int_priced_usage as requests
inner join all_contexts as contexts on requests.context_id = contexts.context_id
inner join periods
    on
        contexts.session_id = periods.session_id
        and requests.requested_at > periods.period_start
        and requests.requested_at <= periods.period_end
where requests.iteration = 0
