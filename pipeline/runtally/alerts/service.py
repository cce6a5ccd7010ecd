"""One address's service, reached through Apprise: its size limit, its markup, and the outcome of a request.

Addresses are secrets: they are never logged or stored.
"""

import logging
import re
from dataclasses import dataclass
from typing import Literal

lazy import apprise
lazy from apprise.conversion import convert_between

from runtally.escaping import escape_chat_syntax, escape_markdown_syntax

NotificationType = Literal["info", "success", "warning"]

_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS, _TOTAL_TIMEOUT_SECONDS = 15, 60, 180
_TITLE_OVERHEAD = 16  # The markup and line break that join a title to the body.
_MAX_SMS_SIZE = 200
# These render Markdown in what Apprise sends as plain text.
_MARKDOWN_SERVICES = {"Discord", "Fluxer", "Guilded", "Mattermost", "Nextcloud Talk", "Revolt"}


class DeliveryError(Exception):
    """An address is malformed, or did not get all of its messages."""


@dataclass(frozen=True)
class SendError:
    reason: str
    status: int | None = None  # The HTTP status, if the service rejected the request.
    may_have_arrived: bool = False


class Service:
    def __init__(self, address: str) -> None:
        """Raise DeliveryError if `address` is malformed. This sends nothing."""
        apprise_logger = logging.getLogger("apprise")
        apprise_logger.propagate = False  # Its messages can contain the address. Only `send` reads them.
        apprise_logger.setLevel(logging.DEBUG)
        self._sender = apprise.Apprise(asset=apprise.AppriseAsset(service_timeout=_TOTAL_TIMEOUT_SECONDS))
        if not self._sender.add(address):
            raise DeliveryError("it is not a valid Apprise URL")
        self._plugin = plugin = self._sender[0]
        plugin.overflow_mode = apprise.OverflowMode.SPLIT
        # The instance has these attributes only if the address sets `cto` or `rto`.
        vars(plugin).setdefault("socket_connect_timeout", _CONNECT_TIMEOUT_SECONDS)
        vars(plugin).setdefault("socket_read_timeout", _READ_TIMEOUT_SECONDS)
        self._format = plugin.resolve_format(apprise.NotifyFormat.TEXT)
        self.max_size: int = plugin.body_maxlen - plugin.body_reserved

    def measure_size(self, title: str, lines: list[str]) -> int:
        """Return an upper bound on how much of `max_size` a notification takes, after escaping."""
        title, body = self._format_notification(title, lines)
        is_title_counted = self._plugin.overflow_amalgamate_title or self._plugin.title_maxlen <= 0
        text = convert_between(apprise.NotifyFormat.TEXT, self._format, title * is_title_counted + body)
        return len(self._plugin.dialect_convert(text, self._format).encode()) + _TITLE_OVERHEAD * is_title_counted

    def send(self, title: str, lines: list[str], notification_type: NotificationType) -> SendError | None:
        title, body = self._format_notification(title, lines)
        result = self._sender.notify(
            body, title, notification_type, body_format=apprise.NotifyFormat.TEXT, log_level=logging.DEBUG
        )
        if result:
            return None
        # Apprise gives the cause only in its log messages.
        log = "\n".join(entry.message for entry in result.logs())
        if result.status == apprise.AppriseResultStatus.TIMEOUT or re.search(r"^Socket.*Read timed out", log, re.M):
            return SendError("the response timed out", may_have_arrived=True)
        if re.search(r"^Sent ", log, re.MULTILINE):
            return SendError("some of its recipients failed", may_have_arrived=True)
        if match := re.search(r"^Failed .*\berror=([45]\d\d)\b", log, re.MULTILINE):
            return SendError(f"the request was rejected with HTTP status {match[1]}", int(match[1]))
        return SendError("the connection failed or the request was rejected")

    def _format_notification(self, title: str, lines: list[str]) -> tuple[str, str]:
        if self.max_size <= _MAX_SMS_SIZE:
            title = title.partition(" ")[0]
        separator = " " if self._plugin.body_max_line_count else "\n"  # Further lines would be dropped.
        return self._escape_text(title), separator.join(map(self._escape_text, lines))

    def _escape_text(self, text: str) -> str:
        """Escape what Apprise does not. It escapes for the services that it knows to take HTML or Markdown."""
        text = escape_chat_syntax(text)
        is_markdown = self._format == apprise.NotifyFormat.TEXT and str(self._plugin.service_name) in _MARKDOWN_SERVICES
        return escape_markdown_syntax(text) if is_markdown else text
