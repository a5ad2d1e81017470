"""Reading the next page while the present one is worked on."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Page = TypeVar("Page")


def ahead(pages: Iterable[Page]) -> Iterator[Page]:
    """The same pages, each made in another thread while the one before it is in use."""
    remaining = iter(pages)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(remaining, 1))
        while ready := coming.result():
            coming = pool.submit(list, islice(remaining, 1))
            yield ready.pop()
