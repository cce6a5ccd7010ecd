"""Random sequences of loads, edits, merges, restores, forgets and faults, against a reference model.

`make test-long` sets STATE_MACHINE_MINUTES, for longer sequences from random seeds.
"""

import os
import secrets
import shutil
import sqlite3
import time
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from runtally.lake import compaction
from scripts.synthetic import build_prompt, build_response, encode_jsonl
from scripts.synthetic_agents import build_opencode_message, build_opencode_session, build_opencode_tokens, upsert_rows
from tests.support.database_faults import POWER_CUTS, open_client, simulate_power_cut
from tests.support.inputs import build_counts
from tests.support.markers import posix_only

LONG_PROFILE_MINUTES = float(os.environ.get("STATE_MACHINE_MINUTES", 0))
MACHINES = st.sampled_from("ab")
INDEXES = st.integers(0, 99)
PROJECTS = st.sampled_from(["/work/shop", "/work/private", "/work/private/docs", "/work/private-2"])
CLIENT_STATEMENTS = st.sampled_from(
    ["select 1", "update request_facts set output_tokens = 0", "drop table request_facts; checkpoint"]
)
USER_FILES = ("reports/report.xlsx", "reports/history/report-2026-01-01.md", "set-aside/notes.txt")
INITIAL_TOKENS = 100  # An edit adds 1, which keeps the length of the line.
DAY_SECONDS = 24 * 3600

posix_precondition = precondition(lambda _: os.name == "posix")


class Request(NamedTuple):
    session: str
    id: str
    project: str


@dataclass
class StoreModel:
    """What a store is expected to hold."""

    output_tokens: dict[Request, int] = field(default_factory=dict)
    own_tokens: dict[Request, int] = field(default_factory=dict)  # What the other store cannot retract.
    quarantined_requests: set[Request] = field(default_factory=set)
    forgotten_sessions: set[str] = field(default_factory=set)
    forgotten_projects: set[str] = field(default_factory=set)
    batch_count: int = 0

    def is_forgotten(self, request):
        is_in_project = any(map(Path(request.project).is_relative_to, self.forgotten_projects))
        return is_in_project or request.session in self.forgotten_sessions

    def merge_model(self, other):
        """What `other` has forgotten is left only as this store loaded it itself."""
        for request in filter(other.is_forgotten, list(self.output_tokens)):
            if request in self.own_tokens:
                self.output_tokens[request] = self.own_tokens[request]
            else:
                del self.output_tokens[request]
                self.quarantined_requests.discard(request)
        self.add_requests(other.output_tokens)

    def add_requests(self, output_tokens):
        """Edits only raise a count, so the highest one is also the latest."""
        for request, tokens in output_tokens.items():
            self.output_tokens[request] = max(tokens, self.output_tokens.get(request, 0))
        self.output_tokens = {key: value for key, value in self.output_tokens.items() if not self.is_forgotten(key)}
        self.quarantined_requests = {request for request in self.quarantined_requests if not self.is_forgotten(request)}


class Machine:
    """One machine's inputs, its store, and the model of that store."""

    def __init__(self, runtally, directory):
        self.runtally, self.directory, self.model = runtally, directory, StoreModel()
        self.logs, self.store, self.backup = directory / "logs", directory / "store", directory / "backup"
        self.lake, self.database = self.store / "lake", self.store / "runtally.duckdb"
        self.transcripts = {}  # The output tokens of each request, by path.
        self.opencode_requests, self.opencode_connection = {}, None
        self.earlier_database = b""
        self.logs.mkdir(parents=True)

    def run_command(self, *arguments):
        return self.runtally(*arguments, "--data", self.store)

    def run_sql(self, query):
        return self.runtally.run_sql(query, "--data", self.store)

    def verify_requests(self):
        actual = self.run_sql("select session_id, replace(request_id, 'opencode:', ''), output_tokens from requests")
        assert sorted(actual) == sorted((*request[:2], tokens) for request, tokens in self.model.output_tokens.items())

    def load_and_verify(self, *extra_paths, command="usage"):
        for requests in (*self.transcripts.values(), self.opencode_requests):
            self.model.add_requests(requests)
            self.model.own_tokens |= requests
        content = self.database.read_bytes() if self.database.exists() else b""
        result = self.run_command(command, self.logs, *extra_paths, "--all")
        assert result.exit_code == 0 or not self.model.output_tokens, result.stderr
        self.verify_requests()
        if content != self.database.read_bytes():
            self.earlier_database = content

    def write_transcript(self, path, padding_length=0):
        """Append the requests that `path` lacks, each between two prompts of `padding_length` characters."""
        content = path.read_bytes() if path.exists() else b""
        with path.open("ab") as file:
            for request, tokens in self.transcripts[path].items():
                if f'"{request.id}"'.encode() not in content:
                    padding = build_prompt(0, "x" * padding_length, session=request.session, cwd=request.project)
                    file.write(encode_jsonl([padding, build_transcript_line(request, tokens), padding]))

    def replace_opencode_database(self, is_link, has_wal):
        self.close_opencode_database()
        (path := self.logs / "opencode.db").unlink(missing_ok=True)
        if is_link:
            path.symlink_to(Path(mkdtemp(dir=self.directory), "target"))
        self.opencode_requests, self.opencode_connection = {}, sqlite3.connect(path)
        self.opencode_connection.execute(f"pragma journal_mode = {'wal' if has_wal else 'delete'}")

    def write_opencode_request(self, request, tokens, clock_offset):
        self.opencode_requests[request] = tokens
        rows = build_opencode_message(request.id, request.session, clock_offset, build_opencode_tokens(9, tokens))
        upsert_rows(self.opencode_connection, [build_opencode_session(request.session), *rows])

    def close_opencode_database(self):
        if self.opencode_connection:
            self.opencode_connection.close()

    def back_up_lake(self):
        shutil.rmtree(self.backup, ignore_errors=True)
        shutil.copytree(self.lake, self.backup)

    def forget_targets(self, *arguments):
        result = self.run_command("forget", *arguments, "--yes")
        assert result.exit_code == 0, result.stderr
        self.load_and_verify()


def build_transcript_line(request, tokens):
    number = request.id.removeprefix("req_")
    return build_response(number, int(number), build_counts(tokens), session=request.session, cwd=request.project)


def select_member(members, index):
    return sorted(members)[index % len(members)]


class StoreStateMachine(RuleBasedStateMachine):
    def __init__(self, runtally, statistics):
        super().__init__()
        self.root, self.numbers, self.statistics = Path(mkdtemp(dir=".")).absolute(), count(1), statistics
        self.machines = {name: Machine(runtally, self.root / name) for name in "ab"}
        statistics["examples"] += 1

    def teardown(self):
        for machine in self.machines.values():
            machine.close_opencode_database()
        shutil.rmtree(self.root)

    @initialize()
    def create_stores(self):
        for name, machine in self.machines.items():
            self.append_request(name, 0, "/work/shop", is_long=False)
            machine.back_up_lake()
            for path in map(machine.store.joinpath, USER_FILES):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("session-1 in /work/private")

    @invariant()
    def verify_files_outside_the_lake(self):
        self.statistics["steps"] += 1
        for machine in self.machines.values():
            assert all(map(Path.is_file, map(machine.store.joinpath, USER_FILES)))
            tables = map(pq.read_table, machine.store.glob("set-aside/*/responses/*"))
            request_ids = {id for table in tables for id in table["request_id"].to_pylist()}
            assert request_ids == {request.id for request in machine.model.quarantined_requests}

    # Inputs

    @rule(name=MACHINES, index=INDEXES, project=PROJECTS, is_long=st.booleans())
    def append_request(self, name, index, project, is_long):
        machine, number = self.machines[name], next(self.numbers)
        path = select_member([machine.logs / f"{number}.jsonl", *machine.transcripts], index)
        requests = machine.transcripts.setdefault(path, {})
        first_request = next(iter(requests), Request(f"session-{number}", "", project))
        requests[first_request._replace(id=f"req_{number}")] = INITIAL_TOKENS
        machine.write_transcript(path, 150_000 if is_long else 1)
        machine.load_and_verify()

    @rule(name=MACHINES, file_index=INDEXES, request_index=INDEXES)
    def edit_count_and_append(self, name, file_index, request_index):
        if transcripts := (machine := self.machines[name]).transcripts:
            requests = transcripts[path := select_member(transcripts, file_index)]
            tokens = requests[request := select_member(requests, request_index)]
            old_line, new_line = (encode_jsonl([build_transcript_line(request, tokens + step)]) for step in (0, 1))
            path.write_bytes(path.read_bytes().replace(old_line, new_line))
            requests[request] += 1
            requests[request._replace(id=f"req_{next(self.numbers)}")] = INITIAL_TOKENS
            machine.write_transcript(path)
            machine.load_and_verify()

    @rule(name=MACHINES, index=INDEXES, is_renamed=st.booleans())
    def delete_or_rename_file(self, name, index, is_renamed):
        if transcripts := self.machines[name].transcripts:
            requests = transcripts.pop(path := select_member(transcripts, index))
            if is_renamed:
                transcripts[path.rename(path.with_stem(f"{path.stem}-moved"))] = requests
            else:
                path.unlink()

    @rule(name=MACHINES, is_link=st.booleans(), has_wal=st.booleans())
    def replace_opencode_database(self, name, is_link, has_wal):
        self.machines[name].replace_opencode_database(is_link and os.name == "posix", has_wal)
        self.write_opencode_row(name, 0, clock_offset=0)

    @rule(name=MACHINES, index=INDEXES, clock_offset=st.sampled_from([0, DAY_SECONDS, -DAY_SECONDS]))
    def write_opencode_row(self, name, index, clock_offset):
        """Insert or update a row while the clock is off by `clock_offset` seconds."""
        machine, number = self.machines[name], next(self.numbers)
        if not machine.opencode_connection:
            machine.replace_opencode_database(is_link=False, has_wal=False)
        new_request = Request(f"ses_{number}", f"msg_{number}", "/work/site")
        request = select_member([new_request, *machine.opencode_requests], index)
        machine.write_opencode_request(request, machine.opencode_requests.get(request, 0) + 1, clock_offset + number)
        machine.load_and_verify()

    # The lake

    @rule(name=MACHINES)
    def merge_lake(self, name):
        machine, other = self.machines[name], self.machines["ab".replace(name, "")]
        machine.model.merge_model(other.model)
        machine.load_and_verify(other.lake)

    @rule()
    def clone_store(self):
        source, target = self.machines.values()
        shutil.rmtree(target.store)
        shutil.copytree(source.store, target.store)
        source.model.own_tokens = dict(source.model.output_tokens)  # The lake that supplied the others is gone.
        target.model = deepcopy(source.model)
        target.back_up_lake()

    @rule(name=MACHINES)
    def back_up_lake(self, name):
        self.machines[name].back_up_lake()

    @rule(name=MACHINES)
    def restore_lake(self, name):
        machine = self.machines[name]
        shutil.copytree(machine.backup, machine.lake, dirs_exist_ok=True)
        machine.load_and_verify()

    @rule(name=MACHINES)
    def compact_lake(self, name):
        (self.machines[name].logs / f"{next(self.numbers)}.txt").touch()  # Any new file triggers compaction.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compaction, "MAX_SMALL_SEGMENTS", 0)
            self.machines[name].load_and_verify()

    @rule(name=MACHINES)
    def run_nightly(self, name):
        machine = self.machines[name]
        machine.load_and_verify(command="nightly")
        machine.model.batch_count += 1
        if machine.model.output_tokens:  # A failed batch reaches the table with the next one.
            assert machine.run_sql("select count(*) from batches") == [(machine.model.batch_count,)]

    @rule(name=MACHINES)
    def copy_segments_to_quarantine(self, name):
        machine = self.machines[name]
        directory = machine.store / f"set-aside/{next(self.numbers)}"
        shutil.copytree(machine.lake, directory, ignore=shutil.ignore_patterns("*.jsonl", "runtally-lake.*"))
        machine.model.quarantined_requests |= {key for key in machine.model.output_tokens if key.id.startswith("req_")}

    # Forgetting

    @rule(name=MACHINES, index=INDEXES, is_by_path=st.booleans())
    def forget_session(self, name, index, is_by_path):
        if (machine := self.machines[name]).model.output_tokens:
            session = select_member(machine.model.output_tokens, index).session
            machine.model.forgotten_sessions.add(session)
            path = machine.logs / f"{session.removeprefix('session-')}.jsonl"  # Its only log, unless that was renamed.
            machine.forget_targets(path if is_by_path and path.exists() else session)

    @rule(name=MACHINES, index=INDEXES)
    def forget_project(self, name, index):
        if (machine := self.machines[name]).model.output_tokens:
            project = select_member(machine.model.output_tokens, index).project
            assert machine.run_command("forget", project, "--yes").has_failed_with("--project")
            machine.model.forgotten_projects.add(project)
            machine.forget_targets("--project", project)

    @rule(name=MACHINES, index=INDEXES)
    def forget_with_partial_id(self, name, index):
        if (machine := self.machines[name]).model.output_tokens:
            session = select_member(machine.model.output_tokens, index).session
            assert machine.run_command("forget", session, "session-", "--yes").has_failed_with("session-;")
            machine.verify_requests()

    # The database

    @rule(name=MACHINES, kind=st.sampled_from(POWER_CUTS), is_loaded=st.booleans())
    def cut_power(self, name, kind, is_loaded):
        machine = self.machines[name]
        simulate_power_cut(machine.database, machine.earlier_database, kind)
        machine.load_and_verify() if is_loaded else machine.verify_requests()

    @posix_precondition
    @rule(name=MACHINES, statement=CLIENT_STATEMENTS, is_after_run=st.booleans(), is_killed=st.booleans())
    def write_from_client(self, name, statement, is_after_run, is_killed):
        machine = self.machines[name]
        machine.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)  # The client would replay an earlier one.
        with open_client(machine.database, is_killed) as execute_statement:
            if is_after_run:
                self.append_request(name, 0, "/work/shop", is_long=False)
            execute_statement(statement)
            machine.verify_requests()
        machine.verify_requests()


def run_state_machine(runtally, seed_value, step_count, statistics):
    run_settings = settings(
        max_examples=3,
        stateful_step_count=step_count,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    create_machine = seed(seed_value)(lambda: StoreStateMachine(runtally, statistics))
    run_state_machine_as_test(create_machine, settings=run_settings)


def test_store_holds_every_loaded_request_that_is_not_forgotten(runtally):
    run_state_machine(runtally, 0, 12, Counter())


@posix_only
def test_sequence_of_every_rule(runtally):
    """A few random examples select only some of the rules."""
    state = StoreStateMachine(runtally, Counter())
    state.create_stores()
    state.append_request("a", 99, "/work/private", is_long=True)
    state.edit_count_and_append("a", 1, 0)
    state.write_opencode_row("a", 0, DAY_SECONDS)
    state.replace_opencode_database("a", is_link=True, has_wal=True)
    state.write_opencode_row("a", 1, -DAY_SECONDS)
    state.run_nightly("a")
    state.back_up_lake("a")
    state.merge_lake("a")
    state.copy_segments_to_quarantine("a")
    state.cut_power("a", "old header", is_loaded=False)
    state.forget_with_partial_id("a", 0)
    state.merge_lake("b")
    state.copy_segments_to_quarantine("b")
    state.forget_project("a", 99)
    state.merge_lake("b")
    state.verify_files_outside_the_lake()
    state.delete_or_rename_file("a", 1, is_renamed=True)
    state.compact_lake("a")
    state.restore_lake("a")
    state.write_from_client("a", "update request_facts set output_tokens = 0", is_after_run=True, is_killed=True)
    state.forget_session("a", 2, is_by_path=True)
    state.clone_store()
    state.run_nightly("b")
    state.verify_files_outside_the_lake()
    state.teardown()


@pytest.mark.skipif(not LONG_PROFILE_MINUTES, reason="run `make test-long`")
def test_long_sequences_from_random_seeds(runtally, capfd):
    statistics, deadline = Counter(), time.monotonic() + LONG_PROFILE_MINUTES * 60
    while time.monotonic() < deadline:
        run_state_machine(runtally, seed_value := secrets.randbits(32), 40, statistics)
        with capfd.disabled():
            print(f"seed {seed_value} passed; {statistics['examples']} examples and {statistics['steps']} steps so far")
