"""CPU time and memory of the diffusion stage, against MRtrix on the same simulated scan.

python benchmarks/diffusion_speed.py WORK_DIR ATLAS_DIR [--skip-mrtrix] [--scaling]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from cost import cost
from diffusion_scan import paper_scan

from het_bids.diffusion.chain import clean_run, merge_and_fit
from het_bids.files.images import write_image
from het_bids.workflow.dwi_runs import read_run


def mrtrix(folder: Path) -> dict[str, dict[str, float]]:
    study = paper_scan(folder)
    mask, denoised, unringed = (folder / name for name in ("mask.nii", "a.mif", "b.mif"))
    write_image(mask, study.truth["md"].with_data(np.isfinite(study.truth["md"].data)))
    gradients = ("-fslgrad", study.run.bvec, study.run.bval)
    commands = {
        "dwidenoise": (study.run.image, denoised, "-mask", mask),
        "mrdegibbs": (denoised, unringed),
        "dwi2tensor": (unringed, folder / "tensor.mif", "-mask", mask, *gradients),
    }
    common = ("-nthreads", 0, "-quiet", "-force")
    return {name: cost(name, *arguments, *common) for name, arguments in commands.items()}


def run_job(job: str, folder: Path, atlas_dir: Path, n_threads: int) -> None:
    study = paper_scan(folder)
    if job == "maps":
        run = clean_run(read_run(study.run, 50, False, 1).series, "simulation")
        scan = merge_and_fit([run])
        for name, values in (("fa", scan.fit.fa), ("md", scan.fit.md)):
            write_image(folder / f"{name}.nii.gz", scan.as_image(values))
        return
    from het_bids.workflow.dwi import process_dwi

    anatomy, started = (study.labels_path, study.labels_path), time.perf_counter()
    options = {"atlas_dir": atlas_dir, "n_threads": n_threads, "seed": 0, "provenance": {}}
    process_dwi([study.run], anatomy, folder / "sub-01", **options)
    print(
        f"process_dwi on {n_threads} thread(s): {time.perf_counter() - started:.1f} s of wall time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("atlas_dir", type=Path)
    parser.add_argument("--skip-mrtrix", action="store_true", help="it takes about 7 minutes")
    parser.add_argument(
        "--scaling", action="store_true", help="also time 2 threads; needs 2 idle cores"
    )
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        return run_job(args.job[0], args.work_dir, args.atlas_dir, int(args.job[1]))

    paper_scan(args.work_dir)
    peer = {} if args.skip_mrtrix else mrtrix(args.work_dir)
    ours = (sys.executable, __file__, args.work_dir, args.atlas_dir, "--job")
    rows = {"raw file to maps": cost(*ours, "maps", 1), "whole stage": cost(*ours, "stage", 1)}
    if args.scaling:
        rows["whole stage, 2 threads"] = cost(*ours, "stage", 2)
    table = pd.DataFrame(peer | rows).T
    if peer:
        table["share of MRtrix"] = table["CPU s"] / table.loc[list(peer), "CPU s"].sum()
    print(table.round(3))
    return None


if __name__ == "__main__":
    main()
