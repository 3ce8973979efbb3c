"""Runs `het-bids participant` on a set of T1w images, and reads the volumes back."""

import shutil
from pathlib import Path

import pandas as pd
from cost import PROGRAMS, cost

from het_bids.dataset.derivatives import BIDS_VERSION
from het_bids.files.atomic import read_json, write_json
from het_bids.files.geometry import Image
from het_bids.files.images import read_labels, write_image
from het_bids.regions.table import REGIONS
from het_bids.simulate.atrophy import Atrophy


def add_scan(bids: Path, name: str, t1w: Image | Path) -> None:
    write_json(
        bids / "dataset_description.json", {"Name": "benchmark", "BIDSVersion": BIDS_VERSION}
    )
    path = bids / f"sub-{name}" / "anat" / f"sub-{name}_T1w.nii.gz"
    if isinstance(t1w, Image):
        write_image(path, t1w)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(t1w, path)


def participant(bids: Path, out: Path, *options: object) -> dict[str, float]:
    return cost(PROGRAMS / "het-bids", bids, out, "participant", *options)


def labels_path(out: Path, name: str) -> Path:
    return next((out / f"sub-{name}").rglob("*_seg-aparcaseg_dseg.nii.gz"))


def volumes_ml(out: Path) -> pd.DataFrame:
    """People by regions, both sides together."""
    rows = {}
    for path in sorted(out.rglob("*_seg-aparcaseg_dseg.tsv")):
        by_label = pd.read_csv(path, sep="\t", index_col="index")["volume_mm3"] / 1000
        person = path.name.split("_")[0].removeprefix("sub-")
        rows[person] = {one.name: by_label[list(one.labels)].sum() for one in REGIONS["aparcaseg"]}
    table = pd.DataFrame(rows).T
    return table.assign(Cerebellum=table.filter(like="Cerebellum").sum(axis=1))


def atrophy_of(out: Path, name: str) -> Atrophy:
    """From our own labels. Around a stripped brain, the blank takes up the lost room."""
    path = labels_path(out, name)
    is_stripped = read_json(path.with_suffix("").with_suffix(".json"))["SkullStripped"]
    return Atrophy(read_labels(path), fluid=(0, 15, 24) if is_stripped else (15, 24))
