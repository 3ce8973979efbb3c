"""The rows that classifiers learn from, and their folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from het_bids.score.cohort import MSA_GROUPS, PATIENT_GROUPS, Cohort, is_first

N_FOLDS = 3
# Age enters in decades from 60, so that it spans about as much as a z-score.
AGE_CENTRE_YEARS, AGE_UNIT_YEARS = 60, 10
# In people: just enough shrinkage for a site of one or two patients.
LEVELLING_PENALTY = 0.5


def classifier_inputs(z: np.ndarray, cohort: Cohort) -> np.ndarray:
    """Visits by regions, and then age."""
    return np.column_stack([z, (cohort.age - AGE_CENTRE_YEARS) / AGE_UNIT_YEARS])


@dataclass(frozen=True)
class Patients:
    """MSA and PD visits, each person's in order of time. `person` holds whole numbers."""

    inputs: np.ndarray
    group: np.ndarray
    person: np.ndarray
    site: np.ndarray

    @property
    def is_msa(self) -> np.ndarray:
        return np.isin(self.group, MSA_GROUPS)

    @property
    def weight(self) -> np.ndarray:
        """Per visit, so that each person weighs 1."""
        return 1 / np.bincount(self.person)[self.person]

    @property
    def msa_share(self) -> float:
        return float(np.average(self.is_msa, weights=self.weight))

    def rows(self, keep: np.ndarray) -> Self:
        return type(self)(self.inputs[keep], self.group[keep], self.person[keep], self.site[keep])

    def baseline(self) -> Self:
        return self.rows(is_first(self.person))

    def input_means(self) -> np.ndarray:
        """What stands in for a missing input: it favours neither disease."""
        weights = np.isfinite(self.inputs) * self.weight[:, None]
        totals = (np.nan_to_num(self.inputs) * weights).sum(axis=0)
        return totals / np.maximum(weights.sum(axis=0), 1e-12)

    def filled(self, fill: np.ndarray) -> Self:
        return replace(self, inputs=fill_missing(self.inputs, fill))

    def levelled(self) -> Self:
        """Without the trend with age and the offsets by site that remain within each disease.

        A few controls leave part of both in the z-scores. Where the diseases differ in age or in
        their mix of sites, a classifier would learn that part as if it were disease.
        """
        z, age = self.inputs[:, :-1], self.inputs[:, -1]
        confounds = np.column_stack([age, self.site[:, None] == np.unique(self.site)])
        confounds -= np.average(confounds, axis=0, weights=self.weight)
        design = np.column_stack([self.is_msa, ~self.is_msa, confounds])
        weighted = design.T * self.weight
        penalty = np.diag([0, 0, *[LEVELLING_PENALTY] * confounds.shape[1]])
        effects = np.linalg.solve(weighted @ design + penalty, weighted @ z)[2:]
        return replace(self, inputs=np.column_stack([z - confounds @ effects, age]))

    def folds(self, rng: np.random.Generator, n_folds: int = N_FOLDS) -> Iterator[np.ndarray]:
        """Masks of held-out visits, grouped by person, and stratified by disease and subtype.

        People are dealt out, not visits, so no measurement or extra visit can move anybody.
        """
        people = self.baseline()
        dealt = np.concatenate(
            [rng.permutation(people.person[people.group == group]) for group in PATIENT_GROUPS]
        )
        for fold in range(min(n_folds, len(dealt))):
            yield np.isin(self.person, dealt[fold::n_folds])


def fill_missing(inputs: np.ndarray, fill: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(inputs), fill, inputs)
