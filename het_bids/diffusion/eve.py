"""The Eve atlas as a parcellation, with the whole brainstem that it lacks."""

from pathlib import Path

import numpy as np

from het_bids.diffusion.parcellation import BRIGHTNESS_OF_NUCLEI, GREY, Parcellation
from het_bids.files.geometry import bounding_box
from het_bids.files.images import read_labels, read_volume
from het_bids.regions import table
from het_bids.regions.eve import BRAIN_FILE, LABELS_FILE

# Where the pons gives way to the middle peduncles, in this one brain.
PONS_HALF_WIDTH_MM = 16
T1W_OF_FLUID_AND_GREY = (60, 150)
PEDUNCLES = tuple(f"{which}-Cerebellar-Peduncle" for which in ("Inferior", "Middle", "Superior"))
IN_BRAINSTEM = (
    *table.EVE_REMAINDERS,
    "Corticospinal-Tract",
    "Medial-Lemniscus",
    "Pontine-Crossing-Tract",
    "Cerebral-Peduncle",
    "Red-Nucleus",
    "Substantia-Nigra",
)


def eve(atlas_dir: Path) -> Parcellation:
    brain, labels = read_volume(atlas_dir / BRAIN_FILE), read_labels(atlas_dir / LABELS_FILE)
    box = bounding_box(brain.data > 0, 4)
    brain, labels = brain.cropped(box).reoriented(), labels.cropped(box).reoriented()
    reported = labels.data * np.isin(labels.data, list(table.DIFFUSION_NAMES["Eve"]))
    layers = (reported, _brainstem_parts(labels.data))
    images = tuple(labels.with_data(layer.astype(np.int16)) for layer in layers)
    return Parcellation("Eve", labels.with_data(_anatomy(brain.data, labels.data)), images, False)


def _anatomy(t1w: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Brightness by label, with the fluid that the T1w shows in the sulci and ventricles."""
    by_label = np.full(labels.max() + 1, GREY, np.float32)
    for name, pair in table.EVE_PAIRS.items():
        by_label[list(pair)] = BRIGHTNESS_OF_NUCLEI.get(name, 1)
    tissue = np.interp(t1w, T1W_OF_FLUID_AND_GREY, [0, 1]).astype(np.float32)
    tissue[:, :, 0] = 0  # the cord reaches the edge, which sampling continues outwards
    return by_label[labels] * tissue


def _brainstem_parts(labels: np.ndarray) -> np.ndarray:
    """Cut the tracts that run through the brainstem at the levels of the atlas's own pons.

    `labels` are RAS, at 1 mm.
    """

    def named(*names: str) -> np.ndarray:
        return np.isin(labels, [table.EVE_PAIRS[name] for name in names])

    x, y, z = np.indices(labels.shape, sparse=True)
    across, depth, height = bounding_box(named("Pons-Remainder"))
    is_below = z < height.start
    beside_midline = np.abs(x - (across.start + across.stop - 1) / 2) <= PONS_HALF_WIDTH_MM
    # Behind the floor of the fourth ventricle, the peduncles belong to the cerebellum.
    peduncles = named(*PEDUNCLES) & beside_midline & (y >= depth.start)
    stem = named(*IN_BRAINSTEM) | peduncles | named(PEDUNCLES[0]) & is_below
    stem &= z < bounding_box(named("Midbrain-Remainder"))[2].stop
    is_medulla = named("Medulla-Remainder") | is_below & ~named(PEDUNCLES[1])
    return np.select(
        [~stem, is_medulla, z >= height.stop],
        [0, table.EVE_MEDULLA, table.EVE_MIDBRAIN],
        table.EVE_PONS,
    )
