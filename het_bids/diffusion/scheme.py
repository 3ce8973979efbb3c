"""The diffusion weighting of each volume, with directions in world (RAS) coordinates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from dipy.core.gradients import GradientTable, gradient_table
from scipy.linalg import polar

from het_bids.errors import InputError

UNIT_LENGTH_TOLERANCE = 0.05
SHELL_GAP = 100
MIN_SHELL_SIZE = 6
MAX_CONDITION = 100
# Free water is told from tissue by how the decay of the signal slows between two b-values.
FREE_WATER_MIN_B, FREE_WATER_MIN_B_RATIO = 200, 1.4


@dataclass(frozen=True)
class Scheme:
    """`bvals` (n,) in s/mm2, exactly 0 for a b0; `bvecs` (n, 3) of length 1, or 0 for a b0."""

    bvals: np.ndarray
    bvecs: np.ndarray

    def __getitem__(self, volumes: np.ndarray) -> Self:
        return type(self)(self.bvals[volumes], self.bvecs[volumes])

    @classmethod
    def joined(cls, schemes: list[Self]) -> Self:
        return cls(
            np.concatenate([scheme.bvals for scheme in schemes]),
            np.concatenate([scheme.bvecs for scheme in schemes]),
        )

    @property
    def is_b0(self) -> np.ndarray:
        return self.bvals == 0

    @property
    def table(self) -> GradientTable:
        return gradient_table(self.bvals, bvecs=self.bvecs, b0_threshold=0)

    @property
    def shells(self) -> list[np.ndarray]:
        """Volumes of like contrast, by rising b. Sparse b-values are gathered with the next."""
        weighted = np.flatnonzero(~self.is_b0)
        by_b = weighted[np.argsort(self.bvals[weighted], kind="stable")]
        cuts = [0]
        for cut in np.flatnonzero(np.diff(self.bvals[by_b]) >= SHELL_GAP) + 1:
            if min(cut - cuts[-1], len(by_b) - cut) >= MIN_SHELL_SIZE:
                cuts.append(cut)
        groups = [np.flatnonzero(self.is_b0), *np.split(by_b, cuts[1:])]
        return [np.sort(group) for group in groups if len(group)]

    @property
    def is_multi_shell(self) -> bool:
        bvals = np.sort(self.bvals[self.bvals >= FREE_WATER_MIN_B])
        # A stray volume or two is no second shell.
        return len(bvals) >= 12 and bool(bvals[-3] >= FREE_WATER_MIN_B_RATIO * bvals[2])

    def why_no_tensor(self) -> str | None:
        """The cause and the remedy, if a tensor cannot be fitted to these volumes."""
        if not self.is_b0.any():
            return "no b0 volume. Add the b0 volumes, or raise --b0-threshold above their b-value"
        bvecs = self.bvecs[~self.is_b0]
        if not len(bvecs):
            return "only b0 volumes. Add the diffusion-weighted run; b-values must be in s/mm2"
        spread = np.linalg.svd(np.einsum("ni,nj->nij", bvecs, bvecs).reshape(-1, 9))[1]
        if len(spread) < 6 or spread[5] < spread[0] / MAX_CONDITION:
            return "fewer than the 6 independent directions that a tensor needs. Give a DTI scan"
        return None


def world_axes(affine: np.ndarray, *, fsl_convention: bool) -> np.ndarray:
    """The world direction, as a column, of each component of a bvec.

    BIDS follows FSL, which reverses the first voxel axis when the axes are right-handed.
    """
    axes = polar(affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0))[0]
    if fsl_convention and np.linalg.det(axes) > 0:
        axes[:, 0] *= -1
    return axes


def checked_scheme(
    bvals: np.ndarray, bvecs: np.ndarray, b0_threshold: float, bvec_path: Path
) -> tuple[Scheme, np.ndarray]:
    """The scheme of the measured volumes, and their indices.

    A weighted volume without a direction is a trace image, which the scanner computed.
    """
    lengths = np.linalg.norm(bvecs, axis=1)
    weighted = bvals > b0_threshold
    is_trace = weighted & (lengths < UNIT_LENGTH_TOLERANCE)
    if is_trace.all():
        raise InputError(f"{bvec_path} has no directions: these are trace images. Give a DTI scan.")
    directed = weighted & ~is_trace
    if len(odd := np.flatnonzero(directed & ~(np.abs(lengths - 1) <= UNIT_LENGTH_TOLERANCE))):
        listed = ", ".join(map(str, odd[:8])) + (", ..." if len(odd) > 8 else "")
        raise InputError(
            f"{bvec_path}: the vectors of volumes {listed} (counting from 0) are not of length 1. "
            "If length encodes the weighting, multiply each b-value by the squared length and "
            "normalise the vectors."
        )
    unit = np.divide(bvecs, lengths[:, None], out=np.zeros_like(bvecs), where=directed[:, None])
    measured = np.flatnonzero(~is_trace)
    return Scheme(np.where(weighted, bvals, 0.0), unit)[measured], measured
