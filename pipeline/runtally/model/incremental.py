"""Update a database from the lake, rebuilding only the rows that new reads can change.

Files that share an id (see `sql/shapes/all_links.sql`) form a group, and no model combines rows of different groups. So
running the models on the groups that have new reads gives the same rows as a full rebuild. A first build uses the same
code path, in passes of about `LINES_PER_PASS` lines, which bounds its memory.

A file that mixes unrelated sessions would chain all history into one group. So its rows belong to partitions, each of
which takes the place of a file in the groups and in `file_id`.
"""

from collections.abc import Iterable, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection

from runtally.config import ModelSettings
from runtally.connections import build_lake_select, build_parquet_scan
from runtally.lake.manifest import Lake, Segment
from runtally.lake.tables import MERGED_READS
from runtally.lake.verification import verify_segments
from runtally.model.comments import add_comments
from runtally.model.config_tables import create_price_provider, create_rule_tables
from runtally.model.runner import ModelRunner
from runtally.model.windows_paths import unify_windows_spellings

LINES_PER_PASS = 1_500_000
_LINK_MODELS = ("links", "read_partitions")
# What `usage`, shell completion, an erasure and the check for lost history read.
USAGE_MARTS = (
    *("reads", "files", "dropped_values", "contexts", "sessions", "session_gaps", "attempts", "runs", "task_runs"),
    *("spend", "summaries", "request_facts", "advised_requests", "requests", "request_models"),
)


def update_models(connection: DuckDBPyConnection, lake: Lake, settings: ModelSettings, is_partial: bool = False) -> int:
    """Update all marts, or if `is_partial` only `USAGE_MARTS`. Return the number of new lines."""
    runner = ModelRunner(
        connection, lake, {"prices": create_price_provider(settings.prices)}, create_rule_tables(connection, settings)
    )
    marts = [name for name, model in runner.graph.models.items() if model.is_mart and name not in _LINK_MODELS]
    if is_partial:
        runner.view_names, runner.has_anatomy = set(marts).difference(USAGE_MARTS), False
        marts = list(USAGE_MARTS)
    line_count = 0
    if lake.manifest.segments and _stage_reads(connection, lake, "reads" in runner.existing_names):
        has_links = "links" in runner.existing_names
        old_link_count = connection.execute("select count(*) from links").fetchall()[0][0] if has_links else 0
        # A read's links depend on no other read, so any segments can share a pass.
        query = f"""
            select segment, (sum(sum(lines)) over (order by segment) - sum(lines)) // {LINES_PER_PASS}
            from all_reads where is_new group by segment
        """
        for segments in _list_passes(connection, lake, query):
            verify_segments(lake, segments)
            runner.start_pass(segments, "read_id in (select read_id from all_reads where is_new)")
            runner.build_models(_LINK_MODELS)
        runner.finish_pass()
        has_partitions = _stage_partitions(connection)
        [(line_count,)] = connection.execute("select coalesce(sum(lines), 0) from all_reads where is_new").fetchall()
        _merge_file_groups(connection, line_count, old_link_count)
        if has_partitions:
            _add_files_of_partitions(connection)
        query = "select distinct segment, pass from all_reads inner join pending_files using (file_id)"
        for pass_index, segments in enumerate(_list_passes(connection, lake, query)):
            verify_segments(lake, segments)
            file_ids = f"select file_id from pending_files where pass = {pass_index}"
            built_files = connection.execute(f"""
                select file_id from all_reads where is_stored and file_id in ({file_ids})
                union all select file_id from pending_files where pass < {pass_index} and file_id in ({file_ids})
                limit 1
            """).fetchall()
            runner.start_pass(segments, f"file_id in ({file_ids})", file_ids, is_replacing=bool(built_files))
            runner.build_models(marts)
    elif "reads" not in runner.existing_names:
        runner.start_pass([])
        runner.build_models([*_LINK_MODELS, *marts])
    runner.finish_pass()
    unify_windows_spellings(connection)
    if runner.created_models and not is_partial:
        add_comments(connection, runner.graph, runner.created_models)
    return line_count


def _stage_reads(connection: DuckDBPyConnection, lake: Lake, has_tables: bool) -> bool:
    """Create `all_reads`, and return whether any read is new, or its `lacks` or the lakes that hold it changed."""
    origins = build_lake_select(MERGED_READS.sql_types, lake.list_files(MERGED_READS.name))
    stored_states = "select hash(read_id, lacks, digest_key(list_sort([lake.path for lake in lakes]))) from reads"
    is_new = f"hash(read_id, lacks, digest_key(if(is_merged, list_sort(paths), null))) not in ({stored_states})"
    connection.execute(f"""
        create table all_reads as
        select read_id, file_id, digest_key(path) as path_hash, lines, parse_filename(filename, true) as segment,
            {is_new if has_tables else "true"} as is_new,
            {"read_id in (select read_id from reads)" if has_tables else "false"} as is_stored
        from {build_parquet_scan(lake.list_files("reads"))}
        left join (select read_id, list(distinct lake) as paths from ({origins}) group by read_id) using (read_id)
    """)
    return bool(connection.execute("from all_reads where is_new limit 1").fetchall())


def _stage_partitions(connection: DuckDBPyConnection) -> bool:
    """Add each partition of a read to `all_reads` as a file, and return whether there are any.

    A partition is also new if its file was moved, because rules can depend on the path.
    """
    return bool(
        connection.execute("""
            insert into all_reads by name
            with moved_files as (
                select file_id from (select file_id from all_reads group by file_id, path_hash having bool_and(is_new))
                semi join (from all_reads where not is_new) using (file_id)
            )
            select distinct read_id, partition_id as file_id, line_weight as lines, segment, is_stored,
                is_new or all_reads.file_id in (from moved_files) as is_new
            from read_partitions inner join all_reads using (read_id)
        """).fetchall()[0][0]
    )


def _add_files_of_partitions(connection: DuckDBPyConnection) -> None:
    """Add to each pass the groups of the files that contain its partitions, since the models need their reads."""
    connection.execute("""
        create or replace table pending_files as
        with recursive dependencies as materialized (
            select distinct partitions.group_id, files.group_id as required_id
            from read_partitions
            inner join file_groups as partitions on partition_id = partitions.file_id
            inner join file_groups as files on read_partitions.file_id = files.file_id
        ),
        groups as (
            select distinct group_id, pass from pending_files inner join file_groups using (file_id)
            union
            select required_id, pass from groups inner join dependencies using (group_id)
        )
        select file_id, pass from groups inner join file_groups using (group_id)
    """)


def _list_passes(connection: DuckDBPyConnection, lake: Lake, query: str) -> list[Sequence[Segment]]:
    """Return the segments of each pass, in order. `query` selects (segment name, pass index) pairs."""
    segments_by_name = {segment.name: segment for segment in lake.manifest.segments}
    passes = connection.execute(f"select list(name) from ({query}) as _(name, pass) group by pass order by pass")
    return [[segments_by_name[name] for name in sorted(names)] for (names,) in passes.fetchall()]


def _merge_file_groups(connection: DuckDBPyConnection, new_line_count: int, old_link_count: int) -> None:
    """Update `file_groups`, and list in `pending_files` the files of groups with new reads, each with its pass."""
    connection.execute("""
        create table if not exists store.internal.file_groups (file_id bigint, group_id bigint);
        insert into file_groups
        select distinct file_id, file_id from all_reads anti join file_groups using (file_id) where is_new
    """)
    bucket_count = int(new_line_count) // LINES_PER_PASS + 1
    # Links are only ever appended, so the new ones are the last rows.
    buckets = (f"rowid >= {old_link_count} and link % {bucket_count} = {bucket}" for bucket in range(bucket_count))
    edges = (edge for condition in buckets for edge in _list_group_edges(connection, condition))
    if roots := _find_component_roots(edges):
        connection.register("merged_groups", pa.table({"old_id": list(roots), "new_id": list(roots.values())}))
        connection.execute("update file_groups set group_id = new_id from merged_groups where group_id = old_id")
    connection.execute(f"""
        create table pending_files as
        with groups as (
            select group_id, sum(sum(lines)) over (order by min(segment), group_id) - sum(lines) as lines_before
            from all_reads inner join file_groups using (file_id) group by group_id having bool_or(is_new)
        )
        select file_id, dense_rank() over (order by lines_before // {LINES_PER_PASS}) - 1 as pass
        from file_groups inner join groups using (group_id)
    """)


def _list_group_edges(connection: DuckDBPyConnection, condition: str) -> list[tuple[int, int]]:
    """Return the pairs of groups that share one of the links that match `condition`."""
    return connection.execute(f"""
        with selected_links as materialized (select link from links where {condition}),
        matching_links as materialized (from links semi join selected_links using (link)),
        new_links as not materialized (from matching_links inner join file_groups using (file_id)),
        shared_links as (
            select link, min(group_id) as min_id from new_links group by link having min(group_id) < max(group_id)
        )
        select distinct min_id, group_id from new_links inner join shared_links using (link) where min_id < group_id
    """).fetchall()


def _find_component_roots(edges: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Return the root of the connected component of each node in `edges` (union-find)."""
    parents: dict[int, int] = {}

    def find_root(node: int) -> int:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parents[node]
        return node

    for first, second in edges:
        parents[find_root(second)] = find_root(first)
    return {node: find_root(node) for node in list(parents)}
