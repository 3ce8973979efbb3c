"""What a command or a call costs, with the libraries held to one thread. Needs GNU time."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import NamedTemporaryFile

PROGRAMS = Path(sys.executable).parent
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1"
)


def cost(*command: object, quiet: bool = False) -> dict[str, float]:
    """Of a whole process and its workers, start and imports included."""
    with NamedTemporaryFile("r") as report:
        # A process started from this one would report this one's memory as its least.
        timed = ["time", "--format=%U %S %e %M", f"--output={report.name}", *map(str, command)]
        output = subprocess.DEVNULL if quiet else None
        subprocess.run(timed, env=os.environ | ONE_THREAD, stdout=output, check=True)
        user_s, system_s, wall_s, peak_kb = map(float, report.read().split())
    return {"CPU s": user_s + system_s, "wall s": wall_s, "peak GB": peak_kb / 2**20}


def cost_of_call(function: Callable, *arguments: object) -> dict[str, float]:
    """In a new process, without its start and the imports at the top of the function's file."""
    os.environ.update(ONE_THREAD)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_timed, function, *arguments).result()


def _timed(function: Callable, *arguments: object) -> dict[str, float]:
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    function(*arguments)
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {
        "CPU s": time.process_time() - cpu_s,
        "wall s": time.perf_counter() - wall_s,
        "peak GB": int(peak_kb) / 2**20,
    }
