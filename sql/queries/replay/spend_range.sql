-- The first and last spend under the report's paths, whatever its window and filters.
select min(first_at) as first_at, max(last_at) as last_at from internal.spend
where has_copy_in_scope(spend.read_id, spend.read_ids)
