"""Kills `participant` at random moments, and times its start in a small and a large dataset.

python benchmarks/participant_faults.py BIDS_DIR WORK_DIR LABEL [--kills N] [--seed N]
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


def tables(out: Path) -> dict[Path, bytes]:
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.tsv")}


def survives_kills(
    bids: Path, work: Path, options: list[str], n_kills: int, span_s: float, seed: int
) -> bool:
    """A run that outlives its wait is compared with the clean one, and the next starts afresh."""
    out, rng, agreed = work / "killed", np.random.default_rng(seed), []
    shutil.rmtree(out, ignore_errors=True)
    while n_kills:
        command = [PROGRAMS / "het-bids", bids, out, "participant", *options]
        job = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        try:
            job.wait(wait_s := span_s * rng.uniform(0.1, 0.95))
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGKILL)
            job.wait()
            n_kills -= 1
            print(f"killed after {wait_s:.1f} s, with {len(tables(out))} tables")
        else:
            agreed.append(tables(out) == tables(work / "clean"))
            shutil.rmtree(out)
    participant(bids, out, *options)
    return all(agreed) and tables(out) == tables(work / "clean")


def start_up_s(bids: Path, work: Path, options: list[str], n_people: int) -> float:
    """A run whose one visit is finished does nothing but start."""
    crowd = work / f"people-{n_people}"
    shutil.copytree(bids, crowd, dirs_exist_ok=True)
    for number in range(n_people - len(list(crowd.glob("sub-*")))):
        (folder := crowd / f"sub-x{number}" / "anat").mkdir(parents=True)
        (folder / f"sub-x{number}_T1w.nii.gz").touch()
    return participant(crowd, work / "clean", *options)["CPU s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bids", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("label")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    options = ["--participant-label", args.label, "--nprocs", "1"]
    shutil.rmtree(args.work / "clean", ignore_errors=True)
    span_s = participant(args.bids, args.work / "clean", *options)["wall s"]
    print(
        "Same tables:", survives_kills(args.bids, args.work, options, args.kills, span_s, args.seed)
    )
    for n_people in (20, 2000):
        print(f"{n_people} people: {start_up_s(args.bids, args.work, options, n_people):.1f} CPU s")
