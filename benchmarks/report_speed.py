"""What do the statistics and the report cost, beside the training and as the cohort grows?

CPU seconds on simulated cohorts with three visits, dates and UMSARS, at one site. The report's
time includes its imports. Each size runs in a new process. About 2 CPU minutes.

    OMP_NUM_THREADS=1 python benchmarks/report_speed.py [--keep DIR] [PEOPLE ...]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from het_bids.files.user_table import read_user_table
from het_bids.simulate.clinic import with_clinic
from het_bids.simulate.cohort import CohortDesign, simulate_cohort
from het_bids.workflow.group_analysis import analyse
from het_bids.workflow.group_inputs import table_inputs
from het_bids.workflow.group_settings import GroupSettings, TableSettings
from het_bids.workflow.report_origin import Origin

PAPER_SIZES = np.array([17, 15, 12, 15])


def measure(n_people: int, n_seeds: int, folder: Path) -> str:
    design = CohortDesign(*np.rint(PAPER_SIZES * n_people / PAPER_SIZES.sum()).astype(int))
    folder.mkdir(parents=True, exist_ok=True)
    with_clinic(simulate_cohort(design, 1), 1).to_csv(folder / "cohort.csv", index=False)
    settings, tables = GroupSettings(cv_seeds=n_seeds), [read_user_table(folder / "cohort.csv")]
    visits, measures = table_inputs(tables, None, TableSettings(), settings, None)
    start = time.process_time()
    result = analyse(visits, measures, settings, None)
    trained = time.process_time()
    from het_bids.workflow.report import write_report

    write_report(result, folder, Origin("Simulated cohort"))
    training_s, report_s = trained - start, time.process_time() - trained
    megabytes = (folder / "report.html").stat().st_size / 1e6
    return (
        f"{n_people} people, {n_seeds} seeds: training {training_s:.1f} s, report {report_s:.1f} s "
        f"(ratio {report_s / training_s:.2f}), report.html {megabytes:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="*", default=[59, 600])
    parser.add_argument("--cv-seeds", type=int, default=GroupSettings.cv_seeds)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reports here")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for n_people in args.people:
            folder = (args.keep or Path(scratch)) / str(n_people)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, n_people, args.cv_seeds, folder).result())


if __name__ == "__main__":
    main()
