"""The paper's search and its Eq. 1-3, kept for comparison. The score reads the diagnosis."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterSampler

from het_bids.errors import InputError
from het_bids.score.autogluon import AUTOGLUON, autogluon_installed, fitted_autogluon
from het_bids.score.classifiers import Classifier, is_constant
from het_bids.score.families import CATBOOST, FOREST, LIGHTGBM, XGBOOST, Parameters, fit_family
from het_bids.score.learn import explain
from het_bids.score.metrics import classification_metrics, summarise_folds
from het_bids.score.parallel import run_jobs
from het_bids.score.patients import Patients
from het_bids.score.weights import bootstrap_means

WEIGHT_FACTOR = 100

# The ranges that the paper's authors searched.
SEARCH_SPACES: dict[str, dict[str, list]] = {
    XGBOOST: {
        "n_trees": [200, 400],
        "learning_rate": [0.001, 0.01, 0.05],
        "max_depth": [3, 10, 50],
        "subsample": [0.5, 0.7, 0.9, 1.0],
        "colsample_bytree": [0.5, 0.7, 0.9, 1.0],
        "reg_alpha": [0, 0.1, 0.5, 1, 5, 10],
        "reg_lambda": [0, 0.1, 0.5, 1, 5, 10, 20],
    },
    FOREST: {
        "n_trees": [200, 500],
        "max_depth": [None, 50, 100, 200],
        "min_samples_split": [2, 5, 10, 20, 50, 100],
        "min_samples_leaf": [1, 2, 5, 10, 50, 100],
    },
    LIGHTGBM: {
        "n_trees": [200, 400],
        "learning_rate": [0.01, 0.05],
        "max_depth": [3, 6],
        "num_leaves": [50, 100],
        "subsample": [0.7, 0.9],
        "colsample_bytree": [0.7, 0.9],
        "min_child_samples": [5, 10],
    },
    CATBOOST: {
        "n_trees": [200, 400],
        "learning_rate": [0.01, 0.05, 0.1],
        "depth": [3, 7, 10],
        "l2_leaf_reg": [3, 5, 10],
    },
}


@dataclass(frozen=True)
class Trial:
    """One draw on one seed's folds. `folds` has a row of metrics per fold and split."""

    family: str
    parameters: Parameters
    seed: int
    folds: pd.DataFrame

    @property
    def rank(self) -> tuple[float, float]:
        """Best mean test F1, and then lowest SD."""
        f1 = self.folds.loc[self.folds["split"] == "test", "f1"]
        return round(f1.mean(), 12), -f1.std(ddof=0)


@dataclass(frozen=True)
class Published:
    """`regional` is Eq. 2 for the patients' visits; `comparison` has each seed's best draws."""

    regional: np.ndarray
    comparison: pd.DataFrame
    winner: Trial


def run_published(
    patients: Patients, n_seeds: int, n_draws: int, rng: np.random.Generator, n_jobs: int
) -> Published:
    spaces = {**SEARCH_SPACES, AUTOGLUON: {}} if autogluon_installed() else SEARCH_SPACES
    jobs = [
        (family, parameters, seed, patients)
        for seed in rng.integers(2**31, size=n_seeds).tolist()
        for family, space in spaces.items()
        for parameters in ParameterSampler(space, n_draws if space else 1, random_state=seed)
    ]
    trials = run_jobs(_run_trial, jobs, n_jobs, "published search")
    trials.sort(key=lambda trial: trial.rank, reverse=True)
    best = {(trial.seed, trial.family): trial.folds for trial in reversed(trials)}
    comparison = summarise_folds(pd.concat(best[key] for key in sorted(best)))
    patients = patients.filled(patients.input_means())
    for trial in trials:
        with _fitted(trial.family, trial.parameters, trial.seed, patients) as classifier:
            if not is_constant(classifier, patients.inputs):
                return Published(published_regional(classifier, patients, rng), comparison, trial)
    raise InputError("every model of the published search is constant. It needs more patients.")


def published_regional(
    classifier: Classifier, patients: Patients, rng: np.random.Generator
) -> np.ndarray:
    """Eq. 1 and 2: each visit's z-scores times the mean baseline SHAP of its own diagnosis."""
    baseline = patients.baseline()
    shap = explain(classifier, baseline, rng).shap[:, :-1]
    weights = [bootstrap_means(shap[baseline.is_msa == side], rng).mean(axis=0) for side in (0, 1)]
    return WEIGHT_FACTOR * np.array(weights)[patients.is_msa.astype(int)] * patients.inputs[:, :-1]


def _run_trial(family: str, parameters: Parameters, seed: int, patients: Patients) -> Trial:
    rows = []
    for held in patients.folds(np.random.default_rng(seed)):
        filled = patients.filled(patients.rows(~held).input_means())
        with _fitted(family, parameters, seed, filled.rows(~held)) as classifier:
            p_msa = classifier.probability(filled.inputs)
        for split, part in (("train", ~held), ("test", held)):
            metrics = classification_metrics(filled.is_msa[part], p_msa[part], np.ones(part.sum()))
            rows.append({"family": family, "split": split, **metrics})
    return Trial(family, parameters, seed, pd.DataFrame(rows))


@contextmanager
def _fitted(
    family: str, parameters: Parameters, seed: int, patients: Patients
) -> Iterator[Classifier]:
    if family == AUTOGLUON:
        with fitted_autogluon(patients, seed) as classifier:
            yield classifier
    else:  # as published, every visit counts as a person
        visits = replace(patients, person=np.arange(len(patients.person)))
        yield fit_family(family, parameters, visits, seed)
