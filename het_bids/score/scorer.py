"""What one set of training patients teaches: a classifier, and the weights drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from het_bids.score.classifiers import Ensemble, Linear, at_prevalence
from het_bids.score.patients import fill_missing
from het_bids.score.weights import Weights

MIN_COVERAGE = 0.9
EVEN_PREVALENCE = 0.5


@dataclass(frozen=True)
class Scores:
    """Per visit. `regional` is by region too (Eq. 2), and `p_msa` assumes even prevalence."""

    regional: np.ndarray
    het: np.ndarray
    p_msa: np.ndarray
    p_msa_c: np.ndarray
    weight_coverage: np.ndarray

    @classmethod
    def mean(cls, repeats: Sequence[Self]) -> Self:
        by_field = zip(*(vars(each).values() for each in repeats), strict=True)
        return cls(*(np.mean(arrays, axis=0) for arrays in by_field))

    def rows(self, keep: np.ndarray) -> Self:
        return type(self)(**{name: array[keep] for name, array in vars(self).items()})

    def replaced(self, rows: np.ndarray, others: Self) -> Self:
        """With `others` in place of the rows of this mask."""
        arrays = {name: array.copy() for name, array in vars(self).items()}
        for name, array in arrays.items():
            array[rows] = getattr(others, name)
        return type(self)(**arrays)

    def table(self, index: pd.Index, prevalence: float) -> pd.DataFrame:
        """Scores are NaN where too little of the weight was measured."""
        p_msa = at_prevalence(self.p_msa, EVEN_PREVALENCE, prevalence)
        table = pd.DataFrame({"het": self.het, "p_msa": p_msa, "p_msa_c": self.p_msa_c}, index)
        table[self.weight_coverage < MIN_COVERAGE] = np.nan
        return table.assign(weight_coverage=self.weight_coverage)


@dataclass(frozen=True)
class Scorer:
    """`fill` stands in for missing inputs; `msa_share` is the prevalence in training."""

    fill: np.ndarray
    classifier: Ensemble
    msa_share: float
    weights: Weights
    subtype: Linear | None

    def scores(self, inputs: np.ndarray) -> Scores:
        """`inputs` are visits by z-scores and then age."""
        filled, z, weight = fill_missing(inputs, self.fill), inputs[:, :-1], self.weights.value
        p_msa = self.classifier.probability(filled)
        unknown = np.full(len(inputs), np.nan)
        return Scores(
            regional=z * weight + 0.0,
            het=(filled[:, :-1] * weight).mean(axis=1),
            p_msa=at_prevalence(p_msa, self.msa_share, EVEN_PREVALENCE),
            p_msa_c=self.subtype.probability(filled[:, :-1]) if self.subtype else unknown,
            weight_coverage=1 - (np.isnan(z) * abs(weight)).sum(axis=1) / abs(weight).sum(),
        )
