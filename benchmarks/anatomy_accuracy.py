"""Dice against manual labels, and rescan differences, beside atlas transfer and SAMSEG.

python benchmarks/anatomy_accuracy.py DATA_DIR WORK_DIR [--train NAME]
python benchmarks/anatomy_accuracy.py DATA_DIR WORK_DIR --peers ID ... --samseg RUN_SAMSEG
python benchmarks/anatomy_accuracy.py DATA_DIR WORK_DIR --cortex
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from anatomy_study import add_scan, labels_path, participant, volumes_ml
from cost import PROGRAMS, cost, cost_of_call

from het_bids.anatomy.agreement import dice
from het_bids.anatomy.patchwork.segmenter import DESCRIPTION_FILE, Segmenter
from het_bids.anatomy.reference import NEUROMORPHOMETRICS
from het_bids.files.atomic import read_json
from het_bids.files.images import read_labels, read_volume, write_image
from het_bids.regions.table import LEFT_CORTEX, RIGHT_CORTEX, gyral_names

RESCANS = {"1003": "1023", "1005": "1025", "1018": "1038"}
NUMBERING = ("--numbering", "neuromorphometrics")
TRAININGS = {
    "fine-tuned": (),
    "from-scratch": ("--from-scratch", "--steps", 800),
    "single-level": ("--single-level", "--steps", 800),
}


def transfer_atlas(t1w_path: Path, labels_out: Path) -> None:
    """What a lab would script: ANTs's default SyN to the template, and its labels brought back."""
    import ants

    from het_bids.files.itk import to_ants
    from het_bids.regions.template import template_brain, template_labels

    t1w = read_volume(t1w_path)
    with tempfile.TemporaryDirectory() as folder:
        fixed = to_ants(t1w)
        found = ants.registration(fixed, to_ants(template_brain()), "SyN", outprefix=f"{folder}/")
        atlas = to_ants(template_labels())
        moved = ants.apply_transforms(fixed, atlas, found["fwdtransforms"], "nearestNeighbor")
    write_image(labels_out, t1w.with_data(moved.numpy().astype(int)))


def evaluate(references: Path, out: Path, **methods: Path) -> None:
    named = (f"{name}={folder}" for name, folder in methods.items())
    cost(PROGRAMS / "het", "evaluate-segmenter", references, out, *NUMBERING, "--method", *named)


def against_manual_labels(test: Path, work: Path, options: list[object]) -> None:
    for path in sorted(test.glob("*_T1w.nii.gz")):
        add_scan(work / "bids", path.name.split("_")[0], path)
    participant(work / "bids", work / "ours", *options)
    evaluate(test, work / "evaluation", ours=work / "ours")
    volumes = volumes_ml(work / "ours")[["Putamen", "Brain-Stem", "Cerebellum", "Pons", "Medulla"]]
    for name in volumes.index:
        manual = read_labels(test / f"{name}_labels.nii.gz").data
        volumes.loc[name, "manual Brain-Stem"] = np.isin(
            manual, NEUROMORPHOMETRICS["Brain-Stem"]
        ).sum()
    first, second = (volumes.loc[list(scans)].to_numpy() for scans in (RESCANS, RESCANS.values()))
    percent = pd.DataFrame(200 * abs(first - second) / (first + second), columns=volumes.columns)
    print("Mean difference between rescans, %:", percent.mean().round(2).to_dict())


def against_peers(test: Path, work: Path, names: list[str], samseg: Path) -> None:
    """The peers' labels are kept between runs. visit_speed.py has their cost."""
    (work / "references").mkdir(parents=True, exist_ok=True)
    for name in names:
        t1w = test / f"{name}_T1w.nii.gz"
        shutil.copyfile(test / f"{name}_labels.nii.gz", work / f"references/{name}_labels.nii.gz")
        if not (transferred := work / f"atlas/{name}_labels.nii.gz").exists():
            cost_of_call(transfer_atlas, t1w, transferred)
        if not (work / "samseg" / name / "seg.mgz").exists():
            cost(samseg, "-i", t1w, "-o", work / "samseg" / name, "--threads", 1, quiet=True)
        add_scan(work / "bids", name, t1w)
    participant(work / "bids", work / "ours", "--participant-label", *names)
    methods = {name: work / name for name in ("ours", "samseg", "atlas")}
    evaluate(work / "references", work / "peers", **methods)


def against_freesurfer(data: Path, work: Path) -> None:
    """Cortical regions of one whole head. Atlas transfer gets our brain extraction."""
    out, t1w = work / "aomic", read_volume(next(data.glob("bids-scans/sub-aomic/*/anat/*.nii.gz")))
    print(participant(data / "bids-scans", out, "--participant-label", "aomic", "--nprocs", 1))
    ours = read_labels(labels_path(out, "aomic")).data
    write_image(work / "aomic_brain.nii.gz", t1w.with_data(t1w.data * (ours > 0) * (ours != 24)))
    cost_of_call(transfer_atlas, work / "aomic_brain.nii.gz", work / "aomic_atlas.nii.gz")
    theirs = (
        read_labels(data / "freesurfer/sub-aomic/mri/aparc+aseg.mgz").resampled(t1w.grid, 0).data
    )
    for name, found in {
        "ours": ours,
        "atlas": read_labels(work / "aomic_atlas.nii.gz").data,
    }.items():
        cortex = (found > LEFT_CORTEX) | (theirs > LEFT_CORTEX)
        a, b = found[cortex], theirs[cortex]
        scores = [dice(a == n, b == n) for n in gyral_names("ctx", LEFT_CORTEX, RIGHT_CORTEX)]
        print(f"Mean cortical Dice against FreeSurfer, {name}: {np.mean(scores):.3f}")


def copy_hierarchy(folder: Path, out: Path) -> None:
    """The segmenter in `folder`, without its close-up."""
    from het_bids.training.export import load_networks, save_segmenter
    from het_bids.training.optimise import Recipe

    trained, recipe = Segmenter.open(folder), read_json(folder / DESCRIPTION_FILE)["Recipe"]
    save_segmenter(load_networks(trained), Recipe(**recipe), out, trained.stripper)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--train", choices=TRAININGS, help="first learn from the training scans")
    parser.add_argument("--peers", nargs="+", help="test scans to run the peers on")
    parser.add_argument("--samseg", type=Path)
    parser.add_argument("--cortex", action="store_true", help="compare with FreeSurfer's regions")
    args = parser.parse_args()
    test = args.data / "manual-labels" / "test"
    if args.peers:
        against_peers(test, args.work, args.peers, args.samseg)
    elif args.cortex:
        against_freesurfer(args.data, args.work)
    elif args.train:
        work, scans = args.work / args.train, ("--scans", test.with_name("train"), *NUMBERING)
        options = (*scans, *TRAININGS[args.train], "--nprocs", 1)
        print(cost(PROGRAMS / "het", "train-segmenter", work / "segmenter", *options))
        against_manual_labels(test, work, ["--segmenter", work / "segmenter"])
        if args.train == "from-scratch":
            print("The hierarchy alone, to compare with one U-Net:")
            copy_hierarchy(work / "segmenter", alone := work / "hierarchy" / "segmenter")
            against_manual_labels(test, alone.parent, ["--segmenter", alone])
    else:
        against_manual_labels(test, args.work, [])


if __name__ == "__main__":
    main()
