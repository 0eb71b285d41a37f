"""Making items in another thread, before they are asked for."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor


def ahead[T](items: Iterable[T], count: int) -> Generator[T]:
    """`items`, none of which is None, with `count` more kept ready. An error comes in its turn."""
    source, maker = iter(items), ThreadPoolExecutor(1)
    try:
        coming = deque(maker.submit(next, source, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(maker.submit(next, source, None))
            yield item
    finally:
        maker.shutdown(cancel_futures=True)
