"""The tables of one run, against plain computations from its input and from `het.tsv`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from het_bids.score.training import TrainingOptions, train
from het_bids.simulate.cohort import as_cohort

WHITE = "Cerebellum-White-Matter"


@pytest.fixture(scope="module")
def rows(cohort, reported, read_tsv):
    """The input, with each visit's scores."""
    scores = read_tsv(reported / "het.tsv").astype({"session_id": int})
    return cohort.merge(scores, left_on=["ID", "visit"], right_on=["participant_id", "session_id"])


def patients(rows, group, visit):
    chosen = rows[(rows["visit"] == visit) & rows["dx"].str.match(f"{group}|PD")]
    return chosen, chosen["dx"] != "PD"


@pytest.mark.parametrize("group", ["MSA", "MSA-C", "MSA-P"])
@pytest.mark.parametrize(("timepoint", "visit"), [("baseline", 1), ("12-month", 2)])
def test_aucs_and_effect_sizes(reported, read_tsv, rows, group, timepoint, visit):
    chosen, is_msa = patients(rows, group, visit)
    aucs, sizes = (
        read_tsv(reported / name).set_index(["contrast", "timepoint", "marker"])
        for name in ("auc.tsv", "effect_sizes.tsv")
    )
    columns = {"het_volume": "het", "cerebellar_wm_volume": WHITE, "putamen_volume": "Putamen"}
    for marker, column in columns.items():
        key, values = (f"{group}_vs_PD", timepoint, marker), chosen[column]
        assert aucs.loc[key, "auc"] == pytest.approx(roc_auc_score(is_msa, -values))
        student = stats.ttest_ind(values[is_msa], values[~is_msa]).statistic
        d = student * (1 / is_msa.sum() + 1 / (~is_msa).sum()) ** 0.5
        assert sizes.loc[key, "d"] == pytest.approx(d, rel=1e-4)


def test_auc_tsv_has_its_public_columns_and_allows_for_training(reported, read_tsv):
    auc = read_tsv(reported / "auc.tsv")
    assert list(auc)[:6] == ["marker", "contrast", "timepoint", "auc", "ci_low", "ci_high"]
    assert {"msa_atrophy_index", "age"} < set(auc["marker"])
    assert ((auc["variance_factor"] > 1) == (auc["marker"] == "het_volume")).all()


def test_table_1(reported, read_tsv, rows):
    first = rows[rows["visit"] == 1]
    of_msa, of_pd = (first[first["dx"].str.startswith(name)] for name in ("MSA", "PD"))
    table = read_tsv(reported / "demographics.tsv").set_index(["group", "variable"])
    umsars = table.loc[("MSA", "UMSARS total"), ["n", "mean", "sd"]].tolist()
    assert umsars == pytest.approx(of_msa["umsars_total"].agg(["count", "mean", "std"]).tolist())
    assert table.loc[("PD", "Women"), "count"] == (of_pd["sex"] == "F").sum()
    p = read_tsv(reported / "demographics_tests.tsv").set_index(["contrast", "variable"])["p"]
    counts = [one["sex"].value_counts()[["F", "M"]] for one in (of_msa, of_pd)]
    assert p["MSA_vs_PD", "Women"] == pytest.approx(stats.fisher_exact(counts).pvalue)


def test_regional_tests_are_corrected_map_by_map(reported, read_tsv, rows):
    tests = read_tsv(reported / "regional_tests.tsv")
    for _, one in tests.groupby(["contrast", "timepoint"]):
        assert one["q"].tolist() == pytest.approx(stats.false_discovery_control(one["p"]), rel=1e-5)
    found = tests.set_index(["contrast", "timepoint", "region"]).loc[
        "MSA-C_vs_PD", "12-month", WHITE
    ]
    chosen, is_msa = patients(rows, "MSA-C", 2)
    pair = chosen[WHITE][is_msa], chosen[WHITE][~is_msa]
    expected = {
        "t-test": stats.ttest_ind(*pair, equal_var=False),
        "Mann-Whitney": stats.mannwhitneyu(*pair),
    }
    assert found["p"] == pytest.approx(expected[found["test"]].pvalue, rel=1e-5)


def test_regional_het_has_means_and_no_tests(reported, read_tsv, rows):
    means = read_tsv(reported / "regional_het_means.tsv")
    assert not {"p", "q"} & set(means)
    assert not (reported / "regional_het_published.tsv").exists()
    whole = means.groupby(["group", "timepoint"])["mean_het"].mean()["MSA-P", "baseline"]
    assert whole == pytest.approx(
        rows.query("dx == 'MSA-P' and visit == 1")["het"].mean(), rel=1e-5
    )


def test_correlations_and_trial_sizes_use_change_per_year(reported, read_tsv, rows):
    first, second = (patients(rows, "MSA", visit)[0].set_index("ID") for visit in (1, 2))
    years = (pd.to_datetime(second["date"]) - pd.to_datetime(first["date"])).dt.days / 365.25
    het, umsars = ((second[name] - first[name]) / years for name in ("het", "umsars_total"))
    is_msa = first["dx"] != "PD"
    found = read_tsv(reported / "correlations.tsv").query("marker == 'het_volume'")
    assert found["scope"].tolist() == ["within MSA", "MSA and PD pooled"]
    expected = [stats.spearmanr(het[is_msa], umsars[is_msa]), stats.spearmanr(het, umsars)]
    assert found[["rho", "p"]].to_numpy() == pytest.approx(np.array(expected), rel=1e-5)
    sizes = read_tsv(reported / "trial_size.tsv").query("group == 'MSA'").set_index("marker")
    for marker, rates in (("het_volume", het[is_msa]), ("umsars_total", umsars[is_msa])):
        patients_per_arm = 2 * 7.84888 * rates.var() / (0.3 * rates.mean()) ** 2
        assert sizes.loc[marker, "n_per_arm"] == np.ceil(patients_per_arm)


def test_annual_change_finds_the_simulated_rates(reported, read_tsv):
    rates = read_tsv(reported / "annual_change.tsv").set_index(["marker", "group"])
    assert rates.loc[("umsars_total", "MSA"), "ci_low"] < 12
    assert rates.loc[("umsars_total", "MSA"), "ci_high"] > 12
    assert rates.loc[("het_volume", "MSA"), "ci_high"] < 0


def test_a_change_of_scanner_is_flagged(reported, read_tsv, cohort):
    flagged = read_tsv(reported / "change.tsv").query("scanner_changed")
    assert set(flagged["participant_id"]) == {cohort.loc[31, "ID"]}
    assert "umsars_total" not in set(flagged["marker"])
    assert "changed scanner or site between visits: 1." in (reported / "report.html").read_text()


def test_calibration_bins_hold_every_patient_at_this_cohorts_prevalence(reported, read_tsv, rows):
    chosen, is_msa = patients(rows, "MSA", 1)
    odds = chosen["p_msa"] / (1 - chosen["p_msa"]) * is_msa.sum() / (~is_msa).sum()
    bins = read_tsv(reported / "calibration.tsv")
    assert bins["n"] @ bins["observed"] == pytest.approx(is_msa.sum())
    assert bins["n"] @ bins["predicted"] == pytest.approx((odds / (1 + odds)).sum(), rel=1e-5)


def test_a_left_out_site_is_scored_by_a_model_that_never_saw_it(reported, read_tsv, cohort, rows):
    sites = read_tsv(reported / "auc_sites.tsv").query(
        "marker == 'het_volume' and contrast == 'MSA_vs_PD' and timepoint == 'baseline'"
    )
    found = sites.set_index(["design", "site"])["auc"]
    chosen, is_msa = patients(rows[rows["site"] == "B"], "MSA", 1)
    assert found["within-site", "B"] == pytest.approx(roc_auc_score(is_msa, -chosen["het"]))
    model = train(as_cohort(cohort[cohort["site"] == "A"]), TrainingOptions(n_seeds=0)).model
    het = model.score(as_cohort(chosen), 0.5).table["het"]
    assert found["leave-one-site-out", "B"] == pytest.approx(roc_auc_score(is_msa, -het))


def test_every_column_is_described(reported, study, read_tsv):
    for path in (*reported.glob("*.tsv"), study[1] / "group" / "quality.tsv"):
        sidecar = json.loads(path.with_suffix(".json").read_text())
        assert path.stem == "visits" or set(read_tsv(path)) <= set(sidecar), path
