"""Threads over work that releases the interpreter: BLAS, FFTs, filters and numba kernels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def stream(
    work: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Results in the order of `items`, so that nothing depends on the number of threads."""
    with ThreadPoolExecutor(n_threads) as pool:
        yield from pool.map(work, items)


def each(work: Callable[[Item], Result], items: Iterable[Item], n_threads: int) -> list[Result]:
    return list(stream(work, items, n_threads))


def stacked(
    work: Callable[[Item], np.ndarray], items: Sequence[Item], n_threads: int
) -> np.ndarray:
    """Float32 results of one shape along a new first axis. Each thread copies its own."""
    first = work(items[0])
    rows = np.empty((len(items), *first.shape), np.float32)
    each(lambda n: np.copyto(rows[n], work(items[n]) if n else first), range(len(rows)), n_threads)
    return rows


def batches(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
