-- The time of the first record that each merged store has loaded.
select store_id, min(first_timestamp) as first_at from reads
where is_merged
group by store_id
