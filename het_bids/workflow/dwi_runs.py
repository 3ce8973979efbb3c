"""Reads a visit's diffusion runs, and decides which of them may be merged."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.scheme import Scheme, checked_scheme, world_axes
from het_bids.diffusion.series import Series, as_series, phase_encoding
from het_bids.errors import InputError
from het_bids.files.geometry import Grid
from het_bids.files.gradients import read_bvals, read_bvecs
from het_bids.files.images import read_series, read_volume

log = logging.getLogger(__name__)

ECHO_TIME_TOLERANCE_S = 0.002
READOUT_TOLERANCE = 0.1


@dataclass(frozen=True)
class Run:
    """`stored` is the grid of the file."""

    files: DwiFiles
    stored: Grid
    series: Series


def read_run(files: DwiFiles, b0_threshold: float, preprocessed: bool, n_threads: int) -> Run:
    bvals = read_bvals(files.bval)
    image = read_volume(files.image) if len(bvals) == 1 else read_series(files.image)
    image = image.with_data(image.data.reshape(*image.grid.shape, -1))
    if len(bvals) != (n_volumes := image.data.shape[3]):
        raise InputError(
            f"{files.bval} has {len(bvals)} b-values, but {files.image.name} has {n_volumes} "
            "volumes. Give the file that was converted with this image."
        )
    bvecs = read_bvecs(files.bvec, n_volumes)
    # QSIPrep writes its vectors along the voxel axes, whatever their handedness.
    axes = world_axes(image.affine, fsl_convention=not preprocessed)
    scheme, measured = checked_scheme(bvals, bvecs @ axes.T, b0_threshold, files.bvec)
    if len(measured) < n_volumes:
        log.warning("%s: left out %d trace image(s).", files.image.name, n_volumes - len(measured))
    series = as_series(image, scheme, measured, files.metadata, files.direction, n_threads)
    return Run(files, image.grid, series)


def fittable_groups(runs: Sequence[Run]) -> tuple[list[list[Run]], list[Run]]:
    """Groups of runs with like distortion and contrast, and the runs of groups too small to fit.

    A reversed run of b0 volumes alone is the usual case of the latter.
    """
    groups: list[list[Run]] = []
    for run in runs:
        home = next((group for group in groups if all(_alike(run, one) for one in group)), None)
        if home is None:
            groups.append(home := [])
        home.append(run)
    usable, unused, faults = [], [], []
    for group in groups:
        if fault := Scheme.joined([run.series.scheme for run in group]).why_no_tensor():
            unused += group
            faults.append(f"{group[0].files.image} has {fault}.")
        else:
            # The first run gives the reference, which must be a b0.
            usable.append(sorted(group, key=lambda run: not run.series.scheme.is_b0.any()))
    if not usable:
        raise InputError(faults[0])
    for fault in faults:
        log.warning("Not used, since no other run shares its encoding: %s", fault)
    return usable, unused


def _alike(one: Run, other: Run) -> bool:
    labels = {run.files.direction for run in (one, other)}
    encodings = [phase_encoding(run.files.metadata, run.stored) for run in (one, other)]
    if encodings[0] is not None and encodings[1] is not None:
        if encodings[0] @ encodings[1] < 0.9:
            return False
    elif len(labels) > 1 or one.series.phase_axes != other.series.phase_axes:
        return False
    return _agree(one, other, "EchoTime", atol=ECHO_TIME_TOLERANCE_S) and _agree(
        one, other, "TotalReadoutTime", rtol=READOUT_TOLERANCE
    )


def _agree(one: Run, other: Run, key: str, atol: float = 0, rtol: float = 0) -> bool:
    first, second = one.files.metadata.get(key), other.files.metadata.get(key)
    if isinstance(first, float | int) and isinstance(second, float | int):
        return bool(np.isclose(first, second, rtol, atol))
    return True
