-- One row per stage record.
-- materialized: view
select * from int_export_records
where record = 'stage'
