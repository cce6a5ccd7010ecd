-- The sessions whose id also belongs to an agent with an earlier name. Usually there are none.
with repeated_hashes as (
    select hash(session_id) as id_hash from sessions
    group by id_hash
    having count(*) > 1
)

select sessions.session_id, sessions.agent
from sessions
semi join repeated_hashes on hash(sessions.session_id) = repeated_hashes.id_hash
qualify sessions.agent > min(sessions.agent) over (partition by sessions.session_id)
