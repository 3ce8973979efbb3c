"""What the report says and draws, also when data are missing or odd."""

import re
from html import escape, unescape

import numpy as np
import pandas as pd
import pytest

from het_bids.regions.table import PAIRED, PONS, REGIONS
from het_bids.report import brain
from het_bids.report.change_charts import winsorised
from het_bids.report.figures import mean_het, significant_effects
from het_bids.report.maps import painted_brain
from het_bids.simulate.cohort import REGION_NAMES
from het_bids.workflow import report


def page_of(folder):
    return unescape(re.sub(r"data:image[^\"]*", "", (folder / "report.html").read_text()))


def test_a_full_study_leaves_nothing_out_and_links_to_every_file(reported):
    page = page_of(reported)
    assert "left out:" not in page
    assert "Visits are ordered by date (acq_time)" in page
    assert "Research software" in page
    linked = {reported / name for name in re.findall(r'<a href="([^#"][^"]*)"', page)}
    assert all(path.exists() for path in linked)
    assert set((reported / "figures").iterdir()) < linked
    assert len(list((reported / "figures").iterdir())) == 7


def test_a_simple_marker_that_does_as_well_is_named(reported, read_tsv):
    rows = read_tsv(reported / "auc_comparisons.tsv")
    assert ((rows["ci_low"] > 0) == (rows["verdict"] == "HET is better")).all()
    rival = rows.query("contrast == 'MSA-C_vs_PD' and against == 'cerebellar_wm_volume'").iloc[0]
    assert rival["verdict"] == "no difference shown"
    assert re.search(r"MSA-C vs PD:</b> HET volume [^<]*Cerebellar WM volume", page_of(reported))


@pytest.mark.parametrize(("modality", "sign"), [("volume", -1), ("md", 1)])
def test_the_maps_light_up_the_planted_regions(study, read_tsv, modality, sign):
    tests, means = (
        read_tsv(study[1] / "group" / name).query(f"modality == '{modality}'")
        for name in ("regional_tests.tsv", "regional_het_means.tsv")
    )
    views = brain.brain_views(brain.best_parcellation(tests["region"].unique(), False), None)
    planted = {"MSA-C": (PONS, *PAIRED["Cerebellum-White-Matter"]), "MSA-P": PAIRED["Putamen"]}

    def tint(maps, row):
        pixels = painted_brain(maps.values[row, "Baseline"], views, maps.colour_scale()).astype(int)
        return sign * (pixels[..., 0] - pixels[..., 2])

    for group, labels in planted.items():
        inside = np.isin(views.labels, labels)
        effects, het = (
            tint(significant_effects(tests), f"{group} vs PD"),
            tint(mean_het(means), group),
        )
        assert inside.sum() > 500
        assert effects[inside].min() > 20
        assert np.mean(effects[~inside & (views.labels > 0)] != 0) < 0.1
        # Of two regions that say the same, the model may weigh just one.
        assert inside.flat[het.argmax()]


def test_a_sum_never_hides_its_parts_and_a_side_stays_on_its_side():
    labels = brain.labels_of_features(["Brain-Stem", "Pons", "Putamen_R", "x"], "aparcaseg")
    assert labels == {"Brain-Stem": (173, 175), "Pons": (PONS,), "Putamen_R": (51,)}
    views = brain.brain_views("aparcaseg", None)
    left, right = (np.argwhere(views.labels == label)[:, 1].max() for label in PAIRED["Putamen"])
    assert left < right


def test_eve_regions_are_drawn_on_the_eve_atlas(shared_data):
    names = [region.name for region in REGIONS["Eve"]]
    assert brain.best_parcellation(names, has_eve=True) == "Eve"
    assert brain.best_parcellation(names, has_eve=False) == "wmparc"
    views = brain.brain_views("Eve", shared_data / "eve")
    labels = brain.labels_of_features(names, "Eve")
    for name in ("Pons", "Middle-Cerebellar-Peduncle", "Cerebellum-White-Matter", "Putamen"):
        assert np.isin(views.labels, labels[name]).sum() > 200, name


def test_winsorising_moves_only_the_extremes():
    values = pd.Series([*range(40), 1000.0])
    assert winsorised(values).tolist() == [1, *range(1, 40), 39]


def test_a_bare_table_gets_a_grid_and_a_reason_for_each_gap(
    cohort, het_table, hostile, tmp_path, read_tsv
):
    names = {name: f"roi{n}" for n, name in enumerate(REGION_NAMES)} | {"Pons": hostile + "\x01"}
    table = cohort.query("visit == 1")[["ID", "dx", *REGION_NAMES]].rename(columns=names)
    assert het_table(table.assign(dx=table["dx"].str[:3]), tmp_path) == 0
    folder, page = tmp_path / "group", page_of(tmp_path / "group")
    for line in (
        "Trajectories left out: nobody has a second visit",
        "Patients per arm left out: nobody has a second visit",
        "MSA-P against PD left out",
        "The MSA atrophy index left out: no volume is named like",
        "Age alone left out",
    ):
        assert line in page
    assert read_tsv(folder / "auc.tsv")["contrast"].tolist() == ["MSA_vs_PD"]
    assert not list(folder.glob("figures/*.png"))
    assert "&lt;img src=x" in (folder / "figures" / "regional_tests_volume_grid.svg").read_text()
    assert "\x01" not in (folder / "figures" / "weights_volume.svg").read_text()
    assert "<img src=x" not in (folder / "report.html").read_text()


@pytest.fixture
def new_people(cohort):
    """Unknown to the saved model, with whole-year ages and no dates."""
    table = cohort.drop(columns=["date", "site", "scanner"]).round({"age": 0})
    return table.assign(**{name: table[name] * 1.001 for name in REGION_NAMES})


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(report, "draw_figures", lambda *_: {})


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize(
    ("options", "follow_up"),
    [
        ((), None),
        (("--visit-interval=6",), "3"),
        (("--time-column=elapsed", "--time-unit=weeks"), "2"),
        (("--time-column=visit", "--time-unit=years"), "2"),
    ],
)
def test_time_comes_only_from_what_the_user_states(
    new_people, reported, het_table, tmp_path, read_tsv, options, follow_up
):
    table = new_people.assign(elapsed=(new_people["visit"] - 1) * 50.3)
    assert het_table(table, tmp_path, "--model", reported / "model", *options) == 0
    visits = read_tsv(tmp_path / "group" / "markers.tsv").query("timepoint == '12-month'")
    assert set(visits["session_id"]) == {follow_up} - {None}
    assert ("the time between visits is not known" in page_of(tmp_path / "group")) == (not options)
    assert (read_tsv(tmp_path / "group" / "auc.tsv")["variance_factor"] == 1).all()


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--time-column=elapsed", "--time-unit"),
        ("--time-column=weeks", "Correct --time-column"),
        ("--umsars-column=rating", "Correct --umsars-column"),
        ("--visit-interval=0", "months above 0"),
    ],
)
def test_a_wrong_option_is_refused_before_training(
    cohort, het_table, tmp_path, capsys, option, words
):
    assert het_table(cohort, tmp_path, option) != 0
    assert words in capsys.readouterr().err
    assert not (tmp_path / "group").exists()


@pytest.mark.usefixtures("without_figures")
def test_named_columns_are_used_and_are_not_features(cohort, het_table, tmp_path, read_tsv):
    table = cohort.drop(columns=["site", "date"]).rename(columns={"umsars_total": "rating"})
    table = table.assign(elapsed=table["visit"] * 11.7, rating=table["rating"] + 0.1)
    options = "--time-column=elapsed", "--time-unit=months", "--umsars-column=rating"
    assert het_table(table, tmp_path, *options) == 0
    assert set(read_tsv(tmp_path / "group" / "weights.tsv")["region"]) == set(REGION_NAMES)
    assert set(read_tsv(tmp_path / "group" / "correlations.tsv")["n"]) == {13, 23}


def test_people_that_the_model_has_seen_stay_out(cohort, reported, het_table, tmp_path, read_tsv):
    assert het_table(cohort, tmp_path, "--model", reported / "model") == 0
    assert read_tsv(tmp_path / "group" / "auc.tsv").empty
    assert set(read_tsv(tmp_path / "group" / "markers.tsv")["group"]) == {"CON"}
    assert "AUC left out: it needs 3 MSA and 3 PD" in page_of(tmp_path / "group")


@pytest.mark.parametrize("scale", [1, 1.001])
def test_one_undiagnosed_visit_gets_a_report(cohort, reported, het_table, tmp_path, hostile, scale):
    visit = cohort.loc[[40], REGION_NAMES].mul(scale).assign(ID=hostile)
    assert het_table(visit, tmp_path, "--model", reported / "model") == 0
    source = (tmp_path / "group" / "report.html").read_text()
    assert escape(hostile[:28]) in source
    assert ("in-sample" if scale == 1 else "final-model") in source


def test_the_papers_protocol_draws_its_maps_with_a_warning(cohort, het_table, tmp_path, read_tsv):
    table = cohort.query("visit == 1")[["ID", "dx", "age", "Pons", "Putamen", "Caudate", "insula"]]
    assert het_table(table, tmp_path, "--protocol=paper", "--search-draws=1") == 0
    assert "drawn as published, and are not valid tests" in page_of(tmp_path / "group")
    assert read_tsv(tmp_path / "group" / "regional_het_published.tsv")["q"].notna().any()
    assert (tmp_path / "group" / "figures" / "regional_het_published_volume.png").exists()


def test_a_failing_report_keeps_the_scores(
    new_people, reported, het_table, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(report, "build_study", lambda *_: 1 / 0)
    assert het_table(new_people, tmp_path, "--model", reported / "model") == 1
    assert "the report failed" in capsys.readouterr().err
    assert (tmp_path / "group" / "het.tsv").exists()


def test_any_number_of_processes_writes_the_same_files(cohort, reported, het_table, tmp_path):
    assert het_table(cohort, tmp_path, "--nprocs=2") == 0
    for path in reported.rglob("*.*"):
        assert path.read_bytes() == (tmp_path / "group" / path.relative_to(reported)).read_bytes()


def test_the_overview_links_to_pages_and_shows_what_went_wrong(study, read_tsv, hostile):
    folder, page = study[1] / "group", page_of(study[1] / "group")
    status = read_tsv(folder / "quality.tsv").set_index(["participant_id", "session_id"])["status"]
    assert status[status != "passed"].to_dict() == {
        ("sub-02", "ses-10"): "flagged",
        ("sub-03", "ses-10"): "failed",
    }
    assert len(set(re.findall(r'href="\.\./(sub-\d+\.html)"', page))) == 19
    assert all(words in page for words in (hostile, "the image is cut short", "moved"))
    assert "Diffusion images were processed as follows: denoising; a tensor fit." in page
    used = read_tsv(folder / "markers.tsv").query("session_id == 'ses-10'")
    assert set(used.query("participant_id == 'sub-02'")["marker"]) == {"het_md", "cerebellar_wm_md"}
    assert not {"sub-03", "sub-04"} & set(used["participant_id"])
