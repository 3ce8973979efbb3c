"""Regional medians, under the HET paper's rules for which voxels and regions count."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from het_bids.diffusion.parcellation import Placement
from het_bids.files.geometry import Grid, Image
from het_bids.regions.table import DIFFUSION_NAMES, REGIONS, UNIONS

MIN_MD, MAX_MD = 7e-5, 2e-3
MIN_VOXELS = 7
MIN_COVERAGE = 0.5
TABLE_SCALE = {"fa": 1.0, "md": 1e6, "fw": 1.0}


def is_tissue(md: np.ndarray) -> np.ndarray:
    """Not fluid, not air, and fitted."""
    return (md >= MIN_MD) & (md <= MAX_MD)


def regional_medians(placement: Placement, maps: Mapping[str, Image]) -> pd.DataFrame:
    """One row per region: `index`, `name`, `n_voxels`, and a median for each of `maps`."""
    grid = placement.layers[0].grid
    values = {name: on_grid(image, grid).data for name, image in maps.items()}
    labels = np.concatenate([layer.data[layer.data > 0] for layer in placement.layers])
    values = {
        name: np.concatenate([data[layer.data > 0] for layer in placement.layers])
        for name, data in values.items()
    }
    modalities = {
        label: region.modalities for region in REGIONS[placement.name] for label in region.labels
    }
    rows = []
    for index, name in sorted(DIFFUSION_NAMES[placement.name].items()):
        region = np.flatnonzero(np.isin(labels, UNIONS[placement.name].get(index, index)))
        kept = region[is_tissue(values["md"][region])]
        n_seen = np.isfinite(values["md"][region]).sum()
        row: dict[str, object] = {"index": index, "name": name, "n_voxels": len(kept)}
        for modality, voxels in values.items():
            counts = len(kept) >= MIN_VOXELS and n_seen >= MIN_COVERAGE * len(region)
            counts &= modality in modalities.get(index, TABLE_SCALE)
            median = float(np.nanmedian(voxels[kept])) if counts else np.nan
            row[f"{modality}_median"] = median * TABLE_SCALE[modality]
        rows.append(row)
    return pd.DataFrame(rows)


def pooled(tables: Sequence[pd.DataFrame], weights: Sequence[int]) -> pd.DataFrame:
    """The weighted mean of each value over the tables that have it, for scans fitted apart."""
    stacked = pd.concat(tables, keys=range(len(tables))).drop(columns=["index", "name"])
    present = stacked.notna().mul(np.repeat(weights, len(tables[0])), axis=0)
    means = (stacked * present).groupby(level=1).sum() / present.groupby(level=1).sum()
    return tables[0][["index", "name"]].join(means.round({"n_voxels": 0}).astype({"n_voxels": int}))


def on_grid(image: Image, grid: Grid) -> Image:
    """The same voxels in a grid that is cropped, extended or turned: NaN or label 0 elsewhere."""
    data = image.resampled(grid, order=0).data
    if data.dtype.kind == "f":
        present = image.with_data(np.ones(image.data.shape, np.uint8)).resampled(grid, order=0)
        data[present.data == 0] = np.nan
    return Image(data, grid.affine)
