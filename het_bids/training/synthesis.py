"""T1-weighted heads drawn at random from a label map, young and old, healthy and with MSA."""

import numpy as np

from het_bids.anatomy.patchwork.classes import CSF
from het_bids.anatomy.patchwork.pyramid import normalised
from het_bids.files.geometry import Image
from het_bids.simulate.warp import warp_labels
from het_bids.training import augment
from het_bids.training.texture import add_texture
from het_bids.training.tissues import CLASS_OF_TISSUE, TISSUE, TISSUES

MP2RAGE_SHARE = 0.12
# A real putamen is darker than what surrounds it. Where a network often meets no edge, it learns
# to draw the usual size, and so hides atrophy.
VISIBLE_EDGE_SHARE = 0.93
AROUND_PUTAMEN = [TISSUE[name] for name in ("capsule", "inner claustrum", "pallidum rim")]

# Skull strips from tight to generous: each keeps these tissues too.
STRIP_LAYERS = (("CSF",), ("near CSF",), ("far CSF",), ("dura", "sinus", "cord"))
STRIP_SHARES = (0.4, 0.3, 0.15, 0.15)


class SyntheticHeads:
    """Draws examples from one map of tissues."""

    def __init__(self, tissues: Image) -> None:
        self.tissues = tissues
        self.views = augment.Views(tissues)
        self.close_up_views = augment.CloseUpViews(tissues)

    def __call__(self, rng: np.random.Generator) -> augment.Example:
        tissues, t1w = _imaged(self.tissues.data, self.views.draw(rng, augment.VOLUME_CHANGES), rng)
        class_of_tissue = CLASS_OF_TISSUE
        if rng.random() < 0.35:
            kept = CLASS_OF_TISSUE > CSF
            for layer in STRIP_LAYERS[: 1 + rng.choice(len(STRIP_LAYERS), p=STRIP_SHARES)]:
                kept[[TISSUE[name] for name in layer]] = True
            t1w *= kept[tissues]
            class_of_tissue = CLASS_OF_TISSUE * kept
        classes = class_of_tissue[tissues]
        if rng.random() < 0.3:
            below_field_of_view = np.s_[..., : rng.integers(40)]
            t1w[below_field_of_view] = classes[below_field_of_view] = 0
        return augment.Example(normalised(t1w, classes > CSF), classes)

    def close_up(self, rng: np.random.Generator) -> augment.Example:
        positions = self.close_up_views.draw(rng, augment.VOLUME_CHANGES)
        tissues, t1w = _imaged(self.tissues.data[self.close_up_views.box], positions, rng)
        classes = CLASS_OF_TISSUE[tissues]
        return augment.Example(normalised(t1w, classes > CSF), classes)


def _imaged(
    source: np.ndarray, positions: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    brightness, textures, contrast = _random_appearance(rng)
    tissues, t1w = warp_labels(source, positions, brightness)
    add_texture(t1w, tissues, textures, rng)
    noise_sd = contrast * rng.uniform(0.08, 0.42) ** 2
    t1w = augment.shaded(t1w, rng)
    if rng.random() < MP2RAGE_SHARE:
        _fill_silence(t1w, tissues, rng)
    t1w = augment.rescanned(t1w, augment.random_voxel_mm(rng), noise_sd, rng)
    return tissues, t1w


def _fill_silence(t1w: np.ndarray, tissues: np.ndarray, rng: np.random.Generator) -> None:
    """MP2RAGE's UNI image is a ratio, which takes any value of its range where signal is absent."""
    is_silent = tissues == TISSUE["Background"]
    if rng.random() < 0.6:
        is_silent |= tissues == TISSUE["bone"]
    top = rng.uniform(1.1, 1.6)
    np.minimum(t1w, top, out=t1w)
    t1w[is_silent] = top * rng.random(is_silent.sum(), np.float32)


def _random_appearance(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Per tissue its brightness and texture strengths, and the grey-white contrast."""
    cortex = rng.uniform(0.45, 0.85)
    fluid = cortex * rng.uniform(0.08, 0.62)
    shades = np.array([rng.uniform(*tissue.shade) for tissue in TISSUES.values()])
    if rng.random() < 0.15:  # mineral deposits of old age
        shades[[TISSUE["Pallidum"], TISSUE["pallidum rim"]]] -= rng.uniform(0, 0.3)
    if rng.random() < VISIBLE_EDGE_SHARE:
        least = shades[TISSUE["Putamen"]] + rng.uniform(0.2, 0.45, len(AROUND_PUTAMEN))
        shades[AROUND_PUTAMEN] = np.maximum(shades[AROUND_PUTAMEN], np.minimum(least, 1.05))
    if rng.random() < 0.5:  # tissues that are split by rule must not always show the split
        shades[TISSUE["pons"]] = shades[TISSUE["Brain-Stem"]]
    brightness = np.interp(shades, [-2, -1, 0, 1, 4], [0, fluid, cortex, 1, 2.4])
    per_shade = np.select([shades < -0.5, CLASS_OF_TISSUE == 0], [cortex - fluid, 0.4], 1 - cortex)
    textures = np.array([(tissue.grain, tissue.mottle, 0) for tissue in TISSUES.values()])
    if rng.random() < 0.4:  # white-matter lesions and lacunes
        textures[[TISSUE["Cerebral-White-Matter"], TISSUE["pons"], TISSUE["Putamen"]], 2] = -2
    if rng.random() < 0.3:  # calcified spots
        textures[[TISSUE["Pallidum"], TISSUE["pallidum rim"]], 1:] = 0.4, -4
    textures *= rng.uniform(0.1, 1, textures.shape) * per_shade[:, None]
    return brightness.astype(np.float32), textures.astype(np.float32), 1 - cortex
