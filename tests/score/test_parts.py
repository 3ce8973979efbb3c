"""Folds, z-scores, weights, metrics and the threshold, each against a known answer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics as reference

from het_bids.score import normalise
from het_bids.score.classifiers import at_prevalence
from het_bids.score.metrics import brier, classification_metrics
from het_bids.score.patients import Patients
from het_bids.score.threshold import fit_threshold
from het_bids.score.weights import fit_weights
from het_bids.simulate.cohort import CohortDesign, as_cohort, simulate_cohort

SEEDS = st.integers(0, 2**31)


def controls(n, seed, **design):
    design = CohortDesign(n, 0, 0, 0, n_visits=1, **design)
    return as_cohort(simulate_cohort(design, seed))


@given(st.lists(st.integers(0, 9), min_size=3, max_size=3), st.integers(3, 12), SEEDS)
def test_folds_hold_out_whole_people_once_and_in_proportion(n_msa, n_pd, seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(["MSA-C", "MSA-P", "MSA", "PD"], [*n_msa, n_pd])
    person = np.repeat(np.arange(len(groups)), rng.integers(1, 4, len(groups)))
    patients = Patients(np.zeros((len(person), 1)), groups[person], person, groups[person])
    folds = list(patients.folds(rng))
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(set(person[held]).isdisjoint(person[~held]) for held in folds)
    for members in (patients.is_msa, ~patients.is_msa, patients.group == "MSA-C"):
        assert np.ptp([len(set(person[held & members])) for held in folds]) <= 1
    np.testing.assert_allclose(np.bincount(person, patients.weight), 1)


def test_levelling_removes_site_and_age_and_keeps_the_disease():
    group = np.repeat(["MSA", "MSA", "PD", "PD"], [150, 50, 50, 150])
    site = np.repeat(["A", "B", "A", "B"], [150, 50, 50, 150])
    age = np.tile([-1, 1], 200) - 0.7 * (group == "MSA")
    inputs = np.column_stack([site == "A", 2 * age, group == "MSA", age])
    levelled = Patients(inputs, group, np.arange(400), site).levelled().inputs
    difference = levelled[:200].mean(axis=0) - levelled[200:].mean(axis=0)
    np.testing.assert_allclose(difference, [0, 0, 1, -0.7], atol=0.01)


def test_new_controls_get_standard_scores_free_of_age_and_site():
    new = controls(2000, seed=2, site_sd=1)
    z = normalise.fit_normaliser(controls(400, seed=1, site_sd=1)).z_scores(new)
    assert abs(z.mean()) < 0.06
    assert z.std() == pytest.approx(1, abs=0.05)
    assert abs(np.corrcoef(z.mean(axis=1), new.age)[0, 1]) < 0.1
    assert np.abs(z[new.site == "A"].mean(axis=0) - z[new.site == "B"].mean(axis=0)).mean() < 0.15


def test_without_age_or_site_it_is_the_plain_z_score():
    cohort = controls(12, seed=1)
    cohort.visits["age"] = np.nan
    expected = (cohort.features - cohort.features.mean()) / cohort.features.std()
    np.testing.assert_allclose(
        normalise.fit_normaliser(cohort).z_scores(cohort), expected, atol=1e-5
    )


@given(st.floats(1e-3, 1e6), st.floats(-10, 10))
def test_z_scores_do_not_depend_on_units(scale, shift):
    cohort = controls(8, seed=1, site_sd=1)
    other = replace(cohort, features=(cohort.features + shift) * scale)
    z, other_z = (normalise.fit_normaliser(each).z_scores(each) for each in (cohort, other))
    np.testing.assert_allclose(other_z, z, atol=1e-6)


def test_recentring_removes_a_new_sites_offset():
    normaliser, new = normalise.fit_normaliser(controls(200, seed=1)), controls(500, seed=2)
    new = replace(new, features=new.features * np.linspace(0.85, 1.25, 49))
    recentred = normaliser.recentred("", new.rows(np.arange(500) < 30))
    assert np.abs(normaliser.z_scores(new).mean(axis=0)).mean() > 1
    assert np.abs(recentred.z_scores(new).mean(axis=0)).mean() < 0.25


def test_weights_are_floored_signed_and_scaled():
    rng = np.random.default_rng(0)
    is_msa = np.arange(40) < 20
    side = np.where(is_msa, 1.0, -1.0)
    z = np.column_stack([-side, side, side])  # shrinks, grows, and misleads
    shap = np.column_stack([0.2 * side, 0.1 * side, -0.1 * side])
    control_z = rng.normal(size=(30, 3))
    weights = fit_weights(shap, z, is_msa, control_z, -1, rng)
    np.testing.assert_allclose(weights.value / weights.value[0], [1, -0.5, 0])
    assert weights.value[0] > 0
    assert (control_z * weights.value).mean(axis=1).std(ddof=1) == pytest.approx(1)


def test_a_weights_interval_is_that_of_a_mean():
    rng = np.random.default_rng(0)
    shap = rng.normal(1, 0.5, (100, 1))
    weights = fit_weights(shap, shap, np.full(100, True), rng.normal(size=(30, 1)), 1, rng)
    width = (weights.ci_high - weights.ci_low) / weights.value
    assert width == pytest.approx(2 * 1.96 * shap.std() / 10 / shap.mean(), rel=0.2)


@given(SEEDS)
def test_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, p, weight = np.arange(15) < 9, rng.random(15).round(1), rng.random(15) + 0.1
    assert classification_metrics(truth, p, weight) == pytest.approx(
        {
            "f1": reference.f1_score(truth, p > 0.5, average="weighted", sample_weight=weight),
            "balanced_accuracy": reference.balanced_accuracy_score(
                truth, p > 0.5, sample_weight=weight
            ),
            "auc": reference.roc_auc_score(truth, p, sample_weight=weight),
            "brier": reference.brier_score_loss(truth, p, sample_weight=weight),
        }
    )
    assert brier(truth, p, prevalence=0.6) == pytest.approx(reference.brier_score_loss(truth, p))


def test_prevalence_follows_bayes_rule():
    assert at_prevalence(np.array([0.9]), assumed=0.5, wanted=0.1) == pytest.approx(0.5)


@pytest.mark.parametrize("direction", [-1, 1])
def test_the_threshold_of_two_normal_groups(direction):
    is_msa = np.arange(8000) < 4000
    het = direction * np.random.default_rng(0).normal(2.0 * is_msa)
    threshold = fit_threshold(het, is_msa, direction)
    assert threshold.value == pytest.approx(direction, abs=0.2)
    assert threshold.sensitivity + threshold.specificity == pytest.approx(2 * norm.cdf(1), abs=0.03)
    zone = sorted([direction * (2 - 1.645), direction * 1.645])
    assert [threshold.zone_low, threshold.zone_high] == pytest.approx(zone, abs=0.1)
    calls = threshold.calls(direction * np.array([3, 1, -1, np.nan]), direction)
    assert list(map(str, calls)) == ["MSA-like", "indeterminate", "PD-like", "nan"]


def test_a_threshold_on_noise_claims_no_accuracy():
    rng, is_msa = np.random.default_rng(0), np.arange(42) < 27
    fits = [fit_threshold(rng.normal(size=42), is_msa, 1) for _ in range(100)]
    assert np.mean([fit.sensitivity + fit.specificity for fit in fits]) == pytest.approx(
        1, abs=0.05
    )
