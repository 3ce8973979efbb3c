"""Marchenko-Pastur PCA (Veraart et al. 2016) on patches that overlap, at a stride.

The usual form decomposes one patch per voxel and keeps its centre. Keeping every voxel of each
patch needs about a hundredth of the decompositions.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from het_bids.files.separable import along_axes, gaussian_weights
from het_bids.threads import batches, each, stream

MIN_VOLUMES = 7
MIN_PATCH_VOXELS = 20
PATCHES_PER_BATCH = 16
DETAIL_SD_VOXELS = 0.5


def denoise(volumes: np.ndarray, mask: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """Denoise `volumes` (n, x, y, z) in place within `mask`, and return the noise SD (x, y, z).

    The SD is 0 where there is no estimate.
    """
    slices = range(len(mask))
    # Scanners blank the background, which would pass for an absence of noise.
    mask = mask & np.array(each(lambda x: volumes[:, x].any(axis=0), slices, n_threads))
    signals = np.empty((mask.sum(), len(volumes)), np.float32)
    by_slice = np.split(signals, np.cumsum(mask.sum(axis=(1, 2))))
    each(lambda x: np.copyto(by_slice[x], volumes[:, x, mask[x]].T), slices, n_threads)
    patches = _patches(mask, width=5 if len(volumes) <= 50 else 7)
    total = np.zeros_like(signals)
    weight, variance = np.zeros((2, len(signals)), np.float32)
    parts = [patches[batch] for batch in batches(len(patches), PATCHES_PER_BATCH)]
    results = stream(lambda part: _denoise_patches(signals[part], part >= 0), parts, n_threads)
    for part, result in zip(parts, results, strict=True):
        for rows, cleaned, patch_variance, patch_weight in zip(part, *result, strict=True):
            inside = rows[rows >= 0]
            total[inside] += cleaned[rows >= 0]
            variance[inside] += patch_weight * patch_variance
            weight[inside] += patch_weight
    np.divide(total, weight[:, None], out=signals, where=weight[:, None] > 0)

    def put_back(x: int) -> None:
        volumes[:, x, mask[x]] = by_slice[x].T

    each(put_back, slices, n_threads)
    noise_sd = np.zeros(mask.shape, np.float32)
    noise_sd[mask] = np.sqrt(np.divide(variance, weight, out=variance, where=weight > 0))
    return noise_sd


def restore_detail(denoised: np.ndarray, noisy: Sequence[np.ndarray], n_threads: int = 1) -> None:
    """Give back to `denoised` (n, x, y, z), in place, the local mean of what it lost.

    A tract that fills few voxels of a patch is too weak a component to be kept, and so loses its
    anisotropy. Unlike noise, that loss is alike in neighbouring voxels.
    """
    means = [gaussian_weights(np.arange(n), n, DETAIL_SD_VOXELS) for n in denoised.shape[1:]]

    def restore(number: int) -> None:
        lost = noisy[number] - denoised[number]
        denoised[number] += along_axes(lost, means) * (lost != 0)

    each(restore, range(len(noisy)), n_threads)


def _patches(mask: np.ndarray, width: int) -> np.ndarray:
    """Per patch, each voxel's number among those of the mask, or -1 outside it."""
    numbers = np.full(mask.shape, -1, np.int32)
    numbers[mask] = np.arange(mask.sum())
    shape = [min(width, size) for size in mask.shape]
    windows = np.lib.stride_tricks.sliding_window_view(numbers, shape)
    starts = (sorted({*range(0, size, width - 2), size - 1}) for size in windows.shape[:3])
    patches = windows[tuple(np.transpose(list(product(*starts))))].reshape(-1, np.prod(shape))
    return patches[(patches >= 0).sum(axis=1) >= MIN_PATCH_VOXELS]


def _denoise_patches(
    patches: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted clean patches (patch, voxel, volume), their noise variances, and the weights."""
    counts = inside.sum(axis=1)
    means = (inside / counts[:, None]).astype(np.float32)[:, None] @ patches
    patches -= means
    patches[~inside] = 0
    energies, components = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
    ranks, variances = _split_spectrum(energies[:, ::-1].astype(float), counts - 1)
    kept = components[:, :, ::-1][:, :, : ranks.max()]
    kept = kept * (np.arange(ranks.max()) < ranks[:, None])[:, None]
    weights = (1 / (1 + ranks)).astype(np.float32)
    cleaned = patches @ kept @ kept.transpose(0, 2, 1)
    cleaned += means
    cleaned *= weights[:, None, None]
    return cleaned, variances, weights


def _split_spectrum(energies: np.ndarray, n_samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fewest components that leave eigenvalues no more spread than those of noise.

    `energies` (patch, component) fall along each row. What is left after `rank` components is a
    noise matrix smaller by `rank` both ways (Cordero-Grande et al. 2019).
    """
    n_volumes = energies.shape[1]
    patch, rank = np.arange(len(energies)), np.arange(n_volumes)
    n_nonzero = np.minimum(n_samples, n_volumes)
    energies = np.maximum(energies, 0) * (rank < n_nonzero[:, None])
    n_values = np.maximum((n_volumes - rank) * (n_samples[:, None] - rank), 1)
    from_mean = np.cumsum(energies[:, ::-1], axis=1)[:, ::-1] / n_values
    from_spread = (energies - energies[patch, n_nonzero - 1, None]) / (4 * np.sqrt(n_values))
    ranks = np.argmax(from_spread <= from_mean, axis=1)
    return ranks, from_mean[patch, ranks]
