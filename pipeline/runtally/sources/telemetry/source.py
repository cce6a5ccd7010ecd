"""The source definition for OpenTelemetry exports."""

from runtally.sources.definition import Source
lazy from runtally.sources.telemetry import batches

SOURCE = Source(lambda: [batches.FORMAT])
