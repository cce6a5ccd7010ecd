-- One row per occurrence of an id that a counting rule can match with an id in another file. Files that share no link
-- cannot affect each other's rows, so the runner rebuilds only linked groups. A source selects its links directly from
-- the lake. Every source links sessions by `hash(session_id)`.
--
-- `int_requests` deduplicates only within a group. If two sources can report the same request, both must link it by
-- `hash(request_id)`, with exactly the varchar that they put in `all_requests`. A shared session link is enough only if
-- both always report the same `session_id`. Otherwise an incremental build counts the request twice. A source that
-- sets `mirrored_session_id` must link that session too.
--
-- A source whose files mix unrelated sessions gives its lake table a `partition_id`, and lists it in `read_partitions`.
-- A partition is then linked and rebuilt like a file, and its id is the `file_id` of the rows that it feeds to shapes.
select
    null::bigint as read_id,
    null::bigint as partition_id,  -- Null if the id links the read's whole file.
    null::ubigint as link  -- A hash of one of its ids. A collision only makes a group larger.
