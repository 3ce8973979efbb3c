"""Prepares the process before any heavy library loads, and finds a missing one early."""

import ctypes
import os
import sys
from pathlib import Path

from het_bids.errors import ExitCode, InputError

# We run visits, patches and folds side by side ourselves. Threads inside the libraries would
# exceed the job's CPUs and make sums depend on their number.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def prepare_process(out_dir: Path) -> None:
    """Limit threads, and keep caches under `out_dir` if the install or the home is read-only.

    A container's home does not outlast the job, so each job would compile our kernels again. Its
    /tmp is tiny or read-only.
    """
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    if all(os.access(place, os.W_OK) for place in (os.path.expanduser("~"), __file__)):  # noqa: PTH111
        return
    from llvmlite.binding import get_host_cpu_name

    (caches := out_dir / ".cache").mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = os.environ["TMPDIR"] = str(caches)
    os.environ.setdefault("MPLCONFIGDIR", str(caches / "matplotlib"))
    # Jobs on unlike nodes could otherwise overwrite each other's machine code.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(caches / f"numba-{get_host_cpu_name()}"))


def require_openmp() -> None:
    """LightGBM links to the system's OpenMP library, which pip cannot install."""
    try:
        if sys.platform == "linux":
            ctypes.CDLL("libgomp.so.1")
        elif sys.platform == "darwin":
            import lightgbm  # noqa: F401  # it knows Homebrew's folders, and ctypes does not
    except OSError as error:
        raise InputError(
            "the OpenMP library is missing. Install it with 'apt-get install libgomp1', "
            "'dnf install libgomp' or 'brew install libomp'.",
            ExitCode.FAILURE,
        ) from error
