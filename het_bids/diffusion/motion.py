"""Head motion and eddy currents within a run."""

from dataclasses import replace

import numpy as np

from het_bids.diffusion.alignment import (
    COARSE_MM,
    FINE_MM,
    NO_DIRECTIONS,
    Pose,
    align,
    scattered_points,
    smoothed,
    values_at,
)
from het_bids.diffusion.dropout import repair_dropout
from het_bids.diffusion.matching import match_across_contrasts, shell_images, voxel_matrices
from het_bids.diffusion.prediction import leave_one_out
from het_bids.diffusion.scheme import MIN_SHELL_SIZE, Scheme
from het_bids.diffusion.series import Series
from het_bids.files.geometry import Image
from het_bids.threads import each, stacked

# A prediction with all the anisotropy would also reproduce, and so preserve, any misalignment
# that varies smoothly with direction.
ANISOTROPY_SHARE = 0.5


def estimate_motion(
    series: Series, brain: np.ndarray, mask: np.ndarray, *, repair: bool, n_threads: int = 1
) -> tuple[list[Pose], np.ndarray]:
    """Each volume's pose relative to the first b0, and a mask of the voxels that dropped out.

    With `repair`, those voxels are replaced in `series`; without it none are looked for.
    `mask` is `brain` with a margin, and the world's origin must be near their middle.
    """
    poses = [Pose()] * len(series.volumes)
    dropped = np.zeros(series.volumes.shape, bool)
    points = scattered_points(Image(mask, series.affine))
    poses = _align_shells(series, poses, points[:, ::4].copy(), COARSE_MM, n_threads)
    for _ in range(2):
        poses = _align_shells(series, poses, points, FINE_MM, n_threads)
        if repair:
            repair_dropout(series, mask, voxel_matrices(series, poses), dropped, n_threads)
    return _join_shells(series, poses, brain, n_threads), dropped


def _align_shells(
    series: Series, poses: list[Pose], points: np.ndarray, sigma_mm: float, n_threads: int
) -> list[Pose]:
    poses = list(poses)
    for shell in series.scheme.shells:
        if len(shell) > 1:
            aligned = _align_shell(series, shell, poses, points, sigma_mm, n_threads)
            for number, pose in zip(shell, aligned, strict=True):
                poses[number] = pose
    return poses


def _align_shell(
    series: Series,
    shell: np.ndarray,
    all_poses: list[Pose],
    points: np.ndarray,
    sigma_mm: float,
    n_threads: int,
) -> list[Pose]:
    """Align the volumes of a shell to their median if coarse, else to their predictions."""
    scheme, members = series.scheme[shell], range(len(shell))
    images = each(
        lambda n: smoothed(Image(series.volumes[n], series.affine), sigma_mm), shell, n_threads
    )
    is_coarse = sigma_mm == COARSE_MM
    directions = NO_DIRECTIONS if scheme.is_b0.all() else series.phase_directions

    def refined(poses: list[Pose]) -> list[Pose]:
        rotations = np.array([pose.rigid[:3, :3] for pose in poses])
        values = stacked(lambda n: values_at(images[n], poses[n], points), members, n_threads)
        # With two or three volumes, each would chase the others.
        if is_coarse or len(shell) < MIN_SHELL_SIZE:
            typical = values[0] if len(shell) < MIN_SHELL_SIZE else np.median(values, axis=0)
            predicted = np.tile(typical, (len(shell), 1))
        else:
            predicted = leave_one_out(rotated(scheme, rotations), ANISOTROPY_SHARE) @ values
        # Isotropic tissue is predicted best, so it counts most.
        variance = values.var(axis=0)
        weights = 1 / np.maximum(variance + np.median(variance), 1e-20)
        weights /= weights.max()
        return each(
            lambda n: align(
                images[n],
                poses[n],
                points,
                predicted[n, None],
                weights=weights,
                phase_directions=directions,
                max_steps=12 if is_coarse else 3,
            ),
            members,
            n_threads,
        )

    return refined(refined([all_poses[number] for number in shell]))


def rotated(scheme: Scheme, rotations: np.ndarray) -> Scheme:
    """The directions as the head, turned by `rotations` (n, 3, 3), experienced them."""
    return replace(scheme, bvecs=np.einsum("nij,ni->nj", rotations, scheme.bvecs))


def _join_shells(
    series: Series, poses: list[Pose], brain: np.ndarray, n_threads: int
) -> list[Pose]:
    """Refer every shell, so far aligned only within itself, to the first b0."""
    first, *others = shells = series.scheme.shells
    poses = list(poses)
    for shell in shells:
        shared = _shared_strain(series.scheme[shell], [poses[number] for number in shell])
        for number in shell:
            poses[number] = replace(poses[number], strain=poses[number].strain - shared)
    reference = shell_images(series, poses, first, n_threads)[0]

    def offset(shell: np.ndarray) -> np.ndarray:
        # The head moved least between the two volumes that are nearest in time.
        gaps = np.abs(shell[:, None] - first)
        ours, theirs = np.unravel_index(gaps.argmin(), gaps.shape)
        start = np.linalg.inv(poses[first[theirs]].rigid) @ poses[shell[ours]].rigid
        images = shell_images(series, poses, shell, n_threads)
        return np.linalg.inv(match_across_contrasts(images, reference, brain, start))

    offsets = each(offset, others, n_threads)
    for shell, matrix in zip(others, offsets, strict=True):
        for number in shell:
            poses[number] = poses[number].after(matrix)
    to_first = np.linalg.inv(poses[first[0]].rigid)
    return [pose.after(to_first) for pose in poses]


def _shared_strain(shell: Scheme, poses: list[Pose]) -> np.ndarray:
    """The strain that a shell's poses would have at zero gradient, where there can be none."""
    design = np.column_stack([np.ones(len(poses)), shell.bvecs])
    strains = np.array([pose.strain.ravel() for pose in poses])
    ridge = np.diag([0, 0.1, 0.1, 0.1])
    return np.linalg.solve(design.T @ design + ridge, design.T @ strains)[0].reshape(3, 3)
