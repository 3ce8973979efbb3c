"""Kills `participant` at random moments, and times its start in a small and a large dataset.

python benchmarks/participant_faults.py WORK_DIR [--kills N] [--seed N]

The dataset is one simulated visit of the demo, with a T1w and DWI.
"""

import argparse
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
from anatomy_study import participant
from cost import PROGRAMS

from het_bids.files.images import read_labels
from het_bids.regions.template import template_brain
from het_bids.simulate.head import TemplateHead
from het_bids.simulate.study import plan_visits, write_study
from het_bids.workflow.t1w import template_labels_path


def tables(out: Path) -> dict[Path, bytes]:
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.tsv")}


def survives_kills(bids: Path, work: Path, options: list[str], n_kills: int, seed: int) -> bool:
    """Half of the kills fall in a whole run, and half in one that has only its diffusion left."""
    out, clean, rng, agreed = work / "killed", work / "clean", np.random.default_rng(seed), []
    for folder in (out, clean):
        shutil.rmtree(folder, ignore_errors=True)
    for undone in ("sub-01", "sub-01/ses-1/dwi"):
        shutil.rmtree(clean / undone, ignore_errors=True)
        span_s, n_left = participant(bids, clean, *options)["wall s"], n_kills // 2
        while n_left:
            shutil.rmtree(out / undone, ignore_errors=True)
            while n_left and _is_killed(bids, out, options, span_s * rng.uniform(0.2, 1)):
                n_left -= 1
            participant(bids, out, *options)
            agreed.append(tables(out) == tables(clean))
    return all(agreed)


def _is_killed(bids: Path, out: Path, options: list[str], wait_s: float) -> bool:
    command = [PROGRAMS / "het-bids", bids, out, "participant", *options]
    job = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    try:
        job.wait(wait_s)
    except subprocess.TimeoutExpired:
        os.killpg(job.pid, signal.SIGKILL)
        print(f"killed after {wait_s:.1f} s, with {len(tables(out))} tables")
    return job.wait() == -signal.SIGKILL


def start_up_s(bids: Path, work: Path, options: list[str], n_people: int) -> float:
    """A run whose one visit is finished does nothing but start."""
    crowd = work / f"people-{n_people}"
    shutil.copytree(bids, crowd, dirs_exist_ok=True)
    for number in range(n_people - len(list(crowd.glob("sub-*")))):
        (folder := crowd / f"sub-x{number}" / "anat").mkdir(parents=True)
        (folder / f"sub-x{number}_T1w.nii.gz").touch()
    return participant(crowd, work / "clean", *options)["CPU s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    bids, options = args.work / "bids", ["--participant-label", "01", "--nprocs", "1"]
    head = TemplateHead(template_brain(), read_labels(template_labels_path()))
    list(write_study(bids, plan_visits(args.seed, {"CON": (1, 0)}), head, args.seed, 1))
    print("Same tables:", survives_kills(bids, args.work, options, args.kills, args.seed))
    for n_people in (20, 2000):
        print(f"{n_people} people: {start_up_s(bids, args.work, options, n_people):.1f} CPU s")


if __name__ == "__main__":
    main()
