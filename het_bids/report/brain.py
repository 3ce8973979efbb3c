"""Flat views of a labelled brain, on which each region can be given a colour."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from het_bids.anatomy.brainstem import brainstem_shares
from het_bids.files.geometry import Image, bounding_box
from het_bids.regions import table
from het_bids.regions.table import PAIRED, REGIONS
from het_bids.regions.template import template_labels
from het_bids.report.outlines import structures
from het_bids.stats.region_names import BOTH, LEFT, recognise

GAP_PIXELS = 6
PARASAGITTAL_MM = 5
_WHITE_GREY, _TISSUE_GREY, _BORDER_SHADE = 0.9, 0.8, 0.86
_FLUID = (*PAIRED["Lateral-Ventricle"], table.THIRD_VENTRICLE, table.FOURTH_VENTRICLE, table.CSF)
# The template's labels for the callosum, and for dark spots in white matter.
_OTHER_WHITE = (77, 251, 252, 253, 254, 255)
# Labels, labels for the midline slice, and the grey of each voxel's tissue (0 outside it).
_Volumes = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class BrainViews:
    """Side by side: the left surface, a slice near the midline, and axial slices through the
    putamen and the pons. `shade` darkens any colour; `grey` is that of an uncoloured pixel."""

    parcellation: str
    labels: np.ndarray
    shade: np.ndarray
    grey: np.ndarray

    def painted(self, colours: Mapping[int, tuple[float, ...]]) -> np.ndarray:
        """RGB bytes, from a colour in 0 to 1 by label."""
        lookup = np.full((max([self.labels.max(), *colours]) + 1, 3), np.nan, np.float32)
        for label, colour in colours.items():
            lookup[label] = colour[:3]
        pixels = lookup[self.labels]
        pixels = np.where(np.isnan(pixels), self.grey[..., None], pixels) * self.shade[..., None]
        return (pixels * 255).astype(np.uint8)


def labels_of_features(features: Iterable[str], parcellation: str) -> dict[str, tuple[int, ...]]:
    """For the features that are regions of this parcellation.

    A sum such as the striatum gets no labels that its parts have, whose colours it would hide.
    """
    regions = {region.name: region.labels for region in REGIONS[parcellation]}
    unions: Mapping[int, tuple[int, ...]] = table.UNIONS.get(parcellation, {})
    found = {}
    for feature in features:
        name, side = recognise(feature) or ("", BOTH)
        if name in regions:
            labels = [part for label in regions[name] for part in unions.get(label, [label])]
            is_sided = side != BOTH and len(labels) == 2
            found[feature] = labels[side != LEFT :][:1] if is_sided else labels
    owner = {
        label: feature
        for feature in sorted(found, key=lambda name: -len(found[name]))
        for label in found[feature]
    }
    return {name: tuple(n for n in labels if owner[n] == name) for name, labels in found.items()}


def best_parcellation(features: Iterable[str], has_eve: bool) -> str:
    names = list(features)
    choices = ["aparcaseg", "wmparc", *(["Eve"] if has_eve else [])]
    return max(choices, key=lambda choice: len(labels_of_features(names, choice)))


@cache
def brain_views(parcellation: str, eve_dir: Path | None = None) -> BrainViews:
    volumes = _eve(eve_dir) if parcellation == "Eve" and eve_dir else _template(parcellation)
    box = bounding_box(volumes[-1] > 0)
    labels, midline, tissue = (volume[box] for volume in volumes)
    named = structures(parcellation)
    putamen, pons = (
        np.argwhere(np.isin(labels[::2, ::2, ::2], named[name])).mean(axis=0).astype(int) * 2
        for name in ("Putamen", "Pons")
    )
    cuts = (np.s_[pons[0] - PARASAGITTAL_MM], np.s_[:, :, putamen[2]], np.s_[:, :, pons[2]])
    views = [_surface(labels, tissue)]
    for source, cut in zip((midline, labels, labels), cuts, strict=True):
        views.append(np.stack([source[cut], np.ones(tissue[cut].shape), tissue[cut]]))
    views[:2] = [view[:, ::-1] for view in views[:2]]  # seen from the left, so facing left
    views = [view[(slice(None), *bounding_box(view[2] > 0))] for view in views]
    height = max(view.shape[2] for view in views)
    padded = []
    for view in views:
        spare = height - view.shape[2]
        padded.append(np.pad(view, [(0, 0), (0, GAP_PIXELS), (spare // 2, spare - spare // 2)]))
    flat, shade, grey = np.rot90(np.concatenate(padded, axis=1), axes=(1, 2))
    is_border = (flat != np.roll(flat, 1, 0)) | (flat != np.roll(flat, 1, 1))
    shade = np.where(grey > 0, shade * np.where(is_border, _BORDER_SHADE, 1), 1)
    grey = np.where(grey > 0, grey, 1)
    return BrainViews(
        parcellation, flat.astype(int), shade.astype(np.float32), grey.astype(np.float32)
    )


def _surface(labels: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Labels, shade and grey of the first labelled voxel that is met from the left."""
    solid = (labels > 0) & (tissue > 0)
    depth, is_met = solid.argmax(axis=0), solid.any(axis=0)
    smooth = ndimage.gaussian_filter(np.where(is_met, depth, len(labels) / 2), 1)
    hollow = np.clip((smooth - ndimage.gaussian_filter(smooth, 4)) / 8, 0, 1)
    shade = np.where(is_met, 1 - 0.25 * hollow, 1)
    first = np.take_along_axis(labels, depth[None], 0)[0] * is_met
    return np.stack([first, shade, np.where(tissue.any(axis=0), _WHITE_GREY, 0)])


def _template(parcellation: str) -> _Volumes:
    image = _divided_template()
    white = (*PAIRED["Cerebral-White-Matter"], *PAIRED["Cerebellum-White-Matter"])
    greys = np.full(image.data.max() + 1, _TISSUE_GREY, np.float32)
    greys[[*white, *table.BRAINSTEM_PARTS]], greys[[0, *_FLUID]] = _WHITE_GREY, 0
    if parcellation == "aparcaseg":
        return image.data, image.data, greys[image.data]
    from het_bids.diffusion.wmparc import wmparc

    (parts,) = wmparc(image, is_own=False).layers
    labels = parts.resampled(image.grid, order=0).data
    return labels, labels, greys[image.data]


@cache
def _divided_template() -> Image:
    """With our labels for the brainstem's parts, and for the white matter of each side."""
    image = template_labels()
    labels = image.data.copy()
    stem = np.argwhere(labels == table.BRAINSTEM)
    shares = brainstem_shares(apply_affine(image.affine, stem), np.ones(len(stem)), np.eye(4))
    labels[tuple(stem.T)] = np.array(list(table.BRAINSTEM_PARTS))[shares.argmax(axis=0)]
    white = np.argwhere(np.isin(labels, _OTHER_WHITE))
    is_left = apply_affine(image.affine, white)[:, 0] < 0
    labels[tuple(white.T)] = np.where(is_left, *PAIRED["Cerebral-White-Matter"])
    return image.with_data(labels)


def _eve(eve_dir: Path) -> _Volumes:
    """Tracts hide most of the brainstem's parts, so the midline slice shows those whole."""
    from het_bids.diffusion.eve import eve

    atlas = eve(eve_dir)
    tracts, stem = (layer.data for layer in atlas.layers)
    remainders = [label for name in table.EVE_REMAINDERS for label in table.EVE_PAIRS[name]]
    labels = np.where(np.isin(tracts, remainders) & (stem > 0), stem, tracts)
    greys = np.where(labels > 0, _WHITE_GREY, _TISSUE_GREY * (atlas.anatomy.data > 0.2))
    return labels, np.where(stem > 0, stem, labels), greys
