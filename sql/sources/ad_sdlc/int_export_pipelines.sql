-- One row per pipeline record.
-- materialized: view
select * from int_export_records
where record = 'pipeline'
