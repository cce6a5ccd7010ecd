-- One row per attempt record.
-- materialized: view
select * from int_export_records
where record = 'attempt'
