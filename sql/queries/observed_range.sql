-- The time of the store's first cost, and the last time at which it is known to have been up to date.
select
    (select min(first_at) from internal.spend) as first_at,
    greatest(
        (select max(loaded_at) filter (where not starts_with(kind, 'bill_')) from reads),
        (select max(generated_at) from report_scope)
    ) as updated_at
