"""Worker processes whose death is noticed at once, and costs only the job that they held."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def new_worker() -> ProcessPoolExecutor:
    """One process, which ends when its parent does."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def side_by_side(
    work: Callable[[Job], Answer], jobs: Sequence[Job], n_workers: int
) -> Iterator[tuple[Job, Answer | None]]:
    """Yield each job as it ends, with its answer, or None if its worker was killed."""
    waiting, idle = deque(jobs), [new_worker() for _ in range(n_workers)]
    running: dict[Future, tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, worker = waiting.popleft(), idle.pop()
                running[worker.submit(work, job)] = job, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                killed = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_worker() if killed else worker)
                yield job, None if killed else future.result()
    finally:
        if running:
            for process in multiprocessing.active_children():
                process.kill()
        for worker in idle:
            worker.shutdown()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for all
    logging.basicConfig(format="%(message)s")
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
