"""Datasets whose volumes are imported, so that the whole participant level runs in moments."""

import json

import numpy as np
import pytest

from het_bids.regions.table import DESIKAN_KILLIANY, PAIRED, paired_names

ASEG_NAMES = paired_names(*PAIRED) | {16: "Brain-Stem"}


def _skeleton(root, *files):
    root.mkdir(parents=True, exist_ok=True)
    description = {"Name": "skeleton", "BIDSVersion": "1.10.0"}
    (root / "dataset_description.json").write_text(json.dumps(description))
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("{}" if name.endswith(".json") else "")
    return root


def _freesurfer_subject(folder, seed=0, release="7.4.1", putamen=1.0, aseg="aseg", aparc="aparc"):
    rng = np.random.default_rng(seed)
    volumes = {label: rng.normal(5000, 150) for label in ASEG_NAMES}
    volumes |= {label: putamen * volumes[label] for label in PAIRED["Putamen"]}
    (folder / "stats").mkdir(parents=True, exist_ok=True)
    lines = [
        f"# cvs_version {release}",
        "# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Volume, 1500000.125, mm^3",
        f"# NRows {len(volumes)}",
        "# ColHeaders Index SegId Volume_mm3 StructName",
        *(f"1 {label} {volume:.1f} {ASEG_NAMES[label]}" for label, volume in volumes.items()),
    ]
    (folder / "stats" / f"{aseg}.stats").write_text("\n".join(lines))
    for side in ("lh", "rh") if aparc else ():
        rows = (f"{name} {rng.normal(7000, 200):.0f}" for name in DESIKAN_KILLIANY.values())
        text = "\n".join(["# ColHeaders StructName GrayVol", *rows])
        (folder / "stats" / f"{side}.{aparc}.stats").write_text(text)


@pytest.fixture
def skeleton():
    return _skeleton


@pytest.fixture
def freesurfer_subject():
    return _freesurfer_subject


@pytest.fixture
def study(tmp_path):
    """Makes people with one visit each, and returns the arguments of their participant run."""

    def make(n_people):
        people = [f"sub-{number:02d}" for number in range(n_people)]
        bids = _skeleton(tmp_path / "bids", *(f"{one}/anat/{one}_T1w.nii.gz" for one in people))
        rows = ["participant_id\tdiagnosis\tage"]
        for number, person in enumerate(people):
            diagnosis = ("CON", "PD", "MSA")[number % 3]
            _freesurfer_subject(
                tmp_path / "fs" / person, number, putamen=1 - 0.3 * (number % 3 > 1)
            )
            rows.append(f"{person}\t{diagnosis}\t{60 + number % 7}")
        (bids / "participants.tsv").write_text("\n".join(rows))
        options = ["-d", tmp_path / "fs", "--skip-bids-validation", "--nprocs", "1"]
        return [str(word) for word in (bids, tmp_path / "out", "participant", *options)]

    return make
