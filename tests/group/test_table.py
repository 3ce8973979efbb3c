"""`het table` from the command line."""

import json

import numpy as np
import pandas as pd
import pytest

from het_bids.score import published
from het_bids.score.autogluon import autogluon_installed
from het_bids.simulate.cohort import REGION_NAMES
from het_bids.workflow import group_outputs

HINDBRAIN = ["Cerebellum-White-Matter", "Cerebellum-Cortex", "Pons", "Brain-Stem"]


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_every_table_has_a_sidecar_that_describes_its_columns(trained, read_tsv):
    names = "excluded het model_comparison performance regional_het seed_scores shap visits weights"
    assert sorted(path.stem for path in trained.glob("*.tsv")) == names.split()
    for path in trained.glob("*.tsv"):
        sidecar = json.loads(path.with_suffix(".json").read_text())
        assert all(sidecar[column]["Description"] for column in read_tsv(path))
        assert (sidecar["Settings"]["random_seed"], sidecar["AssumedPrevalence"]) == (0, 0.5)
    fixed = "participant_id session_id diagnosis modality het p_msa weight_coverage scored_by"
    assert list(read_tsv(trained / "het.tsv"))[:8] == fixed.split()


def test_the_written_tables_add_up(trained, read_tsv):
    scores, regional = read_tsv(trained / "het.tsv"), read_tsv(trained / "regional_het.tsv")
    means = regional.groupby(["participant_id", "session_id"])["het"].mean()
    np.testing.assert_allclose(means, scores["het"], atol=1e-5)
    shap = read_tsv(trained / "shap.tsv").groupby("participant_id")
    totals = shap["shap"].sum() + shap["base_value"].first()
    np.testing.assert_allclose(totals, shap["prediction"].first(), atol=1e-5)
    assert len(totals) == 16


def test_files_do_not_depend_on_processes_or_the_tables_order(trained, cohort, scored, tmp_path):
    scored(cohort.sample(frac=1, random_state=0).iloc[:, ::-1], "--nprocs=2")
    assert contents(tmp_path / "group") == contents(trained)


def test_other_column_names_and_labels_give_the_same_scores(trained, cohort, scored, read_tsv):
    cohort["dx"] = cohort["dx"].map({"CON": 0, "PD": 1, "MSA-C": 2, "MSA-P": 3})
    cohort = cohort.rename(columns={"ID": "who", "visit": "wave", "dx": "kind", "age": "alter"})
    options = "--id-column who --visit-column wave --diagnosis_column kind --age-column alter"
    labels = "--group-labels 0=CON 1=PD 2=msa-c 3=MSA-P"
    scores = scored(cohort, *options.split(), *labels.split())
    pd.testing.assert_frame_equal(scores, read_tsv(trained / "het.tsv"))


def test_awkward_people_and_regions_are_scored_or_explained(
    cohort, scored, tmp_path, read_tsv, caplog
):
    person = cohort["ID"]
    cohort.loc[person == "P0024", "dx"] = "=PSP"
    cohort.loc[person == "P0023", "dx"] = None
    cohort.loc[(person == "P0022") & (cohort["visit"] == 2), "dx"] = "MSA-P"
    cohort.loc[(person == "P0009") & (cohort["visit"] == 2), HINDBRAIN] = np.nan
    cohort.loc[cohort["dx"] == "CON", "insula"] = 0.004
    (tmp_path / "out.csv").write_text("participant_id,session_id,reason\nsub-P0010,2,motion\n")
    scores = scored(cohort, "--exclude-visits", tmp_path / "out.csv")

    scores = scores.set_index(["participant_id", "session_id"])
    untrained = scores.loc[["P0022", "P0023", "P0024"]]
    assert (untrained["scored_by"] == "final-model").all()
    assert untrained["het"].notna().all()
    assert scores.loc[("P0024", "1"), "diagnosis"] == "'=PSP"
    assert scores.loc[("P0009", "2"), ["het", "p_msa"]].isna().all()
    assert len(scores) == len(cohort) - 1
    excluded = read_tsv(tmp_path / "group" / "excluded.tsv")
    reasons = dict(
        excluded.fillna({"participant_id": "insula"})[["participant_id", "reason"]].values
    )
    assert reasons.pop("P0009").startswith("weight coverage 0.")
    assert reasons == {
        "P0010": "excluded by out.csv: motion",
        "P0022": "diagnosis changes between visits (PD to MSA-P)",
        "P0023": "no diagnosis",
        "P0024": "other diagnosis (=PSP)",
        "insula": "constant in controls",
    }
    assert all(reason in caplog.text for reason in reasons.values())


def test_one_scan_under_two_ids_is_not_trained_on(cohort, scored, tmp_path, read_tsv):
    scored(pd.concat([cohort, cohort.tail(1).assign(ID="copy")]))
    excluded = read_tsv(tmp_path / "group" / "excluded.tsv")
    assert excluded["participant_id"].tolist() == ["P0024", "copy"]
    assert set(excluded["reason"]) == {"same values as another person"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[table["dx"] != "CON"], "no controls"),
        (lambda table: table[table["ID"] < "P0020"], "8 controls, 9 MSA and 2 PD"),
        (lambda table: table.drop(columns="dx"), "no diagnosis"),
        (lambda table: table.drop(columns=REGION_NAMES), "no regional measures"),
        (lambda table: pd.concat([table, table[:1]]), "rows 2 and 50: duplicate visit"),
    ],
)
def test_an_untrainable_table_gets_one_clear_line(cohort, refused, tmp_path, change, message):
    assert message in refused(change(cohort))
    assert not (tmp_path / "group").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--prevalence=10", "between 0 and 1"),
        ("--recentre", "Add --model"),
        ("--group-labels=CON=PSP", "'PSP' is not a group"),
        ("--site-column=clinic", "no column 'clinic'"),
        ("--feature-columns=Ponz", "Ponz"),
        ("--model=nowhere", "holds no model.json"),
    ],
)
def test_a_wrong_option_gets_one_clear_line(cohort, refused, option, message):
    assert message in refused(cohort, option)


@pytest.mark.skipif(autogluon_installed(), reason="tests its absence")
def test_asking_for_a_missing_autogluon_names_the_extra(cohort, refused):
    assert "het_bids[autogluon]" in refused(cohort, "--autogluon")


def test_an_exclusion_that_matches_nobody_is_refused(cohort, refused, tmp_path):
    (tmp_path / "out.csv").write_text("participant_id\nP0001\nP1\n")
    assert "row 3" in refused(cohort, "--exclude-visits", tmp_path / "out.csv")


def test_a_failed_run_leaves_the_earlier_results_whole(
    trained, cohort, scored, refused, tmp_path, monkeypatch
):
    scored(cohort, "--model", trained / "model")
    before = contents(tmp_path / "group")

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(group_outputs, "save_model", full_disk)
    assert "No space" in refused(cohort[:5], "--model", trained / "model")
    assert contents(tmp_path / "group") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["group", "table.csv"]


def test_results_set_aside_by_a_killed_run_come_back(trained, cohort, scored, tmp_path):
    before = scored(cohort, "--model", trained / "model")
    (tmp_path / "group").rename(tmp_path / ".previous-group")
    (tmp_path / ".partial-group").mkdir()
    pd.testing.assert_frame_equal(scored(cohort, "--model", tmp_path / "group" / "model"), before)
    assert contents(tmp_path / "group" / "model") == contents(trained / "model")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["group", "table.csv"]


def test_somebody_elses_group_folder_is_not_replaced(cohort, refused, tmp_path):
    (tmp_path / "group").mkdir()
    (tmp_path / "group" / "thesis.txt").write_text("mine")
    assert "not HET results" in refused(cohort)
    assert contents(tmp_path / "group") == {"thesis.txt": b"mine"}


def test_the_papers_protocol_adds_its_score(cohort, scored, tmp_path, read_tsv, monkeypatch):
    short = {name: space | {"n_trees": [5]} for name, space in published.SEARCH_SPACES.items()}
    monkeypatch.setattr(published, "SEARCH_SPACES", short)
    monkeypatch.setattr(published, "autogluon_installed", lambda: False)
    scores = scored(cohort, "--protocol=paper", "--search-draws=1")
    assert scores["het_published"].isna().equals(scores["diagnosis"] == "CON")
    regional = read_tsv(tmp_path / "group" / "regional_het.tsv")
    means = regional.groupby(["participant_id", "session_id"])["het_published"].mean()
    np.testing.assert_allclose(means, scores["het_published"], atol=1e-4)
    compared = read_tsv(tmp_path / "group" / "model_comparison.tsv").query("protocol == 'paper'")
    assert set(compared["family"]) == set(short)
