"""The source definition for the attempt records of `runtally run`."""

from runtally.sources.definition import Source
lazy from runtally.sources.run_attempts import attempts

SOURCE = Source(lambda: [attempts.FORMAT])
