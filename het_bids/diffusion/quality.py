"""Numbers that describe a scan's quality, and the limits beyond which it is flagged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from het_bids.diffusion.chain import CleanRun, Scan, Step
from het_bids.diffusion.parcellation import Placement
from het_bids.registration.sampling import transformed, voxel_points

# Each is (lowest, highest, reason).
LIMITS = {
    "MeanMotionMm": (0, 2, "the head moved {:.1f} mm between volumes on average (limit 2)"),
    "SignalToNoise": (5, np.inf, "the b0 signal-to-noise ratio is {:.1f} (limit 5)"),
    "DropoutFraction": (0, 0.1, "{:.0%} of measurements lost signal (limit 10%)"),
    "BrainCoverage": (0.6, 1, "only {:.0%} of the brain is in the field of view (limit 60%)"),
    "RegistrationCorrelation": (0.5, 1, "the labels fit the scan poorly (r = {:.2f}, limit 0.5)"),
    "MedianDiffusivity": (350, 1500, "median MD is {:.0f}e-6 mm2/s: check the b-values"),
}


def measure_quality(scans: Sequence[Scan], placements: Sequence[Placement]) -> dict[str, Any]:
    """JSON-ready measures over all of a visit's runs. What could not be measured is left out."""
    runs = [run for scan in scans for run in scan.runs]
    from_first, from_previous = (np.concatenate(mm) for mm in zip(*map(_motion, runs), strict=True))
    dropped_shares = [
        np.count_nonzero(volume & run.brain) / np.count_nonzero(run.brain)
        for run in runs
        for volume in run.dropped
    ]
    first = scans[0]
    measures = {
        "SignalToNoise": np.fmin.reduce([run.snr for run in runs]),
        "BrainCoverage": max(placement.coverage for placement in placements),
        "RegistrationCorrelation": np.nan_to_num([one.similarity for one in placements]).min(),
        "MedianDiffusivity": 1e6
        * np.nanmedian(first.fit.md[first.runs[0].brain[first.runs[0].mask]]),
    }
    if all(Step.MOTION in run.steps for run in runs):
        measures |= {
            "MeanMotionMm": from_previous.mean(),
            "MaxMotionMm": from_first.max(),
            "DropoutFraction": np.mean(dropped_shares),
            "MotionPerVolumeMm": from_first,
        }
    return {
        name: np.round(np.asarray(value, float), 4).tolist()
        for name, value in measures.items()
        if np.isfinite(value).all()
    }


def quality_flags(quality: dict[str, Any]) -> list[str]:
    return [
        reason.format(quality[name])
        for name, (lowest, highest, reason) in LIMITS.items()
        if name in quality and not lowest <= quality[name] <= highest
    ]


def _motion(run: CleanRun) -> tuple[np.ndarray, np.ndarray]:
    """The brain's mean rigid displacement in each volume from the first b0, and from the last."""
    points = transformed(voxel_points(run.brain)[:, ::97], run.series.affine)
    moved = np.array([transformed(points, pose.rigid) for pose in run.poses])
    from_first, from_previous = moved - points, np.diff(moved, axis=0)
    return np.linalg.norm(from_first, axis=1).mean(1), np.linalg.norm(from_previous, axis=1).mean(1)
