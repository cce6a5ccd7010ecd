-- The attempts of ad-sdlc's stages.
-- materialized: view
select
    * replace (
        tool_uses::json::map (varchar, bigint) as tool_uses, models::json::varchar[] as models, manifest::json as manifest
    ),
    'export' as source,
    usage_source = 'partial' as usage_is_partial
from int_export_attempts
