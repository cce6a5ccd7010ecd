-- One row per table of the current database, with its quoted name and the names of its columns.
select
    format('"{}"."{}"', replace(schema_name, '"', '""'), replace(table_name, '"', '""')) as quoted_name,
    list(column_name) as column_names
from duckdb_columns()
semi join duckdb_tables() using (table_oid)
where database_name = current_database()
group by all
