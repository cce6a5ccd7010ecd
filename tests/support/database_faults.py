"""Simulate what a power cut or another DuckDB client does to a store's database file."""

import os
import subprocess
import sys
from contextlib import contextmanager

HEADER_BYTES, BLOCK_BYTES = 3 * 4096, 256 * 1024
POWER_CUTS = ("old header", "old content", "old block", "zeroed block", "zeroed pages")

_CLIENT_SCRIPT = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1])
print(flush=True)
for statement in sys.stdin:
    connection.execute(statement)
    print(flush=True)
connection.close()
"""


def simulate_power_cut(database, old_content, kind):
    """Revert a part of `database` to `old_content` or to zeros, and keep its size and modification time."""
    status, content = database.stat(), bytearray(database.read_bytes())
    old_content, zeros = old_content.ljust(len(content), b"\0"), bytes(len(content))
    blocks = [slice(start, start + BLOCK_BYTES) for start in range(HEADER_BYTES, len(content), BLOCK_BYTES)]
    source, ranges = {
        "old header": (old_content, [slice(HEADER_BYTES)]),
        "old content": (old_content, [slice(len(content))]),
        "old block": (old_content, [block for block in blocks if content[block] != old_content[block]][-1:]),
        "zeroed block": (zeros, blocks[-1:]),
        "zeroed pages": (zeros, [slice(block.start + 4096, block.stop) for block in blocks]),
    }[kind]
    for byte_range in ranges:
        content[byte_range] = source[byte_range]
    database.write_bytes(content)
    os.utime(database, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def open_client(database, is_killed=False):
    """Hold `database` read-write in another process. Provide a function that executes a statement there."""
    command = [sys.executable, "-c", _CLIENT_SCRIPT, database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def execute_statement(statement):
            print(statement, file=process.stdin, flush=True)
            assert process.stdout.readline(), f"the client failed on {statement}"

        assert process.stdout.readline(), f"the client cannot open {database}"
        yield execute_statement
        if is_killed:
            process.kill()
