import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from het_bids.regions.table import REGIONS
from het_bids.stats.change import change_since_first
from het_bids.stats.clinical import UMSARS, clinical_scores
from het_bids.stats.comparators import atrophy_index
from het_bids.stats.region_names import recognise, region_values
from het_bids.stats.study import Kind, LeftOutError, Marker
from het_bids.stats.timeline import place_in_time, scheduled_years, usual_time_column


def visits_of(*keys, **columns):
    index = pd.MultiIndex.from_tuples([tuple(key.split()) for key in keys])
    blank = {"acq_time": pd.NaT, "age": np.nan, "site": None, "ordered_by": "name"}
    return pd.DataFrame(blank | columns, index)


def test_the_12_month_visit_is_the_nearest_within_the_window():
    dates = ["2020-01-01", "2020-11-01", "2021-02-01", "2020-01-01", "2021-06-01"]
    visits = visits_of("a 1", "a 2", "a 3", "b 1", "b 2", acq_time=pd.to_datetime(dates))
    timed = place_in_time(visits, 3)
    assert timed["timepoint"].tolist() == ["baseline", None, "12-month", "baseline", None]
    assert timed["years"].tolist() == pytest.approx(np.array([0, 305, 397, 0, 517]) / 365.25)
    assert place_in_time(visits, 6)["timepoint"].iloc[-1] == "12-month"


@pytest.mark.parametrize("ages", [[60, 61, 70, 71], [60.5, 60.5, 70.2, 70.2], [np.nan] * 4])
def test_neither_order_nor_whole_years_nor_one_age_give_a_time(ages):
    timed = place_in_time(visits_of("a 1", "a 2", "b 1", "b 2", age=ages), 3)
    assert timed["years"].isna().tolist() == [False, True, False, True]
    assert "12-month" not in set(timed["timepoint"])


def test_decimal_ages_give_a_time_only_at_sites_that_record_them():
    visits = visits_of("a 1", "a 2", "b 1", "b 2", age=[60.2, 61.3, 70, 71], site=list("xxyy"))
    assert place_in_time(visits, 3)["years"].tolist() == pytest.approx(
        [0, 1.1, 0, np.nan], nan_ok=True
    )


@pytest.mark.parametrize("labels", [("ses-1", "ses-2", "ses-3"), ("bl", "m6", "m12")])
def test_a_stated_interval_counts_a_missed_visit(labels):
    first, second, third = labels
    visits = visits_of(f"a {first}", f"a {second}", f"b {first}", f"b {third}")
    timed = place_in_time(visits, 3, stated_years=scheduled_years(visits.index, labels, 6))
    assert timed["years"].tolist() == [0, 0.5, 0, 1]


def test_labels_of_each_persons_own_are_no_schedule():
    keys = [f"p{n // 2} scan{7 * n + 100}" for n in range(12)]
    labels = [key.split()[1] for key in keys]
    assert scheduled_years(visits_of(*keys).index, labels, 12).isna().all()


def test_a_time_column_overrules_the_order_of_names():
    visits = visits_of("b x", "b y", "a x", "a y", months_since_baseline=[12, 0, 0, 11])
    timed = place_in_time(visits, 3, usual_time_column(visits))
    assert timed.index.map(" ".join).tolist() == ["b y", "b x", "a x", "a y"]
    assert timed["years"].tolist() == pytest.approx([0, 1, 0, 11 / 12])
    assert timed["ordered_by"].tolist() == ["time column"] * 2 + ["name"] * 2


@pytest.mark.parametrize("name", ["years", "month", "education_years", "disease_duration_months"])
def test_other_durations_are_not_taken_for_the_time(name):
    assert usual_time_column(pd.DataFrame({name: [1, 2]})) is None


def test_clinical_scores_are_found_by_name_and_the_umsars_parts_are_summed():
    columns = {"UMSARS_I": [10, -99], "umsars-2": [12, 9], "CASS_total": [3, 4], "tst": ["5", "?"]}
    others = {"forecast": [1, 2], "tstat": [1, 2], "umsars_date": [20, 21], "moca": [28, 29]}
    scores = clinical_scores(pd.DataFrame(columns | others))
    assert list(scores) == [UMSARS, *columns]
    assert scores[UMSARS].tolist() == pytest.approx([22, np.nan], nan_ok=True)
    assert UMSARS not in clinical_scores(pd.DataFrame({"umsars_2": [1]}))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Left-Thalamus-Proper", ("Thalamus", "left")),
        ("rh_bankssts_volume", ("bankssts", "right")),
        ("ctx-lh-insula", ("insula", "left")),
        ("cerebellar_wm_FA", ("Cerebellum-White-Matter", "both")),
        ("CerebellumCortex_R", ("Cerebellum-Cortex", "right")),
        ("cerebellum_mm3", ("Cerebellum", "both")),
        ("brainstem", ("Brain-Stem", "both")),
        ("MCP_md", ("Middle-Cerebellar-Peduncle", "both")),
        ("putamen_2", None),
        ("putamen_asymmetry", None),
        ("roi_17", None),
    ],
)
def test_regions_are_recognised_in_other_spellings(name, expected):
    assert recognise(name) == expected


def test_each_of_our_regions_is_recognised_as_itself():
    names = [region.name for regions in REGIONS.values() for region in regions]
    assert [recognise(name) for name in names] == [(name, "both") for name in names]


def test_sides_are_summed_or_averaged_and_one_side_is_not_enough():
    table = pd.DataFrame({"Putamen_L": [4.0], "Putamen_R": [6.0], "Left-Pallidum": [1.0]})
    assert region_values(table, "Putamen", is_volume=True)[0] == 10
    assert region_values(table, "Putamen", is_volume=False)[0] == 5
    assert region_values(table, "Pallidum", is_volume=True) is None
    assert region_values(table.assign(putamen_l_fa=0.2), "Putamen", is_volume=True) is None


def test_the_atrophy_index_matches_a_regression_in_controls():
    rng = np.random.default_rng(0)
    people = {"group": ["CON"] * 12 + ["MSA"] * 8, "sex": rng.choice(["F", "M"], 20)}
    visits = visits_of(*(f"p{n} 1" for n in range(20)), age=rng.normal(60, 8, 20), **people)
    names = ["Putamen", "Pallidum", "Brain-Stem", "Cerebellum-Cortex", "Cerebellum-White-Matter"]
    volumes = pd.DataFrame(rng.normal(10, 1, (20, 5)), visits.index, names)
    expected = []
    for parts in (names[:2], names[2:3], names[3:]):
        rows = visits.assign(volume=volumes[parts].sum(axis=1))
        fit = smf.ols("volume ~ age + sex", rows[:12]).fit()
        expected.append((rows["volume"] - fit.predict(rows)) / rows["volume"][:12].std())
    index = atrophy_index(volumes, visits)
    assert index.values.tolist() == pytest.approx(np.mean(expected, axis=0))
    assert atrophy_index(volumes, visits.assign(sex=None)).adjusted_for == ("age",)
    with pytest.raises(LeftOutError, match="Putamen and Pallidum"):
        atrophy_index(volumes.drop(columns="Pallidum"), visits)


@given(st.integers(0, 1), st.floats(-50, 50))
def test_a_region_or_modality_lost_at_one_visit_is_no_change(lost_at, value):
    index = visits_of("a 1", "a 2").index
    volume = pd.DataFrame([[1.0, value], [3.0, value]], index)
    volume.iloc[lost_at, 1] = np.nan
    parts = {"volume": volume, "fa": pd.DataFrame([[value]], index[[lost_at]])}
    marker = Marker("het", "HET", "", Kind.HET, -1, pd.Series([7.0, -7.0], index), parts=parts)
    assert change_since_first(marker).tolist() == [0, 1]
