"""Our arrays against the libraries that fitted them, and our SHAP against the definition."""

from itertools import permutations

import catboost
import lightgbm
import numpy as np
import pytest
import shap
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier

from het_bids.errors import InputError
from het_bids.score import families
from het_bids.score.classifiers import LEAF, is_constant
from het_bids.score.explain import shap_values
from het_bids.score.families import GRID_STEP, fit_family, on_grid
from het_bids.score.patients import Patients
from het_bids.score.search import CANDIDATES, FAMILIES, fit_ensemble

NEW = np.random.default_rng(1).normal(size=(200, 6))


def test_xgboost_is_reproduced(patients):
    data = xgboost.DMatrix(on_grid(patients.inputs), patients.is_msa)
    settings = {"objective": "binary:logistic", "base_score": 0.3, "nthread": 1}
    booster = xgboost.train(settings, data, 20)
    ours = families.from_xgboost(booster, 0.3).probability(NEW)
    np.testing.assert_allclose(ours, booster.inplace_predict(on_grid(NEW)), atol=1e-6)


@pytest.fixture(scope="module")
def lightgbm_booster(patients):
    settings = {"objective": "binary", "min_child_samples": 2, "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(on_grid(patients.inputs), patients.is_msa), 20)


def test_lightgbm_is_reproduced(lightgbm_booster):
    ours = families.from_lightgbm(lightgbm_booster).probability(NEW)
    np.testing.assert_allclose(ours, lightgbm_booster.predict(on_grid(NEW)), atol=1e-9)


def test_catboost_is_reproduced(patients):
    booster = catboost.CatBoostClassifier(
        iterations=20, depth=4, thread_count=1, verbose=0, allow_writing_files=False
    ).fit(on_grid(patients.inputs), patients.is_msa.astype(int))
    ours = families.from_catboost(booster).probability(NEW)
    np.testing.assert_allclose(ours, booster.predict_proba(on_grid(NEW))[:, 1], atol=1e-9)


def test_a_forest_is_reproduced(patients):
    forest = RandomForestRegressor(10, random_state=0).fit(
        on_grid(patients.inputs), patients.is_msa
    )
    ours = families.from_forest(forest.estimators_).probability(NEW)
    np.testing.assert_allclose(ours, forest.predict(on_grid(NEW)), atol=1e-9)


def test_our_forest_agrees_with_scikit_learns(patients):
    visits = Patients(patients.inputs, patients.group, np.arange(48), patients.site)
    ours = fit_family(families.FOREST, {"n_trees": 200}, visits, seed=0).probability(NEW)
    theirs = RandomForestClassifier(200, random_state=0).fit(patients.inputs, patients.is_msa)
    assert np.abs(ours - theirs.predict_proba(NEW)[:, 1]).mean() < 0.05


@pytest.fixture(scope="module")
def ensemble(patients):
    return fit_ensemble(patients, FAMILIES, np.random.default_rng(0))


@pytest.mark.parametrize("family", [*FAMILIES, "ensemble"])
def test_shap_values_sum_to_the_probability(ensemble, patients, family):
    model = ensemble if family == "ensemble" else ensemble.members[family]
    inputs = np.vstack([NEW[:10], patients.inputs[:2]])
    total = shap_values(model, inputs, patients.inputs).sum(axis=1)
    expected = model.probability(inputs) - model.probability(patients.inputs).mean()
    np.testing.assert_allclose(total, expected, atol=1e-9)


def shapley_by_definition(function, own, other):
    orders, values = np.array(list(permutations(range(len(own))))), np.zeros(len(own))
    mixed = np.tile(other, (len(orders), 1))
    for arriving in orders.T:
        before = function(mixed)
        mixed[np.arange(len(orders)), arriving] = own[arriving]
        np.add.at(values, arriving, function(mixed) - before)
    return values / len(orders)


def test_a_deep_forests_shap_values_are_shapley_values(patients):
    forest = fit_family(families.FOREST, {"n_trees": 10}, patients, seed=0)
    background = patients.inputs[::12]
    expected = [shapley_by_definition(forest.probability, NEW[0], other) for other in background]
    np.testing.assert_allclose(
        shap_values(forest, NEW[:1], background)[0], np.mean(expected, axis=0), atol=1e-12
    )


@pytest.mark.parametrize("family", [families.CATBOOST, families.LOGISTIC])
def test_log_odds_models_get_shapley_values_scaled_to_probability(ensemble, family):
    model, pair = ensemble.members[family], NEW[:2]
    scale = np.diff(model.probability(pair)) / np.diff(model.margin(pair))
    expected = shapley_by_definition(model.margin, *pair) * scale
    np.testing.assert_allclose(shap_values(model, pair[:1], pair[1:])[0], expected, atol=1e-12)


def test_boosted_shap_values_match_the_shap_package(patients, lightgbm_booster):
    background = on_grid(patients.inputs).astype(float)
    explainer = shap.TreeExplainer(lightgbm_booster, background, model_output="probability")
    ours = shap_values(families.from_lightgbm(lightgbm_booster), NEW[:10], patients.inputs)
    np.testing.assert_allclose(ours, explainer.shap_values(on_grid(NEW[:10])), atol=1e-6)


def test_an_opaque_model_gets_values_that_sum_to_its_probability(patients):
    fitted = KNeighborsClassifier().fit(patients.inputs, patients.is_msa)

    class Opaque:
        def probability(self, inputs):
            return fitted.predict_proba(inputs)[:, 1]

    model, background = Opaque(), patients.inputs[::4]
    expected = model.probability(NEW[:3]) - model.probability(background).mean()
    np.testing.assert_allclose(shap_values(model, NEW[:3], background).sum(1), expected, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_learns_from_ten_rows(patients, family):
    few = patients.baseline().rows(np.r_[0:5, 19:24])
    assert not is_constant(fit_family(family, CANDIDATES[family][-1], few, seed=0), few.inputs)


def test_constant_models_are_refused(patients):
    alike = Patients(np.ones((48, 6)), patients.group, patients.person, patients.site)
    with pytest.raises(InputError, match="no classifier"):
        fit_ensemble(alike, FAMILIES, np.random.default_rng(0))


def test_no_split_lies_at_a_patients_value(ensemble):
    for family in set(FAMILIES) - {families.LOGISTIC}:
        trees = ensemble.members[family]
        assert (trees.threshold[trees.left != LEAF] % GRID_STEP == 0).all()
