"""Send one address's queue in as few notifications as its service accepts."""

from bisect import bisect_right
from collections.abc import Iterator

from runtally.alerts.service import DeliveryError, Service
from runtally.store.notification_state import QueuedMessage
from runtally.text import format_count

_MAX_REQUESTS = 100  # To one address in one batch.
_MAX_REJECTIONS = 3  # After this many messages are rejected singly, the service is considered down.
_MAX_UNCONFIRMED_SENDS = 3
_SIZE_STATUSES = {400, 413, 414, 422, 431}
# A rejected text is split only if it is longer than this, after one of _SIZE_STATUSES or after another status.
_MIN_SPLIT_LENGTH, _MIN_SPLIT_LENGTH_OTHER_STATUS = 60, 500
_MIN_PART_LENGTH = 20


def deliver_queue(service: Service, queue: dict[str, QueuedMessage], heading: str, footer: str) -> Iterator[list[str]]:
    """Send `queue`, removing what is delivered. After each notification, yield the keys that it completed.

    A webhook's own limit is unknown, so a rejected notification is sent again with half the messages, and a single
    message in halves. One that is still rejected is skipped, so that it does not block the others.
    """
    max_size, max_count = service.max_size, len(queue)
    rejections: dict[str, str] = {}
    for _ in range(_MAX_REQUESTS):
        keys = [key for key in queue if key not in rejections]
        if not keys or len(rejections) == _MAX_REJECTIONS:
            break
        is_good_news = queue[keys[0]].is_good_news
        keys = [key for key in keys if queue[key].is_good_news == is_good_news][:max_count]
        longest_title = _format_title(heading, len(keys), is_good_news)
        texts = _take_texts(service, longest_title, [queue[key].text for key in keys], max_size)
        title, lines = _format_title(heading, len(texts), is_good_news), _format_lines(texts)
        if service.measure_size(title, [*lines, footer]) <= max_size:
            lines.append(footer)
        error = service.send(title, lines, "success" if is_good_news else "warning")
        if error is None or error.may_have_arrived:
            for key, text in zip(keys, texts, strict=False):
                message = queue[key]
                message.unconfirmed_sends += error is not None
                if error is None or message.unconfirmed_sends >= _MAX_UNCONFIRMED_SENDS:
                    message.text = message.text.removeprefix(text).lstrip()
            completed_keys = [key for key in keys if not queue[key].text]
            for key in completed_keys:
                del queue[key]
            yield completed_keys
        if error is None:
            continue
        if error.status is None:
            raise DeliveryError(error.reason)
        if len(texts) > 1:
            max_count = len(texts) // 2
        elif len(texts[0]) > (_MIN_SPLIT_LENGTH if error.status in _SIZE_STATUSES else _MIN_SPLIT_LENGTH_OTHER_STATUS):
            max_size = service.measure_size(title, lines) // 2
        else:
            rejections[keys[0]], max_size = error.reason, service.max_size
    if queue:
        raise DeliveryError(next(iter(rejections.values()), f"a batch sends at most {_MAX_REQUESTS} notifications"))


def _take_texts(service: Service, title: str, texts: list[str], max_size: int) -> list[str]:
    """Return the first `texts` that fit in `max_size`, or else the first words of the first one."""

    def measure_size(candidates: list[str]) -> int:
        return service.measure_size(title, _format_lines(candidates))

    if count := bisect_right(range(len(texts)), max_size, key=lambda index: measure_size(texts[: index + 1])):
        return texts[:count]
    text = texts[0]
    length = bisect_right(range(len(text)), max_size, key=lambda index: measure_size([text[: index + 1]]))
    length = max(length, _MIN_PART_LENGTH)
    space_index = text.rfind(" ", length // 2, length + 1)
    return [text[: space_index if space_index > 0 else length]]


def _format_title(heading: str, count: int, is_good_news: bool) -> str:
    return f"{heading}: {f'{count} resolved' if is_good_news else format_count(count, 'alert')}"


def _format_lines(texts: list[str]) -> list[str]:
    return [f"- {text}" for text in texts]
