-- One row: whether the store has any input file.
select count(*) > 0 as has_files from files
