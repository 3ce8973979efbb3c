"""Do the report's 95% intervals cover the truth, and do its tests keep their error rates?

All cohorts are simulated at the paper's size. For HET, the truth is what the final model gives
on a large fresh cohort. About 2 CPU minutes.

    python benchmarks/report_validity.py [--cohorts 30] [--ensemble] [SCENARIO ...]

Without --ensemble the classifier is logistic regression alone, which is 6 times faster.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from het_bids.files.user_table import read_user_table
from het_bids.score.model_file import SavedModel
from het_bids.score.search import FAMILIES
from het_bids.score.training import TrainingOptions, train
from het_bids.simulate.clinic import with_clinic
from het_bids.simulate.cohort import CohortDesign, as_cohort, simulate_cohort
from het_bids.stats import change, separation
from het_bids.stats.delong import auc_interval
from het_bids.stats.findings import Findings
from het_bids.stats.study import BASELINE, Study
from het_bids.stats.trial import patients_per_arm
from het_bids.stats.two_groups import ALPHA, compare_columns, false_discovery_rates
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.group_cohorts import Exclusions, build_cohorts
from het_bids.workflow.group_inputs import table_inputs
from het_bids.workflow.group_settings import GroupSettings, TableSettings
from het_bids.workflow.report_study import build_study

SCENARIOS = {
    "none": CohortDesign(effect=0, patient_shift_sd=0.5),
    "weak": CohortDesign(effect=0.45),
    "real": CohortDesign(),
}
MARKERS = HET, SIMPLE = "het_volume", "cerebellar_wm_volume"
N_SEEDS, N_NULL_COHORTS = 3, 1000


def trained_study(design: CohortDesign, number: int, ensemble: bool) -> tuple[Study, pd.DataFrame]:
    """The study, and both markers at two yearly visits of 1800 new patients."""
    settings = GroupSettings(cv_seeds=N_SEEDS)
    with TemporaryDirectory() as folder:
        path = Path(folder, "cohort.csv")
        with_clinic(simulate_cohort(design, number, number), number).to_csv(path, index=False)
        visits, measures = table_inputs(
            [read_user_table(path)], None, TableSettings(), settings, None
        )
    cohorts = build_cohorts(visits, measures, None, True, Exclusions())
    families = FAMILIES if ensemble else FAMILIES[-1:]
    training = train(cohorts["volume"], TrainingOptions(number, N_SEEDS, families))
    result = GroupResult(
        settings, visits, cohorts, {"volume": training.scored}, {"volume": training.scored.table},
        {"volume": training}, SavedModel({"volume": training.model}, {}, None, 0.5), pd.DataFrame(),
    )  # fmt: skip
    large = replace(design, n_controls=0, n_msa_c=650, n_msa_p=520, n_pd=650, n_visits=2)
    fresh = training.model.aligned(as_cohort(simulate_cohort(large, 10**6 + number, number)))
    het = training.model.normaliser.z_scores(fresh) @ training.model.scorer.weights.value
    values = {HET: het / fresh.values.shape[1], SIMPLE: fresh.features["Cerebellum-White-Matter"]}
    return build_study(result, Findings()), fresh.visits[["group"]].assign(**values)


def true_values(fresh: pd.DataFrame) -> dict[tuple[str, str, str], float]:
    """By statistic, marker and group of patients."""
    first, second = (fresh.xs(visit, level=1) for visit in (1, 2))
    truths, of_pd = {}, first[first["group"] == "PD"]
    for group in ("MSA", "MSA-C", "MSA-P"):
        cases = first[first["group"].str.startswith(group)]
        for marker in MARKERS:
            x, y = cases[marker], of_pd[marker]
            is_case = np.arange(len(x) + len(y)) < len(x)
            truths["auc", marker, group] = roc_auc_score(is_case, -np.concatenate([x, y]))
            n_msa = {"MSA": 27, "MSA-C": 15, "MSA-P": 12}[group]
            pooled = np.average([x.var(), y.var()], weights=[n_msa - 1, 14]) ** 0.5
            truths["d", marker, group] = (x.mean() - y.mean()) / pooled
            rates = second.loc[cases.index, marker] - x
            truths["annual change", marker, group] = rates.mean()
            truths["trial size", marker, group] = patients_per_arm(-rates.mean() / rates.std())
        gap = truths["auc", HET, group] - truths["auc", SIMPLE, group]
        truths["auc difference", HET, group] = gap
    return truths


def coverage(study: Study, fresh: pd.DataFrame) -> list[dict[str, object]]:
    study = replace(study, markers=[one for one in study.markers if one.name in MARKERS])
    followed, truths = change.marker_table(study), true_values(fresh)
    tables = {
        "auc": separation.auc_table(study),
        "auc difference": separation.comparison_table(study),
        "d": separation.effect_size_table(study),
        "annual change": change.annual_change_table(study, followed[followed["group"] > "CON"]),
        "trial size": change.trial_table(study, change.yearly_changes(followed), 0),
    }
    rows = []
    for statistic, table in tables.items():
        for row in table.to_dict("records"):
            group = row.get("group") or row["contrast"].partition("_")[0]
            truth = truths.get((statistic, row["marker"], group))
            if truth is not None and row.get("timepoint", BASELINE) == BASELINE:
                covers = row["ci_low"] <= truth <= row["ci_high"]
                rows.append({"statistic": statistic, "marker": row["marker"], "covers": covers})
    for contrast in (one for one in study.contrasts() if one.timepoint == BASELINE):
        people = contrast.measured(study.markers[0])
        _, low, high = auc_interval(people["is_msa"], -people[HET])
        covers = low <= truths["auc", HET, contrast.group] <= high
        rows.append({"statistic": "auc, plain DeLong", "marker": HET, "covers": covers})
    return rows


def false_findings(number: int) -> dict[str, bool]:
    """MSA and PD do not differ in one cohort; in the other, UMSARS is unrelated within a group."""
    design = replace(SCENARIOS["none"], n_controls=0, n_visits=1)
    null = as_cohort(simulate_cohort(design, number, number))
    tests = compare_columns(null.features[null.is_msa], null.features[~null.is_msa])
    table = with_clinic(simulate_cohort(CohortDesign(0, n_visits=2), number, number), number)
    first, second = (table[table["visit"] == visit].set_index("ID") for visit in (1, 2))
    years = (pd.to_datetime(second["date"]) - pd.to_datetime(first["date"])).dt.days / 365.25
    pons, umsars = ((second[name] - first[name]) / years for name in ("Pons", "umsars_total"))
    is_msa = first["dx"] != "PD"
    within = change.spearman(pons[is_msa].to_numpy(), umsars[is_msa].to_numpy())
    return {
        "maps with any region at q < 0.05": (false_discovery_rates(tests["p"]) < ALPHA).any(),
        "correlations within MSA at p < 0.05": within.p < ALPHA,
        "their intervals that miss 0": not within.ci_low <= 0 <= within.ci_high,
        "pooled correlations at p < 0.05": change.spearman(pons, umsars).p < ALPHA,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=[*SCENARIOS, "errors"])
    parser.add_argument("--cohorts", type=int, default=30)
    parser.add_argument("--ensemble", action="store_true")
    args = parser.parse_args()
    rows = [
        {"scenario": name, **row}
        for name in args.scenarios
        if name in SCENARIOS
        for number in range(1000, 1000 + args.cohorts)
        for row in coverage(*trained_study(SCENARIOS[name], number, args.ensemble))
    ]
    if rows:
        print(f"Coverage over {args.cohorts} simulated cohorts, for MSA, MSA-C and MSA-P together")
        shares = pd.DataFrame(rows).pivot_table("covers", ["marker", "statistic"], "scenario")
        print(shares.round(3).to_string())
    if "errors" in args.scenarios:
        print(f"False findings over {N_NULL_COHORTS} simulated cohorts")
        print(pd.DataFrame(map(false_findings, range(N_NULL_COHORTS))).mean().to_string())


if __name__ == "__main__":
    main()
