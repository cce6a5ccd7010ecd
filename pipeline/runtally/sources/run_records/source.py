"""The source definition for run records."""

from runtally.sources.definition import Source
lazy from runtally.sources.run_records import records

SOURCE = Source(lambda: [records.FORMAT])
