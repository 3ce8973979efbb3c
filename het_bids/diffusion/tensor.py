"""Non-linear least-squares fits of the diffusion tensor, alone or beside free water.

Thousands of voxels take each Levenberg-Marquardt step together, so the work is matrix products.
"""

from dataclasses import dataclass

import numpy as np
from dipy.reconst import dti

from het_bids.diffusion.scheme import Scheme
from het_bids.threads import batches, each

FREE_WATER_MM2_PER_S = 3e-3
# Fitting in um2/ms makes every parameter of order 1, which float32 needs.
UNIT_MM2_PER_S = 1e-3
VOXELS_PER_BATCH = 2048
MAX_STEPS = 30
CONVERGED = 5e-4
MIN_RELATIVE_SIGNAL = 1e-3
MAX_NOISE_GAIN = 10


@dataclass(frozen=True)
class TensorFit:
    """Per voxel: `tensors` (n, 3, 3) in mm2/s and world axes, FA, and MD. NaN where not fitted."""

    tensors: np.ndarray
    fa: np.ndarray
    md: np.ndarray


def fit_tensor(signals: np.ndarray, scheme: Scheme, n_threads: int = 1) -> TensorFit:
    """Fit `signals` (volume, voxel), in which NaN marks a measurement to leave out."""
    design = _design(scheme)

    def fit(batch: slice) -> tuple[np.ndarray, ...]:
        fittable, observed, used = _prepared(signals[:, batch], scheme, design)
        parameters = _minimise(observed, used, design, _log_linear(observed, used, design))
        tensors = np.full((len(fittable), 3, 3), np.nan)
        tensors[fittable] = dti.from_lower_triangular(parameters[:, :6]) * UNIT_MM2_PER_S
        eigenvalues = np.maximum(np.linalg.eigvalsh(tensors[fittable]), 1e-9)
        fa, md = np.full((2, len(fittable)), np.nan, np.float32)
        fa[fittable] = dti.fractional_anisotropy(eigenvalues)
        md[fittable] = dti.mean_diffusivity(eigenvalues)
        return tensors, fa, md

    fits = each(fit, batches(signals.shape[1], VOXELS_PER_BATCH), n_threads)
    return TensorFit(*map(np.concatenate, zip(*fits, strict=True)))


def fit_free_water(signals: np.ndarray, scheme: Scheme, n_threads: int = 1) -> np.ndarray:
    """The share of each voxel's b0 signal that decays as free water, beside one tissue tensor."""
    design = _design(scheme)
    water = np.exp(-scheme.bvals * FREE_WATER_MM2_PER_S).astype(np.float32)

    def fit(batch: slice) -> np.ndarray:
        fittable, observed, used = _prepared(signals[:, batch], scheme, design)
        tissue = _log_linear(np.maximum(observed - 0.1 * water, 0), used, design)
        start = np.column_stack([tissue, np.full(len(tissue), 0.1, np.float32)])
        parameters = _minimise(observed, used, design, start, water)
        free = np.maximum(parameters[:, 7], 0)
        share = np.full(len(fittable), np.nan, np.float32)
        share[fittable] = free / (free + np.exp(-np.clip(parameters[:, 6], -20, 20)))
        return share

    return np.concatenate(each(fit, batches(signals.shape[1], VOXELS_PER_BATCH), n_threads))


def _design(scheme: Scheme) -> np.ndarray:
    """log(signal) = design @ (six tensor elements, -log(b0 signal))."""
    return (dti.design_matrix(scheme.table) * ([UNIT_MM2_PER_S] * 6 + [1])).astype(np.float32)


def _prepared(
    signals: np.ndarray, scheme: Scheme, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which voxels can be fitted; their signals (voxel, volume) over b0; and 1 for those to use."""
    used = np.isfinite(signals.T)
    observed = np.fmax(signals.T, 0, order="C")
    b0 = observed[:, scheme.is_b0].max(axis=1)
    fittable = b0 > 0
    if (gapped := fittable & ~used.all(axis=1)).any():
        # Voxels share few patterns of gaps. The design that is left must determine the tensor.
        keys = np.packbits(used[gapped], axis=1)
        keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, examples, pattern = np.unique(keys, return_index=True, return_inverse=True)
        left = np.linalg.eigvalsh(_normal_matrices(used[gapped][examples], design))[:, 0]
        whole = np.linalg.eigvalsh(design.T @ design)[0]
        fittable[gapped] = (left * MAX_NOISE_GAIN**2 > whole)[pattern]
    return fittable, observed[fittable] / b0[fittable, None], used[fittable].astype(np.float32)


def _normal_matrices(weights: np.ndarray, design: np.ndarray) -> np.ndarray:
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    return (weights @ products).reshape(-1, 7, 7)


def _solve(normal: np.ndarray, right: np.ndarray, damping: np.ndarray | float) -> np.ndarray:
    normal = normal.astype(float)
    diagonal = np.einsum("nii->ni", normal)
    diagonal += np.reshape(damping, (-1, 1)) * diagonal + 1e-9
    return np.linalg.solve(normal, right[..., None])[..., 0].astype(np.float32)


def _log_linear(observed: np.ndarray, used: np.ndarray, design: np.ndarray) -> np.ndarray:
    floored = np.maximum(observed, MIN_RELATIVE_SIGNAL)
    weights = used * floored**2
    return _solve(_normal_matrices(weights, design), (weights * np.log(floored)) @ design, 1e-6)


def _minimise(
    observed: np.ndarray,
    used: np.ndarray,
    design: np.ndarray,
    start: np.ndarray,
    water: np.ndarray | None = None,
) -> np.ndarray:
    """Least squares for exp(design @ p[:7]), plus p[7] * `water` if that is given."""

    def evaluate(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tissue = np.exp(np.clip(parameters[:, :7] @ design.T, -30, 10)) * used
        misfit = observed - tissue
        if water is not None:
            misfit -= parameters[:, 7:] * water * used
        return tissue, misfit, np.einsum("nv,nv->n", misfit, misfit)

    solution, active = start.copy(), np.arange(len(start))
    damping = np.full(len(start), 1e-5)
    tissue, misfit, cost = evaluate(start)
    for _ in range(MAX_STEPS):
        normal, right = _normal_matrices(tissue**2, design), (tissue * misfit) @ design
        if water is not None:
            mixed = (tissue @ (water[:, None] * design))[:, None]
            corner = (used @ water**2)[:, None, None]
            normal = np.block([[normal, mixed.transpose(0, 2, 1)], [mixed, corner]])
            right = np.column_stack([right, misfit @ water])
        step = _solve(normal, right, damping)
        moving = np.abs(step).max(axis=1, initial=0) > CONVERGED
        solution[active[~moving]] += step[~moving]
        if not moving.any():
            break
        active, step, damping, observed, used, tissue, misfit, cost = (
            part[moving] for part in (active, step, damping, observed, used, tissue, misfit, cost)
        )
        new_tissue, new_misfit, new_cost = evaluate(solution[active] + step)
        worse = ~(new_cost <= cost)
        solution[active[~worse]] += step[~worse]
        new_tissue[worse], new_misfit[worse] = tissue[worse], misfit[worse]
        tissue, misfit, cost = new_tissue, new_misfit, np.fmin(cost, new_cost)
        damping = np.where(worse, np.maximum(10 * damping, 1e-2), np.maximum(damping / 10, 1e-5))
    return solution
