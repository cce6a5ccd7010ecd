-- The contexts of Gemini CLI's replies.
select distinct on (context_id)
    context_id,
    'gemini_cli' as agent,
    session_id,
    digest_key(('gemini_cli', session_id, agent_id)) as thread_id,
    agent_id is not null as is_sidechain,
    agent_id,
    case when agent_id is null then 'main' end as subagent_type,
    answering_model as model,
    'google' as provider,
    read_id,
    file_id
from int_gemini_messages
