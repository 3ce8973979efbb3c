"""Fitted classifiers as plain arrays, whichever library fitted them.

One form gives one SHAP routine, and a saved model that needs no pickle and no library version.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import expit, logit

LEAF = -1


class Classifier(Protocol):
    def probability(self, inputs: np.ndarray) -> np.ndarray:
        """P(MSA) for each row of (visits, inputs), which has no missing value."""
        ...


@dataclass(frozen=True)
class Linear:
    """Logistic regression."""

    coefficients: np.ndarray
    bias: float

    def margin(self, inputs: np.ndarray) -> np.ndarray:
        # Not a matrix product: BLAS rounds a row differently according to its neighbours.
        return (inputs * self.coefficients).sum(axis=1) + self.bias

    def probability(self, inputs: np.ndarray) -> np.ndarray:
        return expit(self.margin(inputs))


@dataclass(frozen=True)
class Trees:
    """A sum of trees, in log-odds if `boosted` and else in probability.

    The arrays but `roots` have one value per node. A visit goes `left` where its `feature` is at
    most `threshold`. Children come after their parent, and those of a leaf are `LEAF`.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray
    bias: float
    boosted: bool

    def margin(self, inputs: np.ndarray) -> np.ndarray:
        rows = np.arange(len(inputs))[:, None]
        node = np.tile(self.roots, (len(inputs), 1))
        while (splits := self.left[node] != LEAF).any():
            goes_left = inputs[rows, self.feature[node]] <= self.threshold[node]
            node = np.where(splits, np.where(goes_left, self.left[node], self.right[node]), node)
        return self.value[node].sum(axis=1) + self.bias

    def probability(self, inputs: np.ndarray) -> np.ndarray:
        margin = self.margin(inputs)
        return expit(margin) if self.boosted else margin

    def stopped_after(self, n_trees: int) -> Self:
        return replace(self, roots=self.roots[:n_trees])


@dataclass(frozen=True)
class Ensemble:
    """A weighted mean of probabilities. Both mappings are by family."""

    members: dict[str, Linear | Trees]
    shares: dict[str, float]

    def probability(self, inputs: np.ndarray) -> np.ndarray:
        parts = [
            self.shares[name] * member.probability(inputs) for name, member in self.members.items()
        ]
        return np.sum(parts, axis=0)


def is_constant(classifier: Classifier, inputs: np.ndarray) -> bool:
    return bool(np.ptp(classifier.probability(inputs)) < 1e-9)


def log_odds(probability: np.ndarray | float) -> np.ndarray:
    """Finite even for a forest's unanimous vote."""
    return logit(np.clip(probability, 1e-9, 1 - 1e-9))


def at_prevalence(probability: np.ndarray, assumed: float, wanted: float) -> np.ndarray:
    """Bayes' rule: the same evidence under another share of MSA."""
    return expit(log_odds(probability) - logit(assumed) + logit(wanted))
