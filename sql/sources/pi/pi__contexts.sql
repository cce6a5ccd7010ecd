-- The contexts of pi's requests. pi has no subagents, so each session is one thread.
-- key: context_id
select distinct
    context_id,
    'pi' as agent,
    session_id,
    digest_key(('pi', session_id)) as thread_id,
    false as is_sidechain,
    'main' as subagent_type,
    model,
    provider,
    is_subscription,
    effort,
    read_id,
    file_id
from int_pi_requests
