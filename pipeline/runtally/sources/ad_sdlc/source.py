"""The source definition for ad-sdlc."""

from pathlib import Path

from runtally.sources.definition import Source
lazy from runtally.sources.ad_sdlc import exports

EXPORT_DIRECTORY = Path(".ad-sdlc/scratchpad/metrics")
SOURCE = Source(lambda: [exports.FORMAT], lambda: [EXPORT_DIRECTORY])
