"""White-matter regions derived from anatomical labels alone."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial import KDTree

from het_bids.diffusion.parcellation import BRIGHTNESS_OF_NUCLEI, GREY, Parcellation
from het_bids.files.geometry import Image, bounding_box
from het_bids.regions import table
from het_bids.regions.table import PAIRED
from het_bids.registration.sampling import blurred

GYRAL_DEPTH_MM = 5.0
CALLOSUM_HALF_WIDTH_MM = 6.0
CALLOSUM_CUTS = (0.2, 0.8)
PEDUNCLE_LENGTH_RADII, PEDUNCLE_INSET_RADII = 0.8, 0.85
PEDUNCLE_RIM_MM = 1.2

CEREBRAL_WHITE, CEREBELLAR_WHITE = (
    PAIRED["Cerebral-White-Matter"],
    PAIRED["Cerebellum-White-Matter"],
)
BRIGHTNESS: dict[tuple[int, ...], float] = {
    (*CEREBRAL_WHITE, *CEREBELLAR_WHITE, *table.BRAINSTEM_PARTS, *PAIRED["VentralDC"]): 1.0,
    **{PAIRED[name]: level for name, level in BRIGHTNESS_OF_NUCLEI.items()},
    (0, table.CSF, table.THIRD_VENTRICLE, table.FOURTH_VENTRICLE, *PAIRED["Lateral-Ventricle"]): 0,
}


def wmparc(aparcaseg: Image, *, is_own: bool) -> Parcellation:
    """Gyral and deep white matter, callosum, cerebellum, middle peduncles, brainstem and nuclei."""
    labels = aparcaseg.cropped(bounding_box(aparcaseg.data > 0)).reoriented()
    # A border of background, since sampling continues the edge of an image outwards.
    labels = Image(np.pad(labels.data, 2), labels.affine @ from_matvec(np.eye(3), [-2] * 3))
    parts = np.where(np.isin(labels.data, list(table.WMPARC_NAMES)), labels.data, 0)
    for side in (0, 1):
        parts[labels.data == CEREBRAL_WHITE[side]] = _cerebral_white(labels, side)
    _draw_callosum(labels, parts)
    _draw_peduncles(labels, parts)
    brightness = np.full(labels.data.max() + table.RIGHT_CORTEX, GREY, np.float32)
    for values, level in BRIGHTNESS.items():
        brightness[list(values)] = level
    anatomy = labels.with_data(brightness[labels.data])
    return Parcellation("wmparc", anatomy, (labels.with_data(parts.astype(np.int16)),), is_own)


def _positions(labels: Image, mask: np.ndarray) -> np.ndarray:
    return apply_affine(labels.affine, np.argwhere(mask))


def _nearest(
    sources: np.ndarray, points: np.ndarray, limit_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each point has a source within the limit, and if so which is nearest."""
    tree = KDTree(sources, balanced_tree=False)
    distances, nearest = tree.query(points, distance_upper_bound=limit_mm + 0.01)
    return np.isfinite(distances), nearest


def _cerebral_white(labels: Image, side: int) -> np.ndarray:
    """For each white voxel of one hemisphere, the label of the gyrus that it lies under."""
    cortex_base = (table.LEFT_CORTEX, table.RIGHT_CORTEX)[side]
    white_base = (table.LEFT_GYRAL_WHITE, table.RIGHT_GYRAL_WHITE)[side]
    white = labels.data == CEREBRAL_WHITE[side]
    cortex = (labels.data > cortex_base) & (labels.data < cortex_base + 100)
    cortex &= ndimage.binary_dilation(white)
    _, nearest = _nearest(_positions(labels, cortex), _positions(labels, white), GYRAL_DEPTH_MM)
    # A point without a neighbour gets the index after the last.
    return np.append(labels.data[cortex] - cortex_base + white_base, table.DEEP_WHITE[side])[
        nearest
    ]


def _draw_callosum(labels: Image, parts: np.ndarray) -> None:
    """The white matter around the largest surface on which the hemispheres' white matter meets."""
    left, right = (labels.data == label for label in CEREBRAL_WHITE)
    seam = ndimage.binary_dilation(left) & right | ndimage.binary_dilation(right) & left
    if not seam.any():
        return
    box = bounding_box(seam, int(CALLOSUM_HALF_WIDTH_MM / labels.grid.voxel_sizes_mm.min()) + 1)
    labels, white = labels.cropped(box), (left | right)[box]
    pieces, _ = ndimage.label(seam[box], np.ones((3, 3, 3)))
    sizes = np.bincount(pieces.ravel())[1:]
    # A thin callosum may come in pieces, but none as small as the anterior commissure.
    seam_mm = _positions(labels, np.isin(pieces, np.flatnonzero(sizes >= sizes.max() / 5) + 1))
    white_mm = _positions(labels, white)
    near, _ = _nearest(seam_mm, white_mm, CALLOSUM_HALF_WIDTH_MM)
    length_axis = np.linalg.eigh(np.cov(seam_mm.T))[1][:, -1]
    length_axis *= np.sign(length_axis[1])
    along = seam_mm @ length_axis
    cuts = along.min() + np.ptp(along) * np.array(CALLOSUM_CUTS)
    part = np.array(list(table.CALLOSUM_PARTS))[np.digitize(white_mm @ length_axis, cuts)]
    parts[box][white] = np.where(near, part, parts[box][white])


def _draw_peduncles(labels: Image, parts: np.ndarray) -> None:
    """The core of the cerebellar white matter that leaves each side of the pons.

    Distances are in radii of a sphere as large as the person's pons, so they shrink with it.
    The superior and inferior peduncles run nearer to the midline, and are left out.
    """
    hindbrain = np.isin(labels.data, [table.PONS, *CEREBELLAR_WHITE])
    if len(np.unique(labels.data[hindbrain])) < 3:
        return
    box = bounding_box(hindbrain, 4)
    labels = labels.cropped(box)
    core = blurred(labels.with_data(hindbrain[box]), PEDUNCLE_RIM_MM).data > 0.84  # one SD deep
    pons_mm = _positions(labels, labels.data == table.PONS)
    radius_mm = np.cbrt(3 / (4 * np.pi) * len(pons_mm) * labels.grid.voxel_volume_mm3)
    sides_mm = [_positions(labels, labels.data == label) for label in CEREBELLAR_WHITE]
    across = sides_mm[1].mean(axis=0) - sides_mm[0].mean(axis=0)
    across /= np.linalg.norm(across)
    for label, peduncle, white_mm in zip(
        CEREBELLAR_WHITE, table.MIDDLE_PEDUNCLE, sides_mm, strict=True
    ):
        white = labels.data == label
        near, _ = _nearest(pons_mm, white_mm, PEDUNCLE_LENGTH_RADII * radius_mm)
        lateral = (
            np.abs((white_mm - pons_mm.mean(axis=0)) @ across) > PEDUNCLE_INSET_RADII * radius_mm
        )
        parts[box][white] = np.where(near & lateral & core[white], peduncle, label)
