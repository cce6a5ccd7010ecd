-- One row: the requests that came from the files of the reads in $read_ids. A request from telemetry has no file's id, so
-- `read_id` is used, except in a database of lake format 1, which has only `file_id`.
select
    count(*) as request_count,
    sum(cost_usd) as cost_usd
from requests
where coalesce(*columns('^(read|file)_id$')) in (
    select unnest([file_reads.read_id, file_reads.file_id]) from reads as file_reads
    semi join reads on file_reads.file_id = reads.file_id and reads.read_id in (select unnest($read_ids::bigint[]))
)
