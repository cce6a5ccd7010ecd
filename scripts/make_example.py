"""Write `data/example/inputs`: 18 days of synthetic logs that populate every section of the report."""

import json
import random
import shutil
import uuid
import zlib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from scripts import synthetic
from scripts.synthetic import Record
from scripts.synthetic_agents import Rollout, build_limit_window

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "data/example/inputs"
DAY_COUNT, DAY, HOUR = 18, 86_400, 3600
UPGRADE_DAY, MODEL_CHANGE_DAY = 10, 6
OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
# Per tool: failure probability, median duration in seconds, and maximum result size in bytes.
TOOLS = {
    "Read": (0, 0.2, 1800),
    "Bash": (0.08, 6, 700),
    "Edit": (0.04, 0.3, 60),
    "mcp__tracker__search": (0.35, 14, 1200),
    "mcp__browser__snapshot": (0, 3, 64_000),
    "mcp__deploy__preview": (1, 20, 200),
}
BYTES_PER_TOKEN = 2.4
CODEX_LIMITS = {"primary": (300, 3_600_000), "secondary": (10_080, 7_000_000)}  # Window minutes and token capacity.
GZIP_WBITS = 31  # Selects the gzip container. The output of `gzip.compress` differs between Python versions.

rng = random.Random(2026)

type Step = str | tuple[str, int] | timedelta | int


def generate_id() -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def build_conversation(start: float, context: int, steps: list[Step], **session_fields: Any) -> list[Record]:
    """Each of `steps` is a tool name, a tool name and its maximum result size, a pause, or a count of pasted tokens."""
    model, offset, cache_read_tokens = session_fields.pop("model", synthetic.MODEL), start, 0
    records, cache_write_tokens = (
        [synthetic.build_prompt(start, "Get on with it.", **session_fields)],
        context + rng.randrange(300),
    )
    for step in [*steps, None]:
        if isinstance(step, timedelta):  # The cache expires.
            offset += step.total_seconds()
            cache_write_tokens, cache_read_tokens = cache_write_tokens + cache_read_tokens, 0
        elif isinstance(step, int):
            cache_write_tokens += step
        else:
            name, offset = f"{rng.getrandbits(40):010x}", offset + rng.uniform(8, 40)
            tool, max_size = step if isinstance(step, tuple) else (step, None)
            output, calls = rng.randrange(400, 2200), [(f"toolu_{name}", tool)] if tool else []
            if calls:  # The text block is written first, before the count is final.
                records.append(
                    synthetic.build_response(
                        name,
                        offset,
                        [4, 8, cache_write_tokens, cache_read_tokens],
                        stop_reason=None,
                        model=model,
                        **session_fields,
                    )
                )
            records.append(
                synthetic.build_response(
                    name,
                    offset + 1,
                    [4, output, cache_write_tokens, cache_read_tokens],
                    calls,
                    model=model,
                    **session_fields,
                )
            )
            cache_read_tokens, cache_write_tokens = cache_read_tokens + cache_write_tokens, output
            for call, tool in calls:
                failure_probability, seconds, size = TOOLS[tool]
                size = max_size or size
                offset, size = offset + 1 + seconds * rng.lognormvariate(0, 0.6), rng.randint(size // 2, size)
                records.append(
                    synthetic.build_tool_result(
                        call, offset, "." * size, rng.random() < failure_probability, **session_fields
                    )
                )
                cache_write_tokens += round(size / BYTES_PER_TOKEN)
    return records


def add_context_items(
    records: list[Record], skills: dict[str, int], servers: dict[str, int], hook_size: int = 0
) -> list[Record]:
    """Return `records` with listings after the first prompt. `skills` and `servers` have each entry's size in bytes."""
    start = get_offset(prompt := records[0])
    fields = {name: prompt[name] for name in ("sessionId", "cwd", "version", "entrypoint")}
    listings = [
        synthetic.build_skill_listing(start, skills, **fields),
        synthetic.build_mcp_instructions(start, servers, **fields),
        synthetic.build_agent_listing(
            start, {"general-purpose": 400, "Explore": 600, "security-auditor": 2400}, **fields
        ),
        *[synthetic.build_hook_output(start, "SessionStart", hook_size, **fields)] * (hook_size > 0),
    ]
    return [prompt, *listings, *records[1:]]


def choose_tools(count: int, *tools: Step) -> list[Step]:
    return list(rng.choices(tools, k=count))


def write_transcript(records: list[Record]) -> Path:
    project = records[-1]["cwd"].replace("/", "-")
    return synthetic.write_jsonl(OUTPUT_DIRECTORY / "projects" / project / f"{records[-1]['sessionId']}.jsonl", records)


def compress_file(path: Path) -> None:
    path.with_suffix(".jsonl.gz").write_bytes(zlib.compress(path.read_bytes(), level=9, wbits=GZIP_WBITS))
    path.unlink()


def write_subagent(transcript_path: Path, records: list[Record], agent_type: str) -> Path:
    path = transcript_path.with_suffix("") / f"subagents/agent-{records[-1]['agentId']}.jsonl"
    synthetic.write_jsonl(path, records).with_suffix(".meta.json").write_text(f'{{"agentType":"{agent_type}"}}')
    return path


def get_offset(record: Record) -> float:
    return (datetime.fromisoformat(record["timestamp"]) - synthetic.EPOCH).total_seconds()


def write_json(name: str, value: Any) -> None:
    (OUTPUT_DIRECTORY / name).parent.mkdir(parents=True, exist_ok=True)
    (OUTPUT_DIRECTORY / name).write_text(json.dumps(value, indent=1) + "\n")


def write_scheduled_runs() -> None:
    for day in range(DAY_COUNT):
        is_upgraded = day >= UPGRADE_DAY
        session_fields = {"entrypoint": "sdk-cli", "version": "2.1.290" if is_upgraded else "2.1.280"}
        turns = rng.randint(9, 11) if day >= DAY_COUNT - 5 else rng.randint(3, 4)
        start, context = day * DAY + 2 * HOUR + 20, 27_000 if is_upgraded else 19_000
        steps = choose_tools(turns, "mcp__tracker__search", "Read")
        run = build_conversation(start, context, steps, session=generate_id(), cwd="/work/triage", **session_fields)
        servers = {"tracker": 900} | ({"analytics": 26_000} if is_upgraded else {})  # Most of the larger cold start.
        path = write_transcript(add_context_items(run, {"review": 300}, servers))
        if day == 0 or is_upgraded:
            compress_file(path)
        if day not in (11, 16):
            start, session = day * DAY + 3 * HOUR + 45, generate_id()
            run = build_conversation(
                start, 12_000, choose_tools(2, "Read", "Edit"), session=session, cwd="/work/docs", **session_fields
            )
            write_transcript(run)
            if day >= DAY_COUNT - 3:  # Captured in band, before the last turn.
                finished_usages = [r["message"]["usage"] for r in run[:-1] if r["message"].get("stop_reason")]
                counts = [sum(column) for column in zip(*map(dict.values, finished_usages), strict=True)]
                labels = {"task": "nightly/docs", "outcome": "completed", "surface": "claude_code/sdk-cli"}
                record = synthetic.build_run_record(session, start, counts, turns=len(finished_usages), **labels)
                write_json(f"records/{synthetic.format_timestamp(start)[:10]}-nightly-docs-{session}.json", record)
    session, start = generate_id(), 14 * DAY + 7 * HOUR
    labels = {"task": "weekly/digest", "outcome": "completed", "surface": "cowork/remote_cowork_trigger"}
    record = synthetic.build_run_record(
        session, start, (20, 3100, 41_000, 160_000), turns=5, cold_start_context_total=33_000, **labels
    )
    write_json(f"records/{synthetic.format_timestamp(start)[:10]}-weekly-digest-{session}.json", record)


def write_interactive_sessions() -> None:
    for day in (2, 8, 9, 15):
        session, start, agent = generate_id(), day * DAY + 10 * HOUR, f"a{day:06d}"
        session_fields = {"session": session, "version": "2.1.290" if day >= UPGRADE_DAY else "2.1.280"}
        steps = choose_tools(6, "Bash", "Edit", "Read")
        if day == 8:  # A session with a large context, cache expiry and a failure loop.
            steps += [
                *["mcp__browser__snapshot"] * 5,
                260_000,
                *choose_tools(9, "Edit"),
                timedelta(hours=1),
                *["mcp__deploy__preview"] * 8,
            ]
            steps += [timedelta(hours=1), *choose_tools(6, "Bash", "Edit")]
        main = build_conversation(start, 24_000, steps, model="claude-opus-4-8", **session_fields)
        start += 3 * HOUR
        launch = [(f"toolu_{agent}", "Agent")]
        main += [
            synthetic.build_response(
                agent,
                start + 900,
                (4, 420, 900, 58_000),
                launch,
                model="claude-opus-4-8",
                attributionSkill="review",
                **session_fields,
            ),
            synthetic.build_tool_result(
                f"toolu_{agent}", start + 1100, toolUseResult={"agentId": agent}, **session_fields
            ),
        ]
        path = write_transcript(main)
        if day != 9:  # On day 9 the subagent's transcript is missing.
            subagent = build_conversation(
                start + 910,
                9000,
                choose_tools(2, "Read"),
                model="claude-haiku-4-5",
                isSidechain=True,
                agentId=agent,
                **session_fields,
            )
            write_subagent(path, subagent, "Explore")
    fork = generate_id()
    path = write_transcript(
        [
            *synthetic.build_fork(main, fork, start + 2 * HOUR),
            synthetic.build_response("fork", start + 2 * HOUR + 9, (4, 700, 1500, 59_000), session=fork),
        ]
    )
    with path.open("ab") as file:
        file.write(b'{"isSidechain":false,"type":"assi')  # Truncated last line of a live session.


def write_long_sessions() -> None:
    """Sessions that never compact, with pauses that outlast the cache, large results, and subagents on Opus."""
    for day in (14, 15, 16):
        start, session_fields = day * DAY + 9 * HOUR, {"session": generate_id(), "cwd": "/work/billing"}
        session_fields |= {"version": "2.1.290"}
        steps: list[Step] = []
        for index in range(10):
            large_result = "mcp__browser__snapshot" if index % 3 == 1 else ("Bash", 30_000)
            steps += [timedelta(minutes=rng.randint(10, 40)), rng.randrange(200, 900)] * (index > 0)
            steps += [large_result, ("Bash", 30_000), *choose_tools(7, ("Read", 4000), "Edit", "Bash")]
        main = build_conversation(start, 26_000, steps, model=OPUS, **session_fields)
        start, usage = get_offset(main[-1]) + 20, main[-1]["message"]["usage"]
        context = usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"]
        agents = [f"b{day:05d}{index}" for index in range(2)]
        launches = [(f"toolu_{agent}", "Agent") for agent in agents]
        main.append(
            synthetic.build_response(
                agents[0],
                start,
                (4, 600, 2200, context),
                launches,
                model=OPUS,
                attributionSkill="review",
                **session_fields,
            )
        )
        main += (
            synthetic.build_tool_result(
                f"toolu_{agent}", start + 900, toolUseResult={"agentId": agent}, **session_fields
            )
            for agent in agents
        )
        skills = {"review": 300, "pdf-export": 1400, "slide-deck": 1500, "db-migration": 1100}
        path = write_transcript(add_context_items(main, skills, {"browser": 2500, "design": 9000}, hook_size=5000))
        for agent in agents:
            steps = choose_tools(20, ("Read", 9000), "Bash")
            subagent = build_conversation(
                start + 5, 14_000, steps, model=OPUS, isSidechain=True, agentId=agent, **session_fields
            )
            compress_file(write_subagent(path, subagent, "general-purpose"))
        compress_file(path)


def write_model_change() -> None:
    """A task that moves to a cheaper model."""
    for day in range(DAY_COUNT):
        session_fields = {"session": generate_id(), "cwd": "/work/notes", "entrypoint": "sdk-cli"}
        session_fields |= {"version": "2.1.290" if day >= UPGRADE_DAY else "2.1.280"}
        model, steps = OPUS if day < MODEL_CHANGE_DAY else SONNET, choose_tools(rng.randint(3, 4), "Read", "Edit")
        write_transcript(build_conversation(day * DAY + HOUR, 16_000, steps, model=model, **session_fields))


def add_codex_requests(rollout: Rollout, count: int) -> Rollout:
    context = 14_000
    for turn in range(count):
        output = rng.randrange(600, 1500)
        rollout.add_tool_call(f"call_{turn}", "Exit code: 0\nOutput:\n" + "." * 900)
        rollout.add_usage(context, max(context - 2000, 0) if turn else 0, output)
        context += output + 400
    return rollout


def write_rollouts(rollouts: list[Rollout]) -> None:
    """Write the rollouts of one account, with the state of its limits in each `token_count`."""
    lines = sorted((line for rollout in rollouts for line in rollout if "info" in line["payload"]), key=get_offset)
    for name, (window_minutes, capacity) in CODEX_LIMITS.items():
        reset_offset, token_count = 0.0, 0
        for line in lines:
            if get_offset(line) >= reset_offset:
                reset_offset, token_count = get_offset(line) + window_minutes * 60, 0
            token_count += line["payload"]["info"]["last_token_usage"]["input_tokens"]
            window = build_limit_window(min(100 * token_count // capacity, 100), window_minutes, reset_offset)
            line["payload"].setdefault("rate_limits", {"limit_id": "codex", "plan_type": "plus"})[name] = window
    for rollout in rollouts:
        path = OUTPUT_DIRECTORY / f"codex/rollout-{rollout[0]['timestamp'][:10]}-{rollout.id}.jsonl"
        synthetic.write_jsonl(path, rollout)
        if len(rollout) > 50:
            compress_file(path)


def build_codex_sessions() -> list[Rollout]:
    """Two sessions that exhaust the five-hour limit, after the runaway run has used half of it."""
    return [
        add_codex_requests(Rollout(rng.getrandbits(128), start, cwd=cwd).start_turn(100 + count), count)
        for start, cwd, count in ((15 * DAY + 7 * HOUR, "/work/api", 32), (15 * DAY + 8 * HOUR, "/work/shop", 25))
    ]


def write_supervised_runs() -> list[Rollout]:
    """Write the attempts of a Codex task under `runtally run`, and return its rollouts.

    It has one runaway run, and its login expires for the last two days.
    """
    rollouts = []
    for day in range(DAY_COUNT - 8, DAY_COUNT):
        start, is_logged_in = day * DAY + 4 * HOUR, day < DAY_COUNT - 2
        rollout = Rollout(rng.getrandbits(128), start, source="exec").start_turn(day)
        rollouts.append(add_codex_requests(rollout, is_logged_in * (40 if day == DAY_COUNT - 3 else rng.randint(3, 4))))
        if not is_logged_in:
            rollout.add_record("event_msg", type="task_complete", error={"codex_error_info": "unauthorized"})
        ending = {} if is_logged_in else {"outcome": "failed", "exit_code": 1}
        attempt = synthetic.build_run_attempt("nightly/deps", start, rollout.id, folder="/work/api", **ending)
        write_json(
            f"records/{synthetic.format_timestamp(start)[:10]}-nightly-deps-{attempt['attempt_id']}.json", attempt
        )
    return rollouts


def write_delivery_runs() -> None:
    sessions = [generate_id() for _ in range(3)]
    for index, session in enumerate(sessions):
        run = {"session": session, "run": generate_id(), "offset": (4 + 5 * index) * DAY + 14 * HOUR}
        plan = synthetic.build_attempt(
            "planning", (900, 4200, 21_000, 88_000), agentType="planner", durationMs=95_000, **run
        )
        failure = {"outcome": "timed_out", "errorType": "StageTimeoutError", "source": "partial"}
        attempts = [
            synthetic.build_attempt(
                "implementation", (700, 9600, 130_000, 1_150_000), durationMs=600_000, **failure, **run
            )
        ] * (index == 1)
        tools = {"toolUseCount": 23, "toolUses": {"Read": 11, "Edit": 7, "Bash": 5}, "durationMs": 410_000}
        attempts.append(
            synthetic.build_attempt(
                "implementation", (1500, 16_000, 52_000, 610_000), retryIndex=len(attempts), **tools, **run
            )
        )
        ending = (
            [
                synthetic.build_stage([plan]),
                synthetic.build_stage(attempts),
                synthetic.build_pipeline([plan, *attempts]),
            ]
            if index < 2
            else []
        )  # Run 2 was killed.
        synthetic.write_jsonl(OUTPUT_DIRECTORY / f"exports/{session}.jsonl", [plan, *attempts, *ending])
    pull_requests = [
        {"id": f"shop#{41 + index}", "sessionId": session, "accepted": index < 2, "reworkMinutes": 15 * index}
        for index, session in enumerate(sessions)
    ]
    write_json(
        "../review.json",
        synthetic.build_review(pull_requests, [{"id": "R1", "evidence": True}, {"id": "R2", "evidence": None}]),
    )


def write_sdk_runs() -> None:
    def build_stream(session: str) -> list[Record]:
        response = synthetic.build_stream_response(
            session[:8], (3, 9, 14_000, 0), [(f"toolu_{session[:8]}", "Bash")], session
        )
        return [
            synthetic.build_stream_init(session),
            response,
            synthetic.build_stream_result(generate_id(), (9, 1300, 17_000, 29_000), session),
        ]

    synthetic.write_jsonl(OUTPUT_DIRECTORY / "streams/lint-fix.jsonl", build_stream(generate_id()))
    write_json("streams/claude-execution-output.json", build_stream(generate_id()))
    write_json("streams/result.json", build_stream(generate_id())[-1])


if __name__ == "__main__":
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    write_scheduled_runs()
    write_interactive_sessions()
    supervised_rollouts = write_supervised_runs()
    write_delivery_runs()
    write_sdk_runs()
    write_long_sessions()
    write_model_change()
    write_rollouts([*supervised_rollouts, *build_codex_sessions()])
