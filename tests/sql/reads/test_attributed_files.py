import msgspec
import pytest

from runtally.config import ModelSettings
from tests.sql.rows import build_locations, build_read, build_session


def build_settings(*rules, **sections):
    return msgspec.convert({"attribution": rules, **sections}, ModelSettings)


@pytest.mark.parametrize(
    ("source", "path", "expected_directory"),
    [
        ("raw/dee", "/hub/raw/dee/projects/a/s.jsonl", "/hub/raw/dee"),
        ("Dee/", "/hub/raw/dee/s.jsonl", "/hub/raw/dee"),
        ("/hub/raw/dee", "/hub/raw/dee/s.jsonl", "/hub/raw/dee"),
        ("raw/dee", "C:\\hub\\raw\\dee\\s.jsonl", "C:\\hub\\raw\\dee"),
        ("raw/d*", "/hub/raw/dee/s.jsonl", "/hub/raw/dee"),
        ("dee [old]", "/hub/dee [old]/s.jsonl", "/hub/dee [old]"),
        ("dee.jsonl", "/hub/dee.jsonl", "/hub/dee.jsonl"),
        ("raw/dee", "/hub/raw/deena/s.jsonl", None),
        ("raw/dee", "/hub/straw/dee/s.jsonl", None),
    ],
)
def test_source_matches_whole_trailing_components_of_an_ancestor(run_model, source, path, expected_directory):
    settings = build_settings({"source": source, "person": "Dee"})
    reads = [build_read(1, "transcript", path=path)]
    rows = run_model("int_attributed_files", "directory", settings=settings, lake_reads=reads)
    assert rows == ([(expected_directory,)] if expected_directory else [])


def test_latest_path_wins_then_innermost_directory(run_model):
    settings = build_settings(
        {"source": "*", "person": "Others"},
        {"source": "raw", "machine": "share"},
        {"source": "ada", "person": "Ada"},
        {"source": "dee", "person": "Dee"},
    )
    reads = [
        build_read(1, "transcript", path="/hub/raw/dee/1.jsonl"),
        build_read(2, "transcript", path="/hub/ada/raw/dee/2.jsonl"),
        build_read(3, "transcript", path="/hub/other/3.jsonl"),
        build_read(4, "transcript", path="/hub/dee/4.jsonl"),
        build_read(5, "transcript", path="/hub/ada/4.jsonl", file_id=4),
    ]
    rows = run_model("int_attributed_files", "file_id, person, machine", settings=settings, lake_reads=reads)
    assert rows == [(1, "Dee", "share"), (2, "Dee", "share"), (3, "Others", None), (4, "Ada", None)]


def test_merged_file_matches_by_the_lake_that_loaded_it(run_model):
    settings = build_settings({"source": "lakes/eu", "person": "Europe"}, {"source": "ada", "person": "Ada"})
    origins = [(1, "ada/lake", True), (1, "eu", False), (2, "eu", False), (3, "bo", True), (3, "eu", False)]
    rows = run_model(
        "int_attributed_files",
        "file_id, person",
        settings=settings,
        lake_reads=[build_read(id, "transcript", path=f"/home/ada/{id}.jsonl", is_merged=True) for id in (1, 2, 3)],
        lake_merged_reads=[{"read_id": id, "lake": f"/lakes/{name}", "is_its_own": own} for id, name, own in origins],
    )
    assert rows == [(1, "Ada"), (2, "Europe")]


def test_session_from_several_sources_takes_the_first_rule_with_a_person(run_model):
    settings = build_settings(
        {"source": "shared", "machine": "nas"},
        {"source": "dee", "person": "Dee"},
        {"source": "ada", "person": "Ada"},
        people={"nas": "Ops", "host-4": "Bo"},
        machines={"host-4": {"name": "host-5"}, "host-5": {"name": "host-4"}},
        teams={"web": ["DEE"], "platform": ["host-4"]},
    )
    directories = ["shared", "ada", "dee", "other"]
    copies = {"a": (2, 3), "b": (3, 2), "c": (1, 2), "d": (4, 1), "e": (4,)}
    rows = run_model(
        "int_sessions",
        "session_id, person, team, machine",
        settings=settings,
        lake_reads=[
            build_read(id, "transcript", path=f"/{name}/s.jsonl", machine=f"host-{id}")
            for id, name in enumerate(directories, 1)
        ],
        all_sessions=[
            build_session(name, machine=f"host-{ids[0]}", locations=build_locations(*ids))
            for name, ids in copies.items()
        ],
    )
    assert rows == [
        ("a", "Dee", "web", "host-3"),
        ("b", "Dee", "web", "host-3"),
        ("c", "Ada", None, "host-2"),
        ("d", "Ops", None, "nas"),
        ("e", "Bo", "platform", "host-5"),
    ]
