"""Gauss-Newton alignment of one volume to target values at scattered points."""

from dataclasses import dataclass, field
from typing import Self

import numba
import numpy as np
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from het_bids.files.geometry import Image
from het_bids.registration.sampling import (
    blurred,
    linear,
    linear_with_slopes,
    transformed,
    voxel_points,
    within,
)

COARSE_MM, FINE_MM = 4.0, 1.5
HEAD_RADIUS_MM = 60.0
MAX_STEP_MM = 4.0
CONVERGED_MM = 0.03
N_POINTS = 16_000
NO_DIRECTIONS = np.empty((0, 3))
_TURNS = np.array([np.cross(axis, np.eye(3)).T for axis in np.eye(3)])


@dataclass(frozen=True)
class Pose:
    """Where a volume shows each point of the reference: the head moves, then eddy currents strain.

    Both act about the world's origin, which callers put in the middle of the brain.
    """

    rigid: np.ndarray = field(default_factory=lambda: np.eye(4))
    strain: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))

    @property
    def matrix(self) -> np.ndarray:
        return from_matvec(np.eye(3) + self.strain) @ self.rigid

    def after(self, rigid: np.ndarray) -> Self:
        """The same pose for another reference, whose points `rigid` takes to the present one's."""
        return type(self)(self.rigid @ rigid, self.strain)


def scattered_points(mask: Image, count: int = N_POINTS) -> np.ndarray:
    """World points (3, n) in a mask, off the voxel centres so that no shift is favoured."""
    rng = np.random.default_rng(0)
    voxels = voxel_points(mask.data)
    chosen = voxels[:, np.sort(rng.permutation(voxels.shape[1])[:count])]
    return transformed(chosen + rng.random(chosen.shape, np.float32) - 0.5, mask.affine)


def smoothed(image: Image, sigma_mm: float) -> Image:
    return blurred(image, np.maximum(sigma_mm, 0.6 * image.grid.voxel_sizes_mm))


def values_at(image: Image, pose: Pose, points: np.ndarray) -> np.ndarray:
    return linear(image.data, transformed(points, np.linalg.inv(image.affine) @ pose.matrix))


def align(
    moving: Image,
    pose: Pose,
    points: np.ndarray,
    targets: np.ndarray,
    *,
    weights: np.ndarray | float = 1.0,
    phase_directions: np.ndarray = NO_DIRECTIONS,
    max_steps: int = 20,
) -> Pose:
    """Refine `pose` until `moving` at `points` is nearest to a combination of `targets` (k, n).

    Strain displaces along `phase_directions` alone. Gross misfits count little (Cauchy's loss).
    """
    to_voxels = np.linalg.inv(moving.affine)
    generators = _generators(phase_directions)
    for _ in range(max_steps):
        voxels = transformed(points, to_voxels @ pose.matrix)
        values, slopes = linear_with_slopes(moving.data, voxels)
        trust = within(voxels, moving.grid.shape, margin=0) * np.float32(weights)
        products = _normal_equations(values, slopes, points, targets, trust)
        if not products.any():
            break
        step = _step(products, (to_voxels @ generators @ pose.matrix)[:, :3].reshape(-1, 12))
        turn = Rotation.from_rotvec(step[3:6] / HEAD_RADIUS_MM).as_matrix()
        strain = np.tensordot(step[6:], generators[6:, :3, :3], 1)
        pose = Pose(from_matvec(turn, step[:3]) @ pose.rigid, pose.strain + strain)
        if np.abs(step).max() < CONVERGED_MM:
            break
    return pose


def _generators(phase_directions: np.ndarray) -> np.ndarray:
    """Shifts, turns and strains (n, 4, 4), each of which moves the head's surface about 1 mm."""
    generators = np.zeros((6 + 3 * len(phase_directions), 4, 4))
    generators[:3, :3, 3] = np.eye(3)
    strains = np.einsum("di,aj->daij", phase_directions, np.eye(3)).reshape(-1, 3, 3)
    generators[3:, :3, :3] = np.concatenate([_TURNS, strains]) / HEAD_RADIUS_MM
    return generators


@numba.njit(nogil=True, cache=True, fastmath=True)
def _normal_equations(
    values: np.ndarray,
    slopes: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    trust: np.ndarray,
) -> np.ndarray:
    """Products of [12 matrix entries, gains, misfit], or zeros if there is nothing to improve.

    One kernel, because NumPy's many short calls would make threads queue for the interpreter.
    """
    n_points, n_rows = len(values), 13 + len(targets)
    rows = np.empty((n_rows, n_points), np.float32)
    for n in range(n_points):
        rows[-1, n] = values[n]
        for k in range(len(targets)):
            rows[12 + k, n] = targets[k, n]
    # Gram-Schmidt leaves in the last row what no combination of the targets explains.
    for k in range(12, n_rows - 1):
        trusted = rows[k] * trust
        energy = max(trusted @ rows[k], np.float32(1e-30))
        for later in range(k + 1, n_rows):
            gain = trusted @ rows[later] / energy
            for n in range(n_points):
                rows[later, n] -= gain * rows[k, n]
    squares = trust * rows[-1] * rows[-1]
    sample = squares[::7][trust[::7] > 0]
    typical = np.float32(np.median(sample) if len(sample) else 0)
    if typical == 0:
        return np.zeros((n_rows, n_rows), np.float32)
    scale = np.sqrt(trust / (typical + squares / np.float32(20)))
    for axis in range(3):
        for n in range(n_points):
            rows[4 * axis + 3, n] = slopes[axis, n] * scale[n]
        for entry in range(3):
            for n in range(n_points):
                rows[4 * axis + entry, n] = rows[4 * axis + 3, n] * points[entry, n]
    for k in range(12, n_rows):
        for n in range(n_points):
            rows[k, n] *= scale[n]
    return rows @ rows.T


def _step(products: np.ndarray, to_matrix: np.ndarray) -> np.ndarray:
    """Solve the normal equations of [12 matrix entries, gains, misfit] for the pose's step."""
    products = products.astype(float)
    gains = products[12:-1]
    products -= gains.T @ np.linalg.lstsq(gains[:, 12:-1], gains, rcond=1e-7)[0]
    curvature = to_matrix @ products[:12, :12] @ to_matrix.T
    # Two shears can mimic a turn, and the head's turn is the likelier.
    damping = np.where(np.arange(len(curvature)) < 6, 1e-5, 1e-2) * curvature.diagonal().mean()
    step = -np.linalg.lstsq(curvature + np.diag(damping), to_matrix @ products[:12, -1])[0]
    return step * MAX_STEP_MM / max(np.abs(step).max(), MAX_STEP_MM)
