"""What each command and the Python API cost, cold and warm, at the usual size and ten times that.

python benchmarks/interfaces.py DATA_DIR WORK_DIR

Cold is the first run after installing: nothing is compiled or cached. All use one thread.
"""

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from anatomy_study import add_scan, participant
from cost import PROGRAMS, cost, cost_of_call
from report_speed import PAPER_SIZES

from het_bids.files.images import read_volume
from het_bids.simulate.clinic import with_clinic
from het_bids.simulate.cohort import CohortDesign, simulate_cohort
from het_bids.workflow.group_estimator import HetEstimator

SEED = 77


def cohort(times: int) -> pd.DataFrame:
    return with_clinic(simulate_cohort(CohortDesign(*PAPER_SIZES * times), SEED), SEED)


def _fit(table: pd.DataFrame, model: Path) -> None:
    HetEstimator("volume").fit(table).save(model)


def _transform(table: pd.DataFrame, model: Path) -> None:
    HetEstimator.load(model).transform(table)


def imported_study(folder: Path, stats: Path, people: pd.DataFrame) -> None:
    """FreeSurfer's files of one real head, with each person's regions scaled at random."""
    rng = np.random.default_rng(SEED)
    for person in people["participant_id"]:
        (folder / "bids" / person / "anat").mkdir(parents=True)
        (own := folder / "freesurfer" / person / "stats").mkdir(parents=True)
        for name in ("aseg.stats", "lh.aparc.stats", "rh.aparc.stats"):
            rows = [line.split() for line in (stats / name).read_text().splitlines()]
            for row in rows:
                if row and row[0] != "#":
                    row[3] = f"{float(row[3]) * rng.lognormal(0, 0.07):.1f}"
            (own / name).write_text("\n".join(map(" ".join, rows)))
    people.to_csv(folder / "bids/participants.tsv", sep="\t", index=False)


def group_costs(data: Path, work: Path, times: int) -> dict[str, dict[str, float]]:
    table, path, model = cohort(times), work / "cohort.csv", work / "table/group/model"
    people = table.drop_duplicates("ID")[["ID", "dx", "age"]]
    people = people.assign(participant_id="sub-" + people.pop("ID"))
    imported_study(work, data / "freesurfer/sub-aomic/stats", people)
    table.to_csv(path, index=False)
    het_table = (PROGRAMS / "het", "table", "--nprocs=1", path)
    het_bids = (PROGRAMS / "het-bids", work / "bids", work / "out", "--nprocs=1")
    het_bids += ("--skip-bids-validation",)
    return {
        "het table": cost(*het_table, work / "table"),
        "het table --model": cost(*het_table, work / "scored", "--model", model),
        "HetEstimator.fit": cost_of_call(_fit, table, work / "model"),
        "HetEstimator.transform": cost_of_call(_transform, table, work / "model"),
        "participant --derivatives": cost(*het_bids, "participant", "-d", work / "freesurfer"),
        "participant, all finished": cost(*het_bids, "participant", "-d", work / "freesurfer"),
        "group": cost(*het_bids, "group"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    work, scans, rows = args.work / "interfaces", args.data / "bids-scans", {}
    shutil.rmtree(work, ignore_errors=True)
    for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"):
        os.environ[name] = str(work / "caches" / name)

    for state in ("cold", "warm"):
        out = work / f"philips-{state}"
        rows["participant, DWI alone", state] = participant(
            scans, out, "--participant-label", "philips", "--nprocs=1"
        )
    head = read_volume(next(scans.glob("sub-aomic/*/anat/*_T1w.nii.gz")))
    for voxel_mm in (1, 0.46):
        add_scan(bids := work / f"head-{voxel_mm}", "1", head.respaced(voxel_mm))
        rows["participant, T1w", f"{voxel_mm} mm"] = participant(
            bids, bids / "derivatives/out", "--nprocs=1"
        )
    for times in (1, 10):
        for name, measured in group_costs(args.data, work / f"times-{times}", times).items():
            rows[name, f"{PAPER_SIZES.sum() * times} people"] = measured
    print(pd.DataFrame(rows).T.sort_index().round(2).to_string())


if __name__ == "__main__":
    main()
