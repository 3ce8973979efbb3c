"""Runs independent fits side by side, with the same results for any number of processes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from het_bids.errors import ExitCode, InputError

Result = TypeVar("Result")
# Starting a worker costs as much as many fits.
JOBS_PER_WORKER = 3


def run_jobs(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], n_jobs: int, title: str
) -> list[Result]:
    """`function(*job)` for each job, in order, each on one thread."""
    # Only the pool is made under this setting: left on, it would make libraries start processes.
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(
            min(n_jobs, math.ceil(len(jobs) / JOBS_PER_WORKER)),
            return_as="generator",
            max_nbytes=None,
        )
    with threadpool_limits(1):
        try:
            results = pool(delayed(function)(*job) for job in jobs)
            return list(tqdm(results, title, len(jobs), leave=False, disable=None))
        except BrokenProcessPool as error:
            raise InputError(
                "a worker was killed, most often for want of memory. Lower --nprocs.",
                ExitCode.FAILURE,
            ) from error
