"""Agreement of Eve's white-matter medians between two real scans of one person, with overlays.

python benchmarks/diffusion_retest.py BIDS_SCANS_DIR ATLAS_DIR OUT_DIR
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.chain import clean_run, merge_and_fit
from het_bids.diffusion.eve import eve
from het_bids.diffusion.medians import on_grid, regional_medians
from het_bids.diffusion.placement import place
from het_bids.files.geometry import Image
from het_bids.regions.table import EVE_PAIRS, EVE_WHITE
from het_bids.workflow.dwi_runs import read_run

PAIRS = (("ses-supine", "ses-prone"), ("dir-AP", "dir-PA"))
WHITE = [label for name in EVE_WHITE for label in EVE_PAIRS[name]]


def draw(path: Path, fa: Image, labels: np.ndarray) -> None:
    """Sections through the pons and the putamen."""
    (z_pons, y, x), (z_putamen, _, _) = (
        np.argwhere(np.isin(labels, EVE_PAIRS[name])).mean(axis=0).round().astype(int)
        for name in ("Pontine-Crossing-Tract", "Putamen")
    )
    stretch = fa.grid.voxel_sizes_mm[0] / fa.grid.voxel_sizes_mm[1]
    views = ((np.s_[..., x - 1], stretch), (np.s_[:, y], stretch), (z_pons, 1), (z_putamen, 1))
    figure = Figure((16, 4.5), layout="tight")
    for axes, (section, aspect) in zip(figure.subplots(1, 4), views, strict=True):
        style = {"origin": "lower", "aspect": aspect, "interpolation": "nearest", "vmin": 0}
        axes.imshow(np.nan_to_num(fa.data[section]), cmap="gray", vmax=0.8, **style)
        colours = np.where(labels[section] > 0, labels[section] * 7 % 20, np.nan)
        axes.imshow(colours, cmap="hsv", vmax=20, alpha=0.3, **style)
        axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scans_dir", "atlas_dir", "out_dir"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    args.out_dir.mkdir(parents=True, exist_ok=True)
    atlas, tables = eve(args.atlas_dir), {}
    for image in sorted(args.scans_dir.glob("*/*/dwi/*_dwi.nii.gz")):
        stem = image.with_suffix("")
        sidecar = json.loads(stem.with_suffix(".json").read_bytes())
        files = DwiFiles(image, stem.with_suffix(".bval"), stem.with_suffix(".bvec"), sidecar)
        scan = merge_and_fit([clean_run(read_run(files, 50, False, 1).series, image.name)])
        maps, placement = scan.maps(), place(atlas, scan.target(), 0)
        table = regional_medians(placement, maps).set_index("index")
        tables[stem.stem] = table.loc[WHITE, ["fa_median", "md_median"]]
        labels = on_grid(placement.layers[0], maps["fa"].grid).data
        draw(args.out_dir / f"{stem.stem}.png", maps["fa"], labels)

    rows = {}
    for pair in PAIRS:
        one, other = (next(t for name, t in tables.items() if key in name) for key in pair)
        percent = (200 * (one - other) / (one + other)).abs().dropna()
        rows[" against ".join(pair)] = {"regions": len(percent), **percent.median()}
    print("Median absolute difference in %:", pd.DataFrame(rows).T.round(2), sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
