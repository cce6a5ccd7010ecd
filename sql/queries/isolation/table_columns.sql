-- One row per table or view that a report's queries can name and that holds data, with the names of its columns.
select
    database_name,
    schema_name,
    table_name,
    list(column_name) as column_names
from duckdb_columns()
where
    (database_name = 'store' and schema_name in ('main', 'internal'))
    or (database_name = 'memory' and table_name in ('session_dimensions', 'context_dimensions'))
group by all
