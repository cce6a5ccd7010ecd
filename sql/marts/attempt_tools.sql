-- One row per attempt and tool that it used: `attempts`, with `tool_uses` spread over rows.
-- materialized: view
select
    *,
    unnest(map_keys(tool_uses)) as tool_name,  -- The tool.
    unnest(map_values(tool_uses)) as calls  -- How often the attempt used it.
from attempts
