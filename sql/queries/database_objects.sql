-- One row per table, view and macro in the database `store`, with its type.
with objects as (
    select database_name, schema_name, table_name as name, 'table' as type from duckdb_tables()
    union all
    select database_name, schema_name, view_name as name, 'view' as type from duckdb_views()
    union all
    select database_name, schema_name, function_name as name, 'macro' as type from duckdb_functions()
)

select schema_name || '.' || name as qualified_name, type
from objects
where database_name = 'store'
