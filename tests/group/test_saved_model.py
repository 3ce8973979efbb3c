import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from het_bids.score.model_file import load_model
from het_bids.simulate.cohort import REGION_NAMES, CohortDesign, simulate_cohort
from het_bids.workflow.group_estimator import HetEstimator

SCORES = ["het", "p_msa", "p_msa_c", "weight_coverage", "scored_by", "call"]
FORMAT_1 = Path(__file__).with_name("model_format_1")


@pytest.fixture
def fresh():
    return simulate_cohort(CohortDesign(10, 3, 3, 3, n_visits=1, effect=2), seed=2)


@pytest.fixture
def model(trained):
    return "--model", trained / "model"


def test_the_diagnosis_changes_no_score(fresh, scored, model):
    expected = scored(fresh, *model)[SCORES]
    assert (expected["scored_by"] == "final-model").all()
    for table in (fresh.drop(columns="dx"), fresh.assign(dx=fresh["dx"].to_numpy()[::-1])):
        scores = scored(table, *model, "--diagnosis-column=dx")
        pd.testing.assert_frame_equal(scores[SCORES], expected, check_exact=True)


def test_one_visit_scores_as_it_does_among_others(fresh, scored, model):
    expected = scored(fresh, *model).iloc[12]
    alone = fresh.iloc[[12]].drop(columns=["dx", "visit"]).assign(other_region=0.123)
    alone = alone[alone.columns[::-1]].rename(columns=str.upper)
    assert scored(alone, *model).loc[0, SCORES].tolist() == expected[SCORES].tolist()


def test_training_visits_are_recognised_and_kept_out_of_statistics(
    cohort, scored, model, tmp_path, read_tsv
):
    later = cohort.tail(1).assign(visit=3, Pons=lambda table: table["Pons"] * 0.99)
    renamed = pd.concat([cohort, later]).assign(ID=lambda table: "x" + table["ID"])
    scores = scored(renamed, *model)
    is_patient = (cohort["dx"] != "CON").tolist()
    assert (scores["scored_by"] == "in-sample").tolist() == [*is_patient, False]
    assert "another visit of this person" in scores["flags"].iloc[-1]
    performance = read_tsv(tmp_path / "group" / "performance.tsv").iloc[0]
    assert (performance["n_msa"], performance["n_pd"]) == (0, 0)
    assert np.isnan(performance["auc_het"])


def test_the_model_holds_no_id_and_no_measurement(trained, cohort, read_tsv):
    (path,) = (trained / "model").iterdir()
    text = path.read_text()
    assert json.loads(text)["format_version"] == 1
    assert not any(person in text for person in cohort["ID"])
    stored = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text), float)
    z = read_tsv(trained / "regional_het.tsv")["z"]
    measured = np.concatenate([cohort[REGION_NAMES].to_numpy().ravel(), cohort["age"]])
    assert not set(stored.round(12)) & set(measured.round(12))
    assert not set(stored.round(6)) & set(z[z.abs() > 1].round(6))


def test_another_region_set_or_source_is_refused_by_name(fresh, refused, model):
    assert "lack insula, Pons" in refused(fresh.drop(columns=["Pons", "insula"]), *model)
    assert "'SynthSeg'" in refused(fresh, *model, "--feature-source=SynthSeg")
    assert "scores volume, and these data have fa" in refused(fresh, *model, "--modality=fa")


def test_visits_unlike_training_are_flagged(fresh, scored, model):
    fresh["age"] = [30] + [60] * 18
    fresh.loc[1, REGION_NAMES[20:35]] *= 0.5
    fresh["site"] = [None, None, "elsewhere"] + [None] * 16
    scores = scored(fresh, *model)
    assert "age outside" in scores["flags"][0]
    assert scores["flags"][1] == "pattern far from both diseases"
    assert pd.isna(scores["call"][1])
    assert scores["flags"][2] == "site without controls"


def test_prevalence_moves_p_msa_and_nothing_else(fresh, scored, model):
    even, rare = scored(fresh, *model), scored(fresh, *model, "--prevalence=0.1")
    odds = [scores["p_msa"] / (1 - scores["p_msa"]) for scores in (even, rare)]
    np.testing.assert_allclose(odds[1], odds[0] / 9, rtol=1e-4)
    assert rare["het"].equals(even["het"])


def test_a_new_sites_controls_recentre_the_model(trained, fresh, scored, refused, model):
    plain, recentred = scored(fresh, *model)["het"], scored(fresh, *model, "--recentre")["het"]
    assert abs(recentred[:10].mean()) < 0.4
    saved = load_model(trained / "model").models["volume"]
    fresh[saved.regions] -= 2 * saved.normaliser.sd
    assert (scored(fresh, *model)["het"] - plain).max() < -2
    np.testing.assert_allclose(scored(fresh, *model, "--recentre")["het"], recentred, atol=1e-5)
    assert "needs 3 controls" in refused(fresh[8:], *model, "--recentre")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "format version 2"),
        ('"left": [1,', '"left": [0,', "damaged"),
        ('"sd": [', '"sd": [1, ', "damaged"),
        ('"scorer"', '"other"', "damaged"),
        ("}}", "", "not valid JSON"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(trained, fresh, refused, tmp_path, old, new, message):
    text = (trained / "model" / "model.json").read_text()
    (tmp_path / "model.json").write_text(text.replace(old, new))
    assert message in refused(fresh, "--model", tmp_path)


def test_a_model_of_format_1_still_gives_its_scores():
    """Never write this folder again: it stands for the models that labs have saved."""
    visits = pd.read_csv(FORMAT_1 / "visits.csv")
    expected = pd.read_csv(FORMAT_1 / "scores.csv")
    scores = HetEstimator.load(FORMAT_1).transform(visits)
    pd.testing.assert_frame_equal(scores[list(expected)], expected)


def test_the_estimator_is_the_command(trained, cohort, fresh, scored, model, read_tsv, tmp_path):
    shuffled = cohort.sample(frac=1, random_state=0)
    estimator = clone(HetEstimator(cv_seeds=1))
    out_of_fold = estimator.fit_transform(shuffled.drop(columns="dx"), shuffled["dx"])
    assert out_of_fold.index.equals(shuffled.index)
    expected = read_tsv(trained / "het.tsv")
    np.testing.assert_allclose(out_of_fold["het"].sort_index(), expected["het"], rtol=1e-6)

    new, expected = fresh.drop(columns="dx"), scored(fresh, *model)
    np.testing.assert_allclose(estimator.predict_proba(new)[:, 0], expected["p_msa"], rtol=1e-6)
    np.testing.assert_allclose(estimator.regional(new).mean(axis=1), expected["het"], rtol=1e-6)
    assert (
        estimator.predict(new).tolist() == np.where(expected["p_msa"] > 0.5, "MSA", "PD").tolist()
    )
    assert estimator.score(new, fresh["dx"]) > 0.8
    estimator.save(tmp_path / "saved")
    loaded = HetEstimator.load(tmp_path / "saved")
    pd.testing.assert_frame_equal(loaded.transform(new), estimator.transform(new), check_exact=True)
    recentred = loaded.recentre(fresh).transform(new)["het"]
    np.testing.assert_allclose(recentred, scored(fresh, *model, "--recentre")["het"], rtol=1e-6)
