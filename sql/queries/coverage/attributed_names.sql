-- The people and machines of the reads that an `[[attribution]]` rule matched, in the whole store.
select distinct person, machine from reads
where attributed_directory is not null
