"""Prediction down the hierarchy. Each level refines only where its parent saw something.

Patches lie on fixed lattices and are added up in a fixed order, so the result is the same on
every run and for any number of threads.
"""

import os
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import BACKGROUND, CLASS_INDEX, CLASSES, PUTAMEN
from het_bids.anatomy.patchwork.close_up import with_close_ups
from het_bids.anatomy.patchwork.pyramid import (
    CONTEXT_SHAPE,
    PATCH_VOXELS,
    coarsened,
    cut_context,
    cut_patch,
    overlap,
)
from het_bids.anatomy.patchwork.segmenter import CLOSE_UP_FILE, Segmenter, network_path
from het_bids.files.geometry import bounding_box
from het_bids.files.separable import interpolate
from het_bids.threads import batches, each

STRIDE_VOXELS = 24
# These decide the score, so they get a second lattice of patches, seen in a mirror.
FOCUS = [
    CLASS_INDEX[name] for name in ("Putamen", "Pallidum", "Brain-Stem", "Cerebellum-White-Matter")
]
REFINING_MARGIN_VOXELS = 14
PROMISING_PROBABILITY = 0.3
PATCHES_IN_FLIGHT = 32

# A network is least sure at the edge of its patch.
_RAMP = np.sin(np.pi * (np.arange(PATCH_VOXELS, dtype=np.float32) + 0.5) / PATCH_VOXELS) ** 2
_WINDOW = np.einsum("i,j,k->ijk", _RAMP, _RAMP, _RAMP)


class Patchwork:
    """Class probabilities (classes, x, y, z) of normalised, upright 1 mm images."""

    def __init__(self, segmenter: Segmenter, n_threads: int = 1) -> None:
        # It reports to its maker by default, and reads this once, when it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # patches run side by side instead
        self.n_threads = n_threads
        self.refines_putamen = segmenter.refines_putamen
        self.coarsest_mm = segmenter.voxel_sizes_mm[0]
        load = partial(
            onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"]
        )
        self.sessions = {
            voxel_mm: load(network_path(segmenter.folder, voxel_mm))
            for voxel_mm in segmenter.voxel_sizes_mm
        }
        self.close_up = load(segmenter.folder / CLOSE_UP_FILE) if segmenter.has_close_up else None

    def locate(self, coarse_t1w: np.ndarray) -> np.ndarray:
        """A quick look by the first level, at an image with voxels of `coarsest_mm`."""
        return self._level(coarse_t1w, self.coarsest_mm, None, 0, views=(False,))

    def predict(self, t1w: np.ndarray) -> np.ndarray:
        """Every level, down to the image's own voxels."""
        parent_mm = self.coarsest_mm
        probabilities = self._level(coarsened(t1w, parent_mm), parent_mm, None, 0)
        for voxel_mm in list(self.sessions)[1:]:
            image = coarsened(t1w, voxel_mm)
            probabilities = self._level(image, voxel_mm, probabilities, parent_mm)
            parent_mm = voxel_mm
        if self.refines_putamen:
            self._refine_putamen(t1w, probabilities)
        if parent_mm == 1:
            return probabilities
        positions = [(np.arange(size) + 0.5) / parent_mm - 0.5 for size in t1w.shape]
        return interpolate(probabilities, positions)

    def _refine_putamen(self, t1w: np.ndarray, probabilities: np.ndarray) -> None:
        """The finest level again, in place, as its own parent. A coarser one hides atrophy."""
        if not (found := probabilities[PUTAMEN] > 0.5).any():
            return
        box = bounding_box(found, REFINING_MARGIN_VOXELS)
        before = probabilities[:, *box]
        after = self._level(t1w[box], 1, np.stack([coarsened(one, 2) for one in before]), 2)
        putamen = after[PUTAMEN]
        if self.close_up:
            putamen = with_close_ups(self.close_up, t1w, putamen, box)
        near = ndimage.maximum_filter(found[box], 7)
        # The other classes keep their proportions, since a second look draws them no better.
        shares, putamen = before[:, near], putamen[near]
        shares[PUTAMEN] = 0
        shares *= (1 - putamen) / shares.sum(axis=0)
        shares[PUTAMEN] = putamen
        before[:, near] = shares

    def _level(
        self,
        image: np.ndarray,
        voxel_mm: int,
        parent: np.ndarray | None,
        parent_mm: int,
        views: tuple[bool, ...] = (False, True),
    ) -> np.ndarray:
        def refine(job: tuple[np.ndarray, bool]) -> np.ndarray | None:
            start, mirrored = job
            if parent is None:
                context = np.zeros(CONTEXT_SHAPE, np.float32)
            else:
                context = cut_context(parent, parent_mm, start * voxel_mm, voxel_mm)
                if not _is_promising(context, focus_only=mirrored):
                    return None
            return self._run(voxel_mm, cut_patch(image, start), context, mirrored) * _WINDOW

        sums = np.zeros((len(CLASSES), *image.shape), np.float32)
        sums[BACKGROUND] = 1e-12  # what no patch refines is background
        jobs = [(start, m) for m in views for start in _lattice(image.shape, shifted=m)]
        for batch in batches(len(jobs), PATCHES_IN_FLIGHT):
            outputs = each(refine, jobs[batch], self.n_threads)
            for (start, _), output in zip(jobs[batch], outputs, strict=True):
                if output is not None:
                    in_image, in_patch = overlap(start, image.shape)
                    sums[:, *in_image] += output[:, *in_patch]
        sums /= sums.sum(axis=0)
        return sums

    def _run(
        self, voxel_mm: int, patch: np.ndarray, context: np.ndarray, mirrored: bool
    ) -> np.ndarray:
        across = np.s_[..., :: -1 if mirrored else 1, :, :]
        inputs = {"patch": patch[None, None][across], "context": context[None][across]}
        return self.sessions[voxel_mm].run(None, inputs)[0][0][across]


def _lattice(shape: tuple[int, ...], shifted: bool) -> Iterator[np.ndarray]:
    """First voxels of overlapping patches, centred on the image."""
    axes = []
    for size in shape:
        n_patches = -(-size // STRIDE_VOXELS) + shifted
        centres = size / 2 + (np.arange(n_patches) - (n_patches - 1) / 2) * STRIDE_VOXELS
        axes.append(np.floor(centres - PATCH_VOXELS / 2).astype(int))
    return map(np.array, product(*axes))


def _is_promising(context: np.ndarray, focus_only: bool) -> bool:
    margin = (PATCH_VOXELS - STRIDE_VOXELS) // 4
    core = context[:, margin:-margin, margin:-margin, margin:-margin]
    wanted = core[FOCUS].sum(axis=0) if focus_only else 1 - core[BACKGROUND]
    return bool(wanted.max() > PROMISING_PROBABILITY)
