-- One row: whether a bill is in scope.
select count(*) > 0 as has_bills from bill_exports
where is_read_in_scope(read_id)
