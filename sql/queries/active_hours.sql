-- One row per machine, person, agent and hour with a request, whatever the scope, in the order in which blocks are assigned.
-- An account is a machine if $by_machine, and otherwise a person where the config names one.
select distinct
    if($by_machine, contexts.machine, coalesce(contexts.person, contexts.machine)) as account,
    contexts.machine,
    contexts.person,
    contexts.agent,
    date_trunc('hour', spend.period_start) as hour
from spend
inner join contexts on spend.context_id = contexts.context_id
where spend.period_start is not null
order by account, contexts.agent, hour
