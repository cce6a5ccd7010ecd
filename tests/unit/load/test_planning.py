"""Planning of read jobs for new, appended, rewritten and moved files."""

from io import BytesIO
from pathlib import Path

import pytest

from runtally.load import planning
from runtally.load.digests import compute_digest
from runtally.load.discovery import InputFile
from runtally.load.planning import Planner
from runtally.sources import get_formats
from tests.support.lakes import commit_segment

CONTENT = b"line one\nline two\n"  # 18 bytes.
READ_ID, FILE_ID = 2, 7


@pytest.fixture
def path(logs):
    (logs / "s.jsonl").write_bytes(CONTENT)
    return logs / "s.jsonl"


def commit_read(lake, path, **overrides):
    """Record in `lake` that `CONTENT` was read from `path`."""
    file = InputFile.from_stat(str(path), path.stat())
    columns = {
        "file_id": FILE_ID,
        "path": file.path,
        "kind": "transcript",
        "extractor_version": get_formats()["transcript"].version,
        "file_signature": file.signature,
        "file_inode": file.inode,
        "file_size": file.size,
        "start_offset": 0,
        "end_offset": file.size,
        "digest": compute_digest(BytesIO(CONTENT), (0, file.size)),
        "is_appendable": True,
        "is_unfinished": False,
        "is_merged": False,
    }
    commit_segment(lake, READ_ID, **columns | overrides)


def plan_jobs(lake, path):
    file = InputFile.from_stat(str(path), path.stat())
    jobs, _ = Planner().plan_changed_files(lake, [file], [], Path("queue"))
    return jobs


def test_new_file_is_split_into_contiguous_jobs_with_distinct_read_ids(lake, path, monkeypatch):
    monkeypatch.setattr(planning, "MAX_JOB_BYTES", 8)
    jobs = plan_jobs(lake, path)
    assert [(job.start, job.end) for job in jobs] == [(0, 8), (8, 16), (16, 18)]
    assert len({job.file_id for job in jobs}) == 1
    # Each job also reserves `read_id + 1`, for an unfinished last line.
    assert len({job.read_id + increment for job in jobs for increment in (0, 1)}) == 6


def test_unchanged_file_has_no_jobs(lake, path):
    commit_read(lake, path)
    assert plan_jobs(lake, path) == []


def test_appended_file_resumes_at_the_previous_end(lake, path):
    commit_read(lake, path)
    path.write_bytes(CONTENT + b"more\n")
    [job] = plan_jobs(lake, path)
    assert (job.file_id, job.start, job.end, job.kind, job.replaces_file) == (FILE_ID, 18, 23, "transcript", False)


@pytest.mark.parametrize("content", [CONTENT[:9], CONTENT.upper() + b"more\n"], ids=["truncated", "prefix changed"])
def test_rewritten_file_is_read_in_full_under_a_new_file_id(lake, path, content):
    commit_read(lake, path)
    path.write_bytes(content)
    [job] = plan_jobs(lake, path)
    assert (job.start, job.end, job.replaces_file) == (0, len(content), True)
    assert job.file_id != FILE_ID


def test_moved_file_keeps_its_file_id_and_reads_no_bytes(lake, path):
    commit_read(lake, path)
    [job] = plan_jobs(lake, path.rename(path.with_name("moved.jsonl")))
    assert (job.file_id, job.start, job.end) == (FILE_ID, 18, 18)


def test_copy_of_an_existing_file_is_not_a_move(lake, path, tmp_path):
    commit_read(lake, path)
    [job] = plan_jobs(lake, path.copy_into(tmp_path))
    assert (job.start, job.end) == (0, 18)
    assert job.file_id != FILE_ID


@pytest.mark.parametrize("overrides", [{"extractor_version": 0}, {"lacks": "damaged"}])
def test_outdated_read_is_superseded_over_the_same_range(lake, path, overrides):
    commit_read(lake, path, **overrides)
    [job] = plan_jobs(lake, path)
    assert (job.file_id, job.start, job.end, job.supersedes) == (FILE_ID, 0, 18, READ_ID)


def test_merged_read_of_the_same_path_is_ignored(lake, path):
    commit_read(lake, path, is_merged=True)
    [job] = plan_jobs(lake, path)
    assert (job.start, job.end, job.replaces_file) == (0, 18, False)
