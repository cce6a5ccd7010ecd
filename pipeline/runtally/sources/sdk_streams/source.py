"""The source definition for Agent SDK messages."""

from runtally.sources.definition import Source
lazy from runtally.sources.sdk_streams import messages

SOURCE = Source(lambda: [messages.FORMAT])
