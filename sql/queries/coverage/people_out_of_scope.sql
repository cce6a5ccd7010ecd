-- The people of whom the store holds something, but nothing under the report's paths.
select person from contexts
where person is not null
group by person
having not bool_or(is_read_in_scope(read_id))
