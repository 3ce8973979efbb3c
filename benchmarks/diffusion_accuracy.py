"""Accuracy of the diffusion stage on a simulated scan, and what each step contributes.

python benchmarks/diffusion_accuracy.py WORK_DIR [--seed N] [--each-step] [--free-water]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from diffusion_scan import FREE_WATER_RISE, GRID, WET_LABELS, Study, paper_scan
from nibabel.affines import apply_affine, from_matvec
from threadpoolctl import threadpool_limits

from het_bids.diffusion.chain import CleanRun, Step, clean_run, merge_and_fit
from het_bids.diffusion.medians import regional_medians
from het_bids.diffusion.parcellation import Parcellation, Placement
from het_bids.diffusion.placement import place
from het_bids.diffusion.wmparc import wmparc
from het_bids.files.images import read_labels
from het_bids.simulate.dwi_phantom import true_labels
from het_bids.workflow.dwi_runs import read_run


def measure(
    study: Study, parcellation: Parcellation, steps: set[Step]
) -> tuple[pd.DataFrame, CleanRun]:
    run = clean_run(read_run(study.run, 50, False, 1).series, "simulation", steps)
    scan = merge_and_fit([run])
    return regional_medians(place(parcellation, scan.target(), 0), scan.maps()), run


def motion_errors_mm(study: Study, run: CleanRun) -> np.ndarray:
    """Per volume, the mean distance over the brain between true and estimated positions."""
    points = apply_affine(run.grid.affine, np.argwhere(run.brain)[::50])
    centring = from_matvec(np.eye(3), -run.centre_mm)
    found = [np.linalg.inv(centring) @ pose.matrix @ centring for pose in run.poses]
    gaps = found - study.artefacts.eddy @ study.artefacts.motion
    return np.array([np.linalg.norm(apply_affine(gap, points), axis=1).mean() for gap in gaps])


def errors(found: pd.DataFrame, truth: pd.DataFrame) -> str:
    white = truth.fa_median.notna()
    fa = (found.fa_median - truth.fa_median)[white].abs()
    md = 100 * (found.md_median / truth.md_median - 1)[white].abs()
    return (
        f"FA error median {fa.median():.4f}, worst {fa.max():.3f}, within 0.02 in "
        f"{(fa <= 0.02).sum()} of {len(fa)}; "
        f"MD error median {md.median():.2f}%, worst {md.max():.1f}%"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each-step", action="store_true", help="leave each step out in turn")
    parser.add_argument("--free-water", action="store_true", help="also scan a wetter brain")
    args = parser.parse_args()
    study = paper_scan(args.work_dir, args.seed)
    parcellation = wmparc(read_labels(study.labels_path), is_own=True)
    in_place = Placement("wmparc", (true_labels(parcellation.layers[0], GRID),), 1, 1)
    truth = regional_medians(in_place, study.truth)

    found, run = measure(study, parcellation, set(Step))
    motion_mm = motion_errors_mm(study, run)
    print(f"Motion error: mean {motion_mm.mean():.2f} mm, worst volume {motion_mm.max():.2f} mm")
    first = round(apply_affine(np.linalg.inv(GRID.affine), run.grid.affine[:3, 3])[2])
    in_brain = run.brain.any(axis=(1, 2))
    dark = study.artefacts.slice_gains[:, first : first + len(in_brain)][:, in_brain] < 1
    flagged = run.dropped.all(axis=(2, 3))[:, in_brain]
    print(f"Dark slices found: {(dark & flagged).sum()} of {dark.sum()}", end="; ")
    print(f"good slices excluded: {(flagged & ~dark).sum()} of {(~dark).sum()}")

    if args.free_water:
        wet, _ = measure(paper_scan(args.work_dir, args.seed, wet=True), parcellation, set(Step))
        rise = found[["name"]].assign(rise=wet.fw_median - found.fw_median)
        print(f"Free water, planted rise {FREE_WATER_RISE}:")
        print(rise[found["index"].isin(WET_LABELS)].round(3).to_string(index=False))

    print("all steps:", errors(found, truth))
    missed = (found.fa_median - truth.fa_median).abs() > 0.02
    print("  FA beyond 0.02, with voxels:", truth[missed].set_index("name").n_voxels.to_dict())
    if args.each_step:
        variants = {f"without {step.name.lower()}": set(Step) - {step} for step in Step}
        for name, steps in (variants | {"no steps": set()}).items():
            print(f"{name}:", errors(measure(study, parcellation, steps)[0], truth))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
