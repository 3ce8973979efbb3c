"""Does the score find nothing where there is nothing, and report the AUC that new patients get?

All cohorts are simulated at the paper's size, and each gets the default run. About 7 CPU minutes.

    python benchmarks/score_validity.py [--cohorts 20] [SCENARIO ...]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from het_bids.score.cohort import PATIENT_GROUPS, Cohort
from het_bids.score.patients import Patients, classifier_inputs
from het_bids.score.published import published_regional
from het_bids.score.threshold import INDETERMINATE, MSA_LIKE
from het_bids.score.training import Training, TrainingOptions, train
from het_bids.simulate.cohort import CohortDesign, as_cohort, simulate_cohort

NO_DIFFERENCE = CohortDesign(effect=0, patient_shift_sd=0.5)
SCENARIOS = {
    "none": NO_DIFFERENCE,
    "age": replace(NO_DIFFERENCE, age_gap_years=7),
    "sites": replace(NO_DIFFERENCE, site_sd=0.4, site_imbalance=0.5),
    "real": CohortDesign(),
}
FRESH = CohortDesign(n_controls=0, n_msa_c=1500, n_msa_p=1200, n_pd=1500, n_visits=1)


def draw(design: CohortDesign, number: int) -> Cohort:
    return as_cohort(simulate_cohort(design, seed=100 + number, population=number))


def draw_fresh(number: int) -> Cohort:
    """New patients from the population of cohort `number`."""
    return as_cohort(simulate_cohort(FRESH, seed=10**6 + number, population=number))


def aucs(cohort: Cohort, scores: pd.DataFrame) -> dict[str, float]:
    baseline = cohort.trainable(*PATIENT_GROUPS).baseline()
    scores = scores.loc[baseline.features.index]
    return {
        "het": roc_auc_score(baseline.is_msa, -scores["het"]),
        "p_msa": roc_auc_score(baseline.is_msa, scores["p_msa"]),
    }


def published_auc(cohort: Cohort, training: Training) -> float:
    """Eq. 1-3 on the default classifier, since the published search takes half an hour a cohort."""
    baseline = cohort.trainable(*PATIENT_GROUPS).baseline()
    inputs = classifier_inputs(training.model.normaliser.z_scores(baseline), baseline)
    patients = Patients(inputs, baseline.group, np.arange(len(inputs)), baseline.site)
    classifier, rng = training.model.scorer.classifier, np.random.default_rng(0)
    return roc_auc_score(baseline.is_msa, -published_regional(classifier, patients, rng).mean(1))


def on_fresh_patients(training: Training, number: int) -> dict[str, float]:
    fresh, threshold = draw_fresh(number), training.model.threshold
    scores = training.model.score(fresh, prevalence=0.5).table
    called, decided = scores["het"] < threshold.value, scores["call"] != INDETERMINATE
    decided &= scores["call"].notna()
    msa = fresh.is_msa
    return {
        **{f"fresh {name}": value for name, value in aucs(fresh, scores).items()},
        "sensitivity": threshold.sensitivity,
        "fresh sensitivity": called[msa].mean(),
        "specificity": threshold.specificity,
        "fresh specificity": 1 - called[~msa].mean(),
        "fresh decided": decided.mean(),
        "fresh accuracy if decided": ((scores["call"] == MSA_LIKE) == msa)[decided].mean(),
        "fresh far from both": scores["flags"].str.contains("far").mean(),
        "fresh subtype": roc_auc_score(fresh.group[msa] == "MSA-C", scores["p_msa_c"][msa]),
    }


def measure(scenario: str, number: int) -> dict[str, float]:
    cohort = draw(SCENARIOS[scenario], number)
    training = train(cohort, TrainingOptions())
    row = aucs(cohort, training.scored.table) | {"het_published": published_auc(cohort, training)}
    return row | on_fresh_patients(training, number) if scenario == "real" else row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--cohorts", type=int, default=20)
    args = parser.parse_args()
    for scenario in args.scenarios:
        rows = pd.DataFrame([measure(scenario, number) for number in range(args.cohorts)])
        if scenario == "real":
            rows["absolute gap het"] = (rows["het"] - rows["fresh het"]).abs()
        print(f"\n{scenario}: {args.cohorts} simulated cohorts")
        print(rows.agg(["mean", "sem"]).T.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
