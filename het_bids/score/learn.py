"""Everything that is learnt from diagnoses happens here, from the rows that are passed in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from het_bids.score.classifiers import Classifier, Linear
from het_bids.score.cohort import MSA_C, MSA_P
from het_bids.score.explain import shap_values
from het_bids.score.families import fit_logistic
from het_bids.score.patients import Patients
from het_bids.score.scorer import Scorer
from het_bids.score.search import fit_ensemble
from het_bids.score.weights import fit_weights

# SHAP costs visits times background, so a larger cohort lends a random sample of itself.
MAX_BACKGROUND = 200
SUBTYPE_C = 0.1


@dataclass(frozen=True)
class Explanation:
    """At the training patients' baseline visits: `base_value` + a row of `shap` = `prediction`."""

    shap: np.ndarray
    base_value: float
    prediction: np.ndarray


@dataclass(frozen=True)
class Learner:
    """The part of a fit that is the same in every fold."""

    families: Sequence[str]
    control_z: np.ndarray
    msa_direction: int
    learns_subtypes: bool

    def fit(self, patients: Patients, rng: np.random.Generator) -> tuple[Scorer, Explanation]:
        fill = patients.input_means()
        patients = patients.filled(fill).levelled()
        classifier = fit_ensemble(patients, self.families, rng)
        baseline = patients.baseline()
        explanation = explain(classifier, baseline, rng)
        weights = fit_weights(
            explanation.shap[:, :-1],
            baseline.inputs[:, :-1],
            baseline.is_msa,
            self.control_z,
            self.msa_direction,
            rng,
        )
        subtype = _fit_subtype(patients) if self.learns_subtypes else None
        return Scorer(fill, classifier, patients.msa_share, weights, subtype), explanation


def explain(classifier: Classifier, baseline: Patients, rng: np.random.Generator) -> Explanation:
    background = rng.permutation(baseline.inputs)[:MAX_BACKGROUND]
    return Explanation(
        shap=shap_values(classifier, baseline.inputs, background),
        base_value=float(classifier.probability(background).mean()),
        prediction=classifier.probability(baseline.inputs),
    )


def _fit_subtype(patients: Patients) -> Linear:
    """P(MSA-C) among MSA from the regions alone, with both subtypes weighing the same."""
    labelled = patients.rows(np.isin(patients.group, (MSA_C, MSA_P)))
    is_cerebellar, weight = labelled.group == MSA_C, labelled.weight
    share = np.average(is_cerebellar, weights=weight)
    balanced = weight / np.where(is_cerebellar, 2 * share, 2 * (1 - share))
    return fit_logistic(labelled.inputs[:, :-1], is_cerebellar, balanced, SUBTYPE_C)
