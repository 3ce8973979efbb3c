"""The mean rate of change in a group, from a random intercept and slope per person (REML).

With the same two terms fixed and random, a person's visits reduce to a few sums. That makes this
many times faster than a general mixed-model routine, and a report needs dozens of fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import stdtrit

# The random effects' Cholesky factor is in residual SDs, and searched on an arcsinh scale.
_START, _LIMIT = (2.0, 0.0, 0.7), 7.0


@dataclass(frozen=True)
class Slope:
    value: float
    standard_error: float
    ci_low: float
    ci_high: float


def mean_slope(
    person: np.ndarray, years: np.ndarray, values: np.ndarray, variance_factor: float = 1
) -> Slope:
    """`person` holds whole numbers from 0. The interval is Student's, over people seen twice."""
    scale = values.std()
    terms = np.column_stack([np.ones(len(years)), years, (values - values.mean()) / scale])
    sums = np.zeros((person.max() + 1, 3, 3))
    np.add.at(sums, person, terms[:, :, None] * terms[:, None, :])
    residual_freedom, total = len(values) - 2, sums.sum(axis=0)

    def fitted(parameters: np.ndarray) -> tuple[float, float, float]:
        """The restricted deviance, the slope and its variance."""
        a, b, c = np.sinh(parameters)
        root = np.array([[a, 0], [b, c]])
        cross = root.T @ sums[:, :2]
        inner = np.linalg.cholesky(np.eye(2) + cross[:, :, :2] @ root)
        explained = np.linalg.solve(inner, cross).reshape(-1, 3)
        whitened = total - explained.T @ explained  # Woodbury's identity, summed over people
        covariance = np.linalg.inv(whitened[:2, :2])
        effects = covariance @ whitened[:2, 2]
        squares = max(whitened[2, 2] - effects @ whitened[:2, 2], 1e-300)
        deviance = 2 * np.log(inner[:, [0, 1], [0, 1]]).sum() - np.linalg.slogdet(covariance)[1]
        deviance += residual_freedom * np.log(squares)
        return deviance, effects[1], covariance[1, 1] * squares / residual_freedom

    bounds = [(-_LIMIT, _LIMIT)] * 3
    best = minimize(
        lambda x: fitted(x)[0], _START, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-6}
    )
    _, slope, variance = fitted(best.x)
    slope, error = slope * scale, np.sqrt(variance * variance_factor) * scale
    margin = stdtrit((np.bincount(person) > 1).sum() - 1, 0.975) * error
    return Slope(slope, error, slope - margin, slope + margin)
