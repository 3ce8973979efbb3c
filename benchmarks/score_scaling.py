"""CPU time and peak memory of `het table`, for the paper's cohort and for ten times its people.

OMP_NUM_THREADS=1 python benchmarks/score_scaling.py
"""

import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from het_bids.simulate.cohort import CohortDesign, simulate_cohort
from het_bids.workflow.group import run_table
from het_bids.workflow.group_settings import GroupSettings, TableSettings

MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


def cpu_seconds(times: int, settings: GroupSettings) -> float:
    design = CohortDesign(17 * times, 15 * times, 12 * times, 15 * times)
    with TemporaryDirectory() as folder:
        path = Path(folder, "cohort.csv")
        simulate_cohort(design, seed=0).to_csv(path, index=False)
        start = process_time()
        run_table([path], Path(folder), TableSettings(), settings)
        return process_time() - start


def main() -> None:
    cpu_seconds(1, GroupSettings(cv_seeds=1))  # imports and compilation would flatter the ratio
    for times in (1, 10):
        seconds = cpu_seconds(times, GroupSettings())
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB
        print(f"{59 * times} people: {seconds:.1f} CPU s, peak {peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
