"""`runtally forget --project`."""

import json
import shutil

from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import load_output_tokens, run_subprocess
from tests.support.inputs import write_session
from tests.support.private_logs import write_private_logs
from tests.support.store_contents import find_files_containing


def test_sessions_of_every_agent_stay_forgotten_until_undo(runtally, logs, store, tmp_path):
    directory = str(tmp_path / "a/confidential")
    write_private_logs(logs, directory, 1)
    write_session(logs, "kept", 5, cwd=str(tmp_path / "a"))
    total = load_output_tokens(runtally, logs, "a")
    assert total > 8000
    shutil.copytree(store / "lake", "backup")
    assert "Forgotten" in runtally("forget", "--project", "a/confidential/", "--yes").stdout
    assert find_files_containing(store, "confidential", "covert") == []

    write_private_logs(logs, directory, 2)
    total = load_output_tokens(runtally, logs, "a", "--data", "other")
    shutil.copytree("backup", store / "lake", dirs_exist_ok=True)
    assert load_output_tokens(runtally, logs, "a", "other/lake", "--all") == 5
    assert find_files_containing(store, "confidential", "covert") == []

    assert runtally("forget", "--undo", "covert2-claude").has_failed_with("--undo --project")
    assert runtally("forget", "--undo", "--project", directory).exit_code == 0
    assert load_output_tokens(runtally, logs, "a", "--all") == total


def test_session_that_enters_the_directory_later_is_erased_whole(runtally, logs, store, tmp_path):
    (tmp_path / "confidential").mkdir()
    records = [build_response("a", 1, session="covert", cwd="/work/first")]
    write_jsonl(logs / "s.jsonl", records)
    write_session(logs, "kept", 5, cwd=f"{tmp_path}/confidential-2")
    runtally("nightly", logs)
    runtally("records")
    result = runtally("forget", "--project", "confidential", "--yes")
    assert "no session that ran in confidential" in result.stdout and "Forgotten" not in result.stdout
    assert load_output_tokens(runtally, logs) == 15

    records.append(build_response("b", 2, session="covert", cwd=f"{tmp_path}/confidential"))
    path = write_jsonl(logs / "s.jsonl", records)
    event = json.dumps({"session_id": "covert", "transcript_path": str(path)})
    assert "forgotten" in run_subprocess("hook", input=event).stderr
    assert load_output_tokens(runtally, logs) == 5
    write_jsonl(logs / "s.jsonl", [*records, build_response("c", 3, session="covert", cwd="/work/first")])
    assert load_output_tokens(runtally, logs) == 5
    assert find_files_containing(store, "covert", "/work/first") == []
