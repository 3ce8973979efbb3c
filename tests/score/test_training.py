from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from het_bids.score import normalise, published
from het_bids.score.autogluon import autogluon_installed
from het_bids.score.cohort import PATIENT_GROUPS
from het_bids.score.families import FOREST, LIGHTGBM, LOGISTIC
from het_bids.score.search import ENSEMBLE, FAMILIES
from het_bids.score.training import TrainingOptions, train
from het_bids.simulate.cohort import (
    PLANTED_REGIONS,
    REGION_NAMES,
    CohortDesign,
    as_cohort,
    simulate_cohort,
)

DESIGN = CohortDesign(site_sd=0.4)
OPTIONS = TrainingOptions(n_seeds=2)
CHEAP = TrainingOptions(n_seeds=1, families=(LOGISTIC,))
NO_DIFFERENCE = CohortDesign(effect=0, patient_shift_sd=0.5)


@pytest.fixture(scope="module")
def training():
    return train(as_cohort(simulate_cohort(DESIGN, seed=0)), OPTIONS)


def baseline_auc(cohort, marker):
    baseline = cohort.trainable(*PATIENT_GROUPS).baseline()
    return roc_auc_score(baseline.is_msa, marker[baseline.features.index])


def test_the_planted_regions_carry_the_weight_and_it_holds_for_new_patients(training):
    weights = pd.Series(training.model.scorer.weights.value, REGION_NAMES)
    assert set(weights.abs().nlargest(4).index) <= set(PLANTED_REGIONS)
    fresh = as_cohort(simulate_cohort(replace(DESIGN, n_msa_c=100, n_msa_p=100, n_pd=100), seed=1))
    scores = training.model.score(fresh, prevalence=0.5).table
    assert baseline_auc(fresh, -scores["het"]) > 0.85
    assert baseline_auc(fresh, scores["p_msa"]) > 0.85
    msa = fresh.is_msa
    assert roc_auc_score(fresh.group[msa] == "MSA-C", scores["p_msa_c"][msa]) > 0.85
    assert scores["flags"].str.contains("far").mean() < 0.03


def test_het_is_the_mean_of_weight_times_z_with_sd_one_in_left_out_controls(training):
    scored, weights = training.scored, training.model.scorer.weights.value
    np.testing.assert_allclose(scored.regional.mean(axis=1), scored.table["het"], atol=1e-12)
    final = scored.table["scored_by"] == "final-model"
    np.testing.assert_allclose(scored.regional[final], scored.z[final] * weights)
    controls = as_cohort(simulate_cohort(DESIGN, seed=0)).trainable("CON").baseline()
    left_out = normalise.left_out_z_scores(controls, adjusted=True)
    assert (left_out * weights).mean(axis=1).std(ddof=1) == pytest.approx(1)


def test_patients_get_the_mean_of_their_out_of_fold_scores(training):
    table = training.scored.table
    expected = training.seed_scores.groupby(level=[0, 1])[["het", "p_msa"]].mean()
    assert len(expected) == (table["scored_by"] == "cross-validation").sum() == 42 * 3
    np.testing.assert_allclose(table.loc[expected.index, ["het", "p_msa"]], expected, atol=1e-9)


def test_every_family_is_compared_on_both_splits(training):
    folds = training.comparison.pivot(index="family", columns="split", values="n_folds")
    assert folds.to_dict("index") == {
        name: {"train": 6, "test": 6} for name in (*FAMILIES, ENSEMBLE)
    }


def test_a_patients_follow_up_cannot_move_their_baseline(training):
    table = simulate_cohort(DESIGN, seed=0)
    follow_up = (table["ID"] == "P0030") & (table["visit"] > 1)
    table.loc[follow_up, REGION_NAMES] *= 1.5
    table.loc[follow_up, "Pons"] = np.nan
    changed = train(as_cohort(table), OPTIONS).scored.table
    columns = ["het", "p_msa", "p_msa_c"]
    before = training.scored.table[columns]
    assert changed.loc[("P0030", 1), columns].tolist() == before.loc["P0030", 1].tolist()
    assert changed.loc[("P0031", 1), "het"] != before.loc[("P0031", 1), "het"]


@pytest.mark.parametrize(
    "design",
    [
        NO_DIFFERENCE,
        replace(NO_DIFFERENCE, age_gap_years=7),
        replace(NO_DIFFERENCE, site_sd=0.4, site_imbalance=0.5),
    ],
    ids=["none", "age", "sites"],
)
def test_groups_that_do_not_differ_are_not_told_apart(design):
    aucs = []
    for seed in range(20):
        cohort = as_cohort(simulate_cohort(design, seed, population=seed))
        aucs.append(baseline_auc(cohort, -train(cohort, CHEAP).scored.table["het"]))
    assert 0.38 < np.mean(aucs) < 0.56


def test_a_final_model_alone_equals_the_full_runs(training):
    alone = train(as_cohort(simulate_cohort(DESIGN, seed=0)), replace(OPTIONS, n_seeds=0))
    np.testing.assert_array_equal(
        alone.model.scorer.weights.value, training.model.scorer.weights.value
    )
    assert (alone.scored.table["scored_by"] == "in-sample").sum() == 42 * 3


def test_the_published_score_separates_noise_and_follows_its_equations(monkeypatch):
    spaces = {
        name: published.SEARCH_SPACES[name] | {"n_trees": [30]} for name in (FOREST, LIGHTGBM)
    }
    monkeypatch.setattr(published, "SEARCH_SPACES", spaces)
    monkeypatch.setattr(published, "autogluon_installed", lambda: False)
    cohort = as_cohort(simulate_cohort(replace(NO_DIFFERENCE, patient_shift_sd=1.5), seed=0))
    result = train(cohort, replace(CHEAP, published=True, n_seeds=2, n_draws=3))

    controls = cohort.trainable("CON").features
    z = (cohort.features - controls.mean()) / controls.std()
    np.testing.assert_allclose(result.scored.z, z)
    weights = (result.published_regional / z).dropna().round(8)
    assert weights.groupby(cohort.trainable(*PATIENT_GROUPS).is_msa).nunique().max(axis=None) == 1
    marker = result.scored.table["het_published"]
    assert marker.isna().sum() == len(controls)
    assert abs(baseline_auc(cohort, marker) - 0.5) > 0.35
    tested = result.comparison.query("split == 'test'").groupby("protocol")["f1"].max()
    assert tested["paper-winner"] >= tested["paper"]


@pytest.mark.skipif(not autogluon_installed(), reason="needs the autogluon extra")
def test_autogluon_joins_the_comparison_and_changes_no_score():
    cohort = as_cohort(simulate_cohort(replace(DESIGN, effect=2), seed=0))
    result = train(cohort, replace(CHEAP, autogluon=True))
    assert result.comparison.set_index(["family", "split"]).loc[("AutoGluon", "test"), "auc"] > 0.8
    pd.testing.assert_frame_equal(result.scored.table, train(cohort, CHEAP).scored.table)
