"""Extract the state of a plan's limits, from a stream's `rate_limit_info` or a transcript's `quotaLimits`."""

from runtally.sources.claude_code.records import RateLimit, RateLimitInfo
from runtally.sources.claude_code.tables import LIMITS
from runtally.sources.contract import Instant, Read


def add_limit_rows(
    read: Read, position: int, session_id: str | None, timestamp: Instant | None, info: RateLimitInfo
) -> None:
    """Append a row for the window that `info` names, and one for each of its `unifiedWindows`."""
    limits: list[tuple[str | None, RateLimit]] = [(info.rateLimitType, info), *(info.unifiedWindows or {}).items()]
    for limit_type, limit in limits:
        if limit_type and limit.resetsAt:
            read.add_row(
                LIMITS,
                position,
                session_id,
                timestamp=timestamp,
                type=limit_type,
                status=limit.status,
                utilization=limit.utilization,
                resets_at=read.parse_epoch_ms(1000 * limit.resetsAt, position),
            )
