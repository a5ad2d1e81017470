"""Threads for kernels that release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(task: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """The task's result for each item, in order.

    The caller works too, and each thread takes the next item by itself: items can be as short as a
    millisecond, and waking a waiting thread for each would cost as much.
    """
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = task(item)
        finally:
            waiting.clear()

    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
        work()
        for other in others:
            other.result()
    return [results[place] for place in range(len(results))]


def blocks(length: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover range(length)."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
