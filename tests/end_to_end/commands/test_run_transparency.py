"""Differential tests: a command has the same output, exit status and side effects under `runtally run` as alone."""

import os
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.paths import EXECUTABLE
from tests.support.processes import has_exited, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and /dev/full")
RUN = [EXECUTABLE, "run", "--task", "t", "--timeout", "10m"]
PYTHON = shlex.quote(sys.executable)
# Bash scripts, in which `run` and `retry` execute their arguments. `retry` allows retries, which must not happen.
SCRIPTS = {
    "process substitution": "run cat <(echo hello)",
    "inherited descriptors": "run sh -c 'echo x >&7; ls /proc/$$/fd' 7>file",
    "exit code": "run sh -c 'echo out; echo error >&2; exit 7'",
    "binary output": "run head -c 3000000 /dev/zero | cksum",
    "order in one file": "run sh -c 'for i in $(seq 200); do echo out $i; echo error $i >&2; done' >file 2>&1",
    "order in one pipe": "run sh -c 'for i in $(seq 200); do echo out $i; echo error $i >&2; done' 2>&1 | cat",
    "full device": "run /bin/echo result >/dev/full",
    "read-only stdout": "run /bin/echo result 1</dev/null",
    "file size limit": "head -c 9000 /dev/zero >file; ulimit -f 8; trap '' XFSZ; run /bin/echo result >>file 2>&-",
    "reader exits": "retry sh -c 'echo >>starts; exec yes' | head -1; echo ${PIPESTATUS[0]}",
    "reader exits before a failure": "retry sh -c 'echo >>starts; echo a; exit 3' | head -1; echo ${PIPESTATUS[0]}",
    "reader exits between writes": """
        run sh -c 'echo a; until [ -e closed ]; do sleep 0.05; done; sleep 0.2; echo b; touch survived' |
            { head -1; exec <&-; touch closed; }""",
    "reader has exited": "exec 5> >(:); wait $!; retry sh -c 'echo >>starts; echo a' >&5",
    "late output to a pipe": """
        { run sh -c '(until [ -e exited ]; do sleep 0.05; done; echo late) & echo early'; touch exited; } | cat""",
    "late output to a file": """
        run sh -c '(until [ -e exited ]; do sleep 0.05; done; echo late) & echo early' >file; touch exited
        until grep -q late file; do sleep 0.05; done""",
    "closed stdin": "retry sh -c 'ls /proc/$$/fd' <&-",
    "closed stdout": "run sh -c 'touch started; echo a' >&-",
    "closed stderr": "run sh -c 'ls /proc/$$/fd' 2>&-; run ./absent 2>&-",
    "all closed": "run sh -c 'test -e /proc/$$/fd/0 -o -e /proc/$$/fd/1 -o -e /proc/$$/fd/2 || exit 9' <&- >&- 2>&-",
    "stdin offset": "printf 'a\\nb\\n' >file; { retry sh -c 'read line'; cat; } <file",
    "unread stdin": "printf 'a\\nb\\n' | { run sh -c 'read line'; cat; }",
    "environment": "unset ${!LC_@} LANG; run env | grep -v -e ^RUNTALLY_ -e ^_= | sort",
    "locale": "unset ${!LC_@}; LC_CTYPE=POSIX run printenv LC_CTYPE",
    "arguments": "run sh -c 'printf \"[%s]\" \"$@\"' - '' ' a' $'\\xff' -- --task '*' '~'; run cat /proc/self/cmdline",
    "umask and limits": "umask 027; ulimit -Sn 200; run sh -c 'umask; ulimit -a; touch file; stat -c %a file'",
    "default signal state": "run grep -E '^Sig(Ign|Blk)' /proc/self/status",
    "ignored and blocked signals": """
        prefix=(env --ignore-signal=HUP,INT,CHLD --block-signal=USR1,TERM,CHLD)
        run grep -E '^Sig(Ign|Blk)' /proc/self/status""",
    "group and session": 'run sh -c \'test "$(cut -d" " -f5,6 /proc/$$/stat)" = "$0 $0"\' $$',
    "script without an interpreter line": "echo 'echo $1' >script; chmod +x script; run ./script a",
    "missing command": "run absent-command 2>/dev/null",
    "not executable": "exec 2>/dev/null; touch a.txt; run ./a.txt; echo $?; PATH=$PWD run a.txt; echo $?; run /",
}
TERMINAL_JOB = """
trap 'echo interrupt-$((count += 1))' INT
test -t 0 -a -t 1 -a -t 2 && echo opened-2 >/dev/tty
for _ in a b; do read line </dev/tty; echo "read-$line-"; done
until [ "$count" ]; do sleep 0.05; done
read line; echo "read-$line-$count"; exit 5
"""
SIGNAL_LOGGER = """
import os, signal, sys
signals = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGALRM, signal.SIGCONT, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
while (number := signal.sigwait(signals)) != signal.SIGUSR2:
    print(number.name, flush=True)
"""


def run_script(script, directory, run_prefix, retry_prefix):
    """Return the exit code and output of `script`, and the files that it leaves."""
    directory.mkdir()
    functions = "".join(
        f'{name}() {{ "${{prefix[@]}}" {shlex.join(prefix)} "$@"; }}\n'
        for name, prefix in (("run", run_prefix), ("retry", retry_prefix))
    )
    result = subprocess.run(
        ["bash", "-c", functions + script],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
        start_new_session=True,
    )
    files = {path.name: path.read_bytes() for path in directory.iterdir()}
    return result.returncode, result.stdout.replace(bytes(directory), b""), result.stderr, files


@pytest.mark.parametrize("name", SCRIPTS)
def test_script_has_the_same_result(tmp_path, name):
    expected = run_script(SCRIPTS[name], tmp_path / "alone", [], [])
    assert run_script(SCRIPTS[name], tmp_path / "wrapped", [*RUN, "--"], [*RUN, "--retries", "2", "--"]) == expected


@pytest.mark.parametrize("signal_number", [2, 9, 35], ids=["SIGINT", "SIGKILL", "real-time"])
def test_death_by_signal_is_passed_on(signal_number):
    assert subprocess.run([*RUN, "--", "sh", "-c", f"kill -{signal_number} $$"]).returncode == -signal_number


def test_non_blocking_stdout_loses_nothing():
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    with subprocess.Popen([*RUN, "--", "head", "-c", "3000000", "/dev/zero"], stdout=write_end) as process:
        os.close(write_end)
        with open(read_end, "rb") as reader:
            assert len(reader.read()) == 3_000_000
    assert process.returncode == 0


@pytest.mark.parametrize("prefix", [[], [*RUN, "--"]], ids=["alone", "wrapped"])
class TestSignals:
    def test_signal_to_the_process_or_its_group_arrives_once(self, prefix):
        command = [*prefix, sys.executable, "-c", SIGNAL_LOGGER]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
            assert process.stdout.readline() == "ready\n"
            wait_for_watchdog(process.pid, is_expected=bool(prefix))
            for send, number in [
                (os.killpg, signal.SIGTERM),
                (os.kill, signal.SIGUSR1),
                (os.kill, signal.SIGTERM),
                (os.killpg, signal.SIGINT),
                (os.kill, signal.SIGALRM),
            ]:
                send(process.pid, number)
                assert process.stdout.readline() == f"{number.name}\n"
            process.send_signal(signal.SIGUSR2)
            assert (process.stdout.read(), process.wait()) == ("", 0)

    def test_sigkill_ends_the_command(self, prefix):
        with subprocess.Popen([*prefix, "sh", "-c", "echo $$; exec sleep 600"], stdout=subprocess.PIPE) as process:
            command_pid = int(process.stdout.readline())
            wait_for_watchdog(process.pid, is_expected=bool(prefix))
            process.kill()
        wait_until(lambda: has_exited(command_pid))

    def test_terminal_input_and_job_control(self, prefix):
        Path("job.sh").write_text(TERMINAL_JOB)
        with Terminal() as terminal:
            terminal.send(shlex.join([*prefix, "sh", "job.sh"]) + "\n", "opened-2")
            terminal.send("a\n", "read-a-")
            terminal.send("\x1a", "Stopped")  # Ctrl-Z
            terminal.send("bg; wait %1; echo status-$?\n", f"status-{128 + signal.SIGTTIN}")
            terminal.send("fg; echo status-$?\n", "job.sh")
            terminal.send("b\n", "read-b-")
            terminal.send("\x03", "interrupt-1")  # Ctrl-C
            terminal.send("end\n", "read-end-1\r\nstatus-5")
            terminal.send(shlex.join([*prefix, "sh", "-c", "kill -STOP $$; exit 6"]) + "\n", "Stopped")
            terminal.send("fg; echo status-$?\n", "status-6")


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __enter__(self):
        self.master, slave = os.openpty()
        command = ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"]
        self.shell = subprocess.Popen(
            command, stdin=slave, stdout=slave, stderr=slave, env=os.environ | {"LC_ALL": "C"}
        )
        os.close(slave)
        return self

    def __exit__(self, *_):
        os.close(self.master)  # The hangup ends the shell and its jobs.
        self.shell.wait(60)

    def send(self, keys, expected_output):
        os.write(self.master, keys.encode())
        output = b""
        while expected_output.encode() not in output:
            assert select.select([self.master], [], [], 60)[0], output
            output += os.read(self.master, 4096)


def wait_for_watchdog(pid, is_expected):
    wait_until(lambda: not is_expected or len(psutil.Process(pid).children()) == 2)
