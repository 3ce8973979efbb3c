"""Chooses each family's settings, and the ensemble's shares, on inner folds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from het_bids.errors import InputError
from het_bids.score.classifiers import Ensemble, Linear, Trees, is_constant
from het_bids.score.families import (
    CATBOOST,
    FOREST,
    LIGHTGBM,
    LOGISTIC,
    XGBOOST,
    Parameters,
    fit_family,
)
from het_bids.score.patients import Patients

ENSEMBLE = "WeightedEnsemble"


def _boosting(**parameters: object) -> list[Parameters]:
    return [{"n_trees": n, "learning_rate": 0.25, **parameters} for n in (8, 16, 32)]


# Dozens of patients support only small models. Each split sees a few regions, so that regions
# which carry the same news share its weight.
CANDIDATES: dict[str, list[Parameters]] = {
    XGBOOST: _boosting(max_depth=2, colsample_bynode=0.25, min_child_weight=0.1, max_bin=32),
    FOREST: [{"n_trees": 40, "max_depth": 4}],
    LIGHTGBM: _boosting(
        num_leaves=3, feature_fraction_bynode=0.25, lambda_l2=1, max_bin=32, extra_trees=True
    ),
    CATBOOST: _boosting(
        depth=2, rsm=0.25, l2_leaf_reg=1, border_count=16, leaf_estimation_iterations=1
    ),
    LOGISTIC: [{"C": c} for c in (0.01, 0.1, 1.0)],
}
FAMILIES = tuple(CANDIDATES)


def fit_ensemble(patients: Patients, families: Sequence[str], rng: np.random.Generator) -> Ensemble:
    """Each family at its best candidate, leaving out any that learnt nothing.

    Inner folds of so few people rank families unreliably. So half of the vote is shared equally,
    and half by the likelihood of the held-out people.
    """
    folds, seed = list(patients.folds(rng)), int(rng.integers(2**31))
    members, losses = {}, []
    for family in families:
        candidate_losses = _held_out_losses(family, patients, folds, seed)
        member = fit_family(family, CANDIDATES[family][candidate_losses.argmin()], patients, seed)
        if not is_constant(member, patients.inputs):
            members[family] = member
            losses.append(candidate_losses.min())
    if not members:
        raise InputError(
            "no classifier can tell any two patients apart. Check that their values differ."
        )
    shares = (softmax(-np.array(losses)) + 1 / len(members)) / 2
    return Ensemble(members, dict(zip(members, shares.tolist(), strict=True)))


def _held_out_losses(
    family: str, patients: Patients, folds: list[np.ndarray], seed: int
) -> np.ndarray:
    """Each candidate's log loss, summed over people."""
    probability = np.empty((len(CANDIDATES[family]), len(patients.person)))
    for held in folds:
        training = patients.rows(~held)
        for index, candidate in enumerate(_fit_candidates(family, training, seed)):
            probability[index, held] = candidate.probability(patients.inputs[held])
    of_truth = np.where(patients.is_msa, probability, 1 - probability)
    return -(np.log(np.maximum(of_truth, 0.01)) * patients.weight).sum(axis=1)


def _fit_candidates(family: str, patients: Patients, seed: int) -> list[Linear | Trees]:
    *smaller, largest = CANDIDATES[family]
    fitted = fit_family(family, largest, patients, seed)
    if isinstance(fitted, Trees):  # a shorter boosting run is the start of the longest
        return [*(fitted.stopped_after(each["n_trees"]) for each in smaller), fitted]
    return [*(fit_family(family, each, patients, seed) for each in smaller), fitted]
