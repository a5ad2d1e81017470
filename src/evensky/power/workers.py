"""Threads for kernels that release the interpreter lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(task: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """The task's result for each item, in order."""
    items = list(items)
    if threads == 1 or len(items) < 2:
        return [task(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(task, items))
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover range(length)."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
