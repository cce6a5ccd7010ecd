-- The contexts of OpenCode's messages.
select distinct on (context_id)
    context_id,
    'opencode' as agent,
    root_id as session_id,
    digest_key(('opencode', messages.session_id)) as thread_id,
    messages.session_id <> root_id as is_sidechain,
    case when is_sidechain then messages.session_id end as agent_id,
    if(is_sidechain, agent_type, 'main') as subagent_type,
    model,
    provider,
    mirrored_session_id,
    version as claude_code_version,
    read_id,
    file_id
from int_opencode_messages as messages
