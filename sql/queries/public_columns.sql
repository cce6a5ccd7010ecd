-- One row per table or view in the schema `main`, with the name and type of each column.
select
    table_name,
    list([column_name, data_type] order by column_index) as column_types
from duckdb_columns()
where database_name = 'store' and schema_name = 'main' and not internal
group by table_name
order by table_name
