"""Run independent steps of one stage in threads. Together these save over a tenth of a report (docs/performance.md)."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

_MAX_THREADS = 4  # Each DuckDB thread needs buffers of its own, so one per core would exceed the memory limit.


def get_thread_count() -> int:
    return min(os.process_cpu_count() or 1, _MAX_THREADS)


def map_in_threads[K, V](
    function: Callable[[K], V], keys: Iterable[K], max_thread_count: int | None = None
) -> dict[K, V]:
    """Return `function(key)` by key. DuckDB and polars release the GIL, and a small query does not fill two cores."""
    keys = list(keys)
    with ThreadPoolExecutor(max_thread_count or get_thread_count()) as threads:
        return dict(zip(keys, threads.map(function, keys), strict=True))


def run_concurrently[A, B](first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(second)
        return first(), future.result()


@contextmanager
def import_in_background(*module_names: str) -> Iterator[None]:
    """Import modules while the block waits for DuckDB. An import that fails here is repeated where it is needed."""
    with ThreadPoolExecutor(1) as thread:
        for name in module_names:
            thread.submit(import_module, name)
        yield
