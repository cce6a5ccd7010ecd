-- The keys that an isolated report can see, from the tables `filter_*` of what matches, and the catalog for its views.
-- A session or a file `is_exclusive` if all of its members match the filters. Another's copy of a log is not.
create table visible_sessions as
select session as session_id, bool_and(is_match) as is_exclusive from filter_members
where session is not null
group by session
having bool_or(is_match);

create table visible_contexts as
select contexts.context_id, contexts.file_id from contexts
where
    contexts.session_id in (select visible_sessions.session_id from visible_sessions)
    or contexts.context_id in (select filter_contexts.context_id from filter_contexts);

create table visible_files as
with member_reads as (
    select distinct is_match, unnest(list_append(read_ids, read_id)) as read_id from filter_members
),

file_members as (
    select reads.file_id, member_reads.is_match and filter_reads.read_id is not null as is_match from member_reads
    inner join reads on member_reads.read_id = reads.read_id
    left join filter_reads on member_reads.read_id = filter_reads.read_id
    union all
    -- Most marts have the `file_id` of their group, which can be that of another session's file.
    select file_id, null as is_match from visible_contexts
)

select file_id, bool_and(is_match) is true as is_exclusive from file_members
group by file_id
having bool_or(is_match is not false);

attach ':memory:' as isolated;
create schema isolated.internal;
