"""Labels and scans as registration takes them, and what it returns."""

from dataclasses import dataclass

import numpy as np

from het_bids.files.geometry import Grid, Image

# In an anatomy, fluid is 0 and white matter 1.
GREY = 0.6
BRIGHTNESS_OF_NUCLEI = {"Caudate": GREY, "Putamen": GREY, "Thalamus": 0.85, "Pallidum": 0.85}


@dataclass(frozen=True)
class Parcellation:
    """A set of regions named in `regions.table.DIFFUSION_NAMES`.

    Attributes
    ----------
    anatomy
        A T1-like image drawn from the labels, so without bias field and alike for all scanners.
    layers
        Labels on the same grid. The first is written out; others hold regions that overlap it.
    is_own
        Whether the anatomy is the scanned person's, so that only distortion separates the two.
    """

    name: str
    anatomy: Image
    layers: tuple[Image, ...]
    is_own: bool


@dataclass(frozen=True)
class Target:
    """A diffusion scan as registration sees it: a T1-like image, and the whole field of view."""

    anatomy: Image
    field: Grid
    phase_axes: tuple[int, ...]


@dataclass(frozen=True)
class Placement:
    """A parcellation's layers on the scan's voxels, extended to hold what the scan cut off.

    `similarity` is the correlation of the two anatomies, and `coverage` the share of the
    parcellation's brain that is within the field of view.
    """

    name: str
    layers: tuple[Image, ...]
    similarity: float
    coverage: float


def t1_like(fa: Image, md: Image, brain: np.ndarray) -> Image:
    """Fluid and air 0, grey matter about `GREY` and white matter 1, free of the coils' profile.

    Both terms level off, so that diseased white matter does not push its labels away.
    """
    # Relative to that of pure tissue, since MD falls as the b-value rises.
    relative_md = md.data / np.nanpercentile(md.data[brain], 25)
    tissue = np.interp(relative_md, [0.15, 0.4, 1.4, 2.8], [0, 1, 1, 0])
    whiteness = np.interp(fa.data, [0.12, 0.35], [GREY, 1])
    return fa.with_data(np.nan_to_num(tissue * whiteness * brain).astype(np.float32))
