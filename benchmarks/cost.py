"""What a command costs, on one thread."""

import os
import subprocess
import sys
import time
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1"
)


def cost(*command: object) -> dict[str, float]:
    """Of a whole process, its start and its imports included."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=os.environ | ONE_THREAD)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return {
        "CPU s": usage.ru_utime + usage.ru_stime,
        "wall s": time.perf_counter() - started,
        "peak GB": usage.ru_maxrss / 2**20,
    }
