"""The default run against the published protocol, scripted plainly: CPU time, and AUC.

One seed of the published search is run per simulated cohort, about 3 CPU minutes each.

    OMP_NUM_THREADS=1 python benchmarks/score_peer.py [--cohorts 5]
"""

import argparse
from time import process_time

import numpy as np
import pandas as pd
import shap
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from score_validity import SCENARIOS, aucs, draw, draw_fresh
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RandomizedSearchCV, StratifiedGroupKFold
from xgboost import XGBClassifier

from het_bids.score.cohort import CONTROL, PATIENT_GROUPS, Cohort
from het_bids.score.families import CATBOOST, FOREST, LIGHTGBM, XGBOOST
from het_bids.score.published import SEARCH_SPACES
from het_bids.score.training import TrainingOptions, train

N_SEEDS, N_PASSES = 10, 200
ESTIMATORS = {
    XGBOOST: XGBClassifier(n_jobs=1),
    FOREST: RandomForestClassifier(random_state=0),
    LIGHTGBM: LGBMClassifier(n_jobs=1, verbose=-1),
    CATBOOST: CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False),
}


def plain_inputs(cohort: Cohort, controls: Cohort) -> np.ndarray:
    z = (cohort.features - controls.features.mean()) / controls.features.std()
    return np.column_stack([z, cohort.age])


def search_one_seed(patients: Cohort, inputs: np.ndarray, seed: int) -> RandomizedSearchCV:
    searches = []
    for family, estimator in ESTIMATORS.items():
        space = {
            name.replace("n_trees", "n_estimators"): values
            for name, values in SEARCH_SPACES[family].items()
        }
        folds = StratifiedGroupKFold(3, shuffle=True, random_state=seed)
        search = RandomizedSearchCV(
            estimator, space, n_iter=10, scoring="f1_weighted", cv=folds, random_state=seed
        )
        searches.append(search.fit(inputs, patients.is_msa.astype(int), groups=patients.person))
    return max(
        searches,
        key=lambda each: (each.best_score_, -each.cv_results_["std_test_score"][each.best_index_]),
    )


def kernel_pass_seconds(winner: RandomizedSearchCV, baseline: np.ndarray) -> float:
    """With 10 cluster centres as background, which is the cheap way that `shap` advises."""
    start = process_time()
    explainer = shap.KernelExplainer(
        lambda rows: winner.predict_proba(rows)[:, 1], shap.kmeans(baseline, 10)
    )
    explainer.shap_values(baseline, silent=True)
    return process_time() - start


def compare(number: int) -> dict[str, object]:
    cohort, fresh = draw(SCENARIOS["real"], number), draw_fresh(number)
    start = process_time()
    model = train(cohort, TrainingOptions()).model
    ours_s = process_time() - start

    controls, patients = cohort.trainable(CONTROL), cohort.trainable(*PATIENT_GROUPS)
    start = process_time()
    winner = search_one_seed(patients, plain_inputs(patients, controls), seed=number)
    search_s = process_time() - start
    pass_s = kernel_pass_seconds(winner, plain_inputs(patients.baseline(), controls))
    theirs = winner.predict_proba(plain_inputs(fresh, controls))[:, 1]
    return {
        "winner": type(winner.estimator).__name__,
        "winner_auc": roc_auc_score(fresh.is_msa, theirs),
        **aucs(fresh, model.score(fresh, prevalence=0.5).table),
        "ours_s": ours_s,
        "one_seed_s": search_s,
        "one_pass_s": pass_s,
        "times_faster": (N_SEEDS * search_s + N_PASSES * pass_s) / ours_s,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=5)
    rows = []
    for number in range(parser.parse_args().cohorts):
        rows.append(compare(number))
        print(pd.DataFrame(rows).round(3).to_string(), flush=True)
    print(pd.DataFrame(rows).mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    main()
