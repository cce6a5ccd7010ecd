-- For each agent, how far above the opening context its real compactions restarted.
with restarts as (
    select thread_id, unnest(restart_tokens) as restart_tokens from internal.threads
),

agents as (
    select distinct thread_id, agent from contexts
)

select
    agents.agent,
    count(*) as compaction_count,
    median(restarts.restart_tokens) as restart_tokens
from restarts
inner join agents on restarts.thread_id = agents.thread_id
group by agents.agent
