"""Tells when a visit is unlike anything in training."""

import math
from dataclasses import dataclass

import numpy as np

from het_bids.score.cohort import Cohort
from het_bids.score.patients import Patients

FAR_PATTERN = "pattern far from both diseases"
# The range is rounded outwards, so that it is nobody's age.
AGE_STEP_YEARS = 5
DISTANCE_PERCENTILE, DISTANCE_MARGIN = 95, 1.25


@dataclass(frozen=True)
class Patterns:
    """Mean and SD of the z-scores, as (PD and MSA, regions)."""

    means: np.ndarray
    sds: np.ndarray

    def distance(self, z: np.ndarray) -> np.ndarray:
        """Root mean square, in SDs over the measured regions, to the nearer disease."""
        squares = np.ma.masked_invalid((z[:, None] - self.means) / self.sds) ** 2
        return np.sqrt(squares.mean(axis=2).min(axis=1).filled(0))


@dataclass(frozen=True)
class Familiar:
    """What training saw. `sites` are those with controls of their own."""

    age_range: tuple[float, float] | None
    scanners: list[str]
    sites: list[str]
    patterns: Patterns
    max_distance: float

    def flags(self, cohort: Cohort, z: np.ndarray) -> list[str]:
        """Per visit, its flags joined by semicolons, or an empty string."""
        raised = {FAR_PATTERN: self.patterns.distance(z) > self.max_distance}
        if self.age_range:
            low, high = self.age_range
            raised[f"age outside {low:g}-{high:g}"] = (cohort.age < low) | (cohort.age > high)
            raised["age missing"] = np.isnan(cohort.age)
        raised["scanner not seen in training"] = ~np.isin(cohort.scanner, ["", *self.scanners])
        # Where sites were told apart, a visit that names none misses its adjustment too.
        known_sites = self.sites if len(self.sites) > 1 else ["", *self.sites]
        raised["site without controls"] = ~np.isin(cohort.site, known_sites)
        names = np.array(list(raised))
        return ["; ".join(names[row]) for row in np.column_stack(list(raised.values()))]


def fit_familiar(
    training: Cohort, patients: Patients, sites: list[str], rng: np.random.Generator
) -> Familiar:
    """`patients` holds the inputs of the visits of `training`."""
    ages, age_range = training.age[np.isfinite(training.age)] / AGE_STEP_YEARS, None
    if len(ages):
        age_range = AGE_STEP_YEARS * math.floor(ages.min()), AGE_STEP_YEARS * math.ceil(ages.max())
    held_out = [
        _fit_patterns(patients.rows(~held)).distance(patients.inputs[held, :-1])
        for held in patients.folds(rng, n_folds=10)
    ]
    limit = DISTANCE_MARGIN * np.percentile(np.concatenate(held_out), DISTANCE_PERCENTILE)
    scanners = sorted(set(training.scanner.tolist()) - {""})
    return Familiar(age_range, scanners, sites, _fit_patterns(patients), float(limit))


def _fit_patterns(patients: Patients) -> Patterns:
    z = patients.filled(patients.input_means()).inputs[:, :-1]
    groups = z[~patients.is_msa], z[patients.is_msa]
    # No disease varies less than controls do; a smaller SD is luck.
    return Patterns(
        means=np.array([group.mean(axis=0) for group in groups]),
        sds=np.array([np.maximum(group.std(axis=0), 1) for group in groups]),
    )
