"""Reading the b-values and gradient vectors of one diffusion run."""

import warnings
from pathlib import Path

import numpy as np

from het_bids.errors import ExitCode, InputError


def read_bvals(path: Path) -> np.ndarray:
    """In s/mm2, from a row or a column."""
    bvals = _read_numbers(path).ravel()
    if not np.all(np.isfinite(bvals) & (bvals >= 0)):
        raise InputError(f"{path} has negative or missing b-values. Convert the scan again.")
    return bvals


def read_bvecs(path: Path, n_volumes: int) -> np.ndarray:
    """(n_volumes, 3) as written, from three rows or three columns. NaN, as some b0 have, is 0."""
    bvecs = _read_numbers(path)
    if bvecs.shape == (3, n_volumes):
        bvecs = bvecs.T
    if bvecs.shape != (n_volumes, 3):
        raise InputError(
            f"{path} has {bvecs.shape[0]} rows of {bvecs.shape[1]} numbers, but its image needs "
            f"3 rows of {n_volumes}. Give the file that was converted with this image."
        )
    return np.where(np.isnan(bvecs), 0.0, bvecs)


def _read_numbers(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="error"):  # NumPy only warns of an empty file
            return np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except FileNotFoundError as error:
        raise InputError(
            f"{path} does not exist. Put it beside its image.", ExitCode.MISSING_INPUT
        ) from error
    except (ValueError, UserWarning) as error:
        raise InputError(
            f"{path} is not rows of equally many numbers with spaces between them. "
            "Correct it, or convert the scan again."
        ) from error
