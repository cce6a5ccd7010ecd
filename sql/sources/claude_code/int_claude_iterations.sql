-- One row per entry of a copy's `usage.iterations`, if the entries add information to the top-level usage.
-- empty without: lake_iterations
select
    iterations.* exclude (type),
    reads.copy_base + iterations.position as copy_id,
    coalesce(iterations.type, 'message') as type,
    bool_or(iterations.type = 'fallback_message') over (partition by iterations.read_id, iterations.position) is true
        as has_fallback,
    -- Top-level usage is the sum of the `message` entries or, after a fallback, the `fallback_message` entry alone.
    coalesce(iterations.type, 'message') = if(has_fallback, 'fallback_message', 'message') as is_in_top_level
from lake_iterations as iterations
inner join int_claude_reads as reads on iterations.read_id = reads.read_id
