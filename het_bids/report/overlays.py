"""Slices of a scan with its labels outlined: upright, with the person's left on the left."""

import io
from collections.abc import Iterable, Mapping

import numpy as np
import PIL.Image
from nibabel.affines import apply_affine, from_matvec
from PIL import ImageColor, ImageDraw, ImageFont
from scipy import ndimage

from het_bids.files.geometry import Grid, Image
from het_bids.regions import table
from het_bids.regions.table import PAIRED
from het_bids.report.outlines import OTHER_REGIONS, outline_colours, structures

TILE_PIXELS, CLOSE_UP_MM = 300, 100
# The world directions of a picture's right and up, and the letters at its left and right edges.
AXIAL, CORONAL, SAGITTAL = (0, 1, "LR"), (0, 2, "LR"), (1, 2, "PA")
Plane = tuple[int, int, str]


def anatomy_strips(t1w: Image, labels: Image) -> dict[str, bytes]:
    """Three planes each, through the whole brain and through the structures that MSA shrinks."""
    outline, sample = outline_colours("aparcaseg"), np.s_[::2, ::2, ::2]
    points_mm, values = _labelled_points(labels, 2)
    brightest = np.percentile(t1w.data[sample][labels.data[sample] > 0], 99) * 1.3
    # (labels to centre on, labels for the sagittal plane, width in mm)
    views = {
        "brain": ((), PAIRED["Putamen"][1:], 200),
        "putamen": (PAIRED["Putamen"], PAIRED["Putamen"][:1], 90),
        "pons": ((table.PONS,), (), 100),
        "cerebellum": (
            PAIRED["Cerebellum-White-Matter"],
            PAIRED["Cerebellum-White-Matter"][:1],
            130,
        ),
    }
    whole = dict.fromkeys(np.unique(values[values > table.LEFT_CORTEX]).tolist(), OTHER_REGIONS)
    strips = {}
    for name, (centred, sideways, width_mm) in views.items():
        centre = _centre(points_mm, values, centred)
        beside = np.array([_centre(points_mm, values, sideways or centred)[0], *centre[1:]])
        shown = outline | whole if name == "brain" else outline
        cuts = ((AXIAL, centre), (CORONAL, centre), (SAGITTAL, beside))
        strips[name] = _jpeg(
            _tile(t1w, labels, shown, brightest, plane, at, width_mm) for plane, at in cuts
        )
    return strips


def fa_strip(fa: Image, labels: Image, parcellation: str) -> bytes:
    """Axial through the putamen and the pons, coronal through the pons, and near the midline."""
    points_mm, values = _labelled_points(labels, 1)
    groups = structures(parcellation)
    outline = dict.fromkeys(np.unique(values).tolist(), OTHER_REGIONS) | outline_colours(
        parcellation
    )
    middle, putamen, pons = (
        _centre(points_mm, values, group) for group in ((), groups["Putamen"], groups["Pons"])
    )
    cuts = (
        (AXIAL, [*middle[:2], putamen[2]]),
        (AXIAL, [*middle[:2], pons[2]]),
        (CORONAL, [middle[0], pons[1], middle[2] - 15]),
        (SAGITTAL, [pons[0] + 4, middle[1], middle[2] - 15]),
    )
    fa = fa.with_data(np.nan_to_num(fa.data))
    return _jpeg(_tile(fa, labels, outline, 0.8, plane, np.array(at), 190) for plane, at in cuts)


def _labelled_points(labels: Image, step: int) -> tuple[np.ndarray, np.ndarray]:
    sparse = labels.data[::step, ::step, ::step]
    return apply_affine(labels.affine, np.argwhere(sparse) * step), sparse[sparse != 0]


def _centre(points_mm: np.ndarray, values: np.ndarray, wanted: Iterable[int]) -> np.ndarray:
    """Of the wanted labels, or of all where there are none."""
    chosen = np.isin(values, list(wanted))
    return (points_mm[chosen] if chosen.any() else points_mm).mean(axis=0)


def _tile(
    scan: Image,
    labels: Image,
    outline: Mapping[int, str],
    brightest: float,
    plane: Plane,
    centre_mm: np.ndarray,
    width_mm: float,
) -> PIL.Image.Image:
    right, up, letters = plane
    axes = np.eye(3)
    steps = np.column_stack([-axes[up], axes[right], axes[3 - right - up]]) * width_mm / TILE_PIXELS
    corner = centre_mm - steps[:, :2].sum(axis=1) * (TILE_PIXELS - 1) / 2
    grid = Grid((TILE_PIXELS, TILE_PIXELS, 1), from_matvec(steps, corner))
    grey = np.clip(scan.resampled(grid).data / brightest, 0, 1) * 255
    pixels = np.repeat(grey, 3, axis=2).astype(np.uint8)
    drawn = labels.resampled(grid, order=0).data[..., 0]
    # Of two neighbours the lower rank draws, so that the named structures keep their colours.
    ranked = sorted(outline, key=lambda label: outline[label] == OTHER_REGIONS)
    rank_of = np.zeros(max([drawn.max(), *ranked]) + 1, np.int32)
    rank_of[ranked] = np.arange(len(ranked)) + 1
    edges = rank_of[drawn] * _is_edge(rank_of[drawn], is_thick=width_mm <= CLOSE_UP_MM)
    palette = np.array([ImageColor.getrgb(outline[label]) for label in ranked])
    pixels[edges > 0] = palette[edges[edges > 0] - 1]
    pixels[:, -2:] = 0  # a seam, where the next tile would otherwise seem to go on
    picture = PIL.Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    for x, letter in zip((5, TILE_PIXELS - 19), letters, strict=True):
        pen.text((x, 3), letter, "white", font, stroke_width=1, stroke_fill="black")
    return picture


def _is_edge(labels: np.ndarray, is_thick: bool) -> np.ndarray:
    """The pixels that border on another label. Of a thin line, only one side draws."""
    footprint = ndimage.iterate_structure(ndimage.generate_binary_structure(2, 1), 1 + is_thick)
    lowest = ndimage.minimum_filter(labels, footprint=footprint)
    highest = ndimage.maximum_filter(labels, footprint=footprint)
    return lowest != highest if is_thick else (lowest == 0) | (highest > labels)


def _jpeg(tiles: Iterable[PIL.Image.Image]) -> bytes:
    buffer = io.BytesIO()
    # Full colour resolution, since the outlines are one pixel wide.
    PIL.Image.fromarray(np.hstack([np.asarray(tile) for tile in tiles])).save(
        buffer, "JPEG", quality=80, subsampling=0
    )
    return buffer.getvalue()
