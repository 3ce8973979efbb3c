import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from het_bids.dataset.scans import Visit
from het_bids.files.geometry import Image
from het_bids.regions.table import PAIRED, PONS
from het_bids.report.html import fixed
from het_bids.report.overlays import TILE_PIXELS, anatomy_strips
from het_bids.report.person_scores import Axis, drivers_of
from het_bids.workflow import pages, pages_overlays, report

VISIT = Visit("sub-a", "ses-1")


def pixels_of(jpeg):
    return np.array(PIL.Image.open(io.BytesIO(jpeg)), int)


def test_overlays_are_centred_and_upright_however_the_scan_is_stored():
    labels = np.zeros((50, 50, 50), np.int16)
    labels[5:45, 5:45, 5:45] = PAIRED["Cerebral-White-Matter"][0]
    labels[10:17, 22:29, 24:31], labels[22:29, 12:19, 8:15] = PAIRED["Putamen"][0], PONS
    upright = Image(labels, np.diag([2.0, 2, 2, 1]))
    stored = upright.reoriented(
        np.array([[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    )
    first, second = (
        anatomy_strips(one.with_data(1.0 * (one.data > 0)), one) for one in (upright, stored)
    )

    def outline_centre(strips, name, tile):
        picture = pixels_of(strips[name])[:, tile * TILE_PIXELS : (tile + 1) * TILE_PIXELS]
        is_putamen = abs(picture - [0xD5, 0x5E, 0]).sum(axis=2) < 60
        return np.argwhere(is_putamen).mean(axis=0) / TILE_PIXELS

    for strips in (first, second):
        assert outline_centre(strips, "putamen", 0) == pytest.approx([0.5, 0.5], abs=0.03)
        down, across = outline_centre(strips, "brain", 1)
        assert down < 0.49 and across < 0.42  # above the middle, and on the picture's left


@pytest.mark.parametrize(
    ("stages", "images", "n_pictures"),
    [(("anat", "dwi"), True, 5), (("anat",), True, 4), (("dwi",), True, 1), (("anat",), False, 0)],
)
def test_a_page_shows_what_the_visit_has(finish_visit, tmp_path, stages, images, n_pictures):
    finish_visit(tmp_path / "bids", tmp_path, Visit("sub-a"), images=images, stages=stages)
    page = (tmp_path / "sub-a.html").read_text()
    assert page.count("data:image/jpeg") == n_pictures
    assert ("Head motion" in page) == ("dwi" in stages)
    assert ("No pictures" in page) == (not images)
    assert "Scores appear here after the group level" in page


def test_an_unchanged_visit_is_not_drawn_or_written_again(finish_visit, tmp_path):
    finish_visit(tmp_path / "bids", tmp_path, VISIT, images=True)

    def stamps():
        files = (*tmp_path.rglob("figures/*"), tmp_path / "sub-a.html")
        return {path: path.stat().st_ino for path in files}

    before = stamps()
    pages.refresh_visit(tmp_path / "bids", tmp_path, VISIT)
    assert stamps() == before
    next(tmp_path.rglob("*.jpg")).unlink()
    pages.refresh_visit(tmp_path / "bids", tmp_path, VISIT)
    assert stamps().keys() == before.keys()


def test_a_failed_picture_costs_only_itself_and_is_tried_again(
    finish_visit, tmp_path, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        patch.setattr(pages_overlays, "fa_strip", lambda *_: 1 / 0)
        finish_visit(tmp_path / "bids", tmp_path, VISIT, images=True)
    assert "sub-a_ses-1 has no pictures" in caplog.text
    assert "Contrast to noise" in (tmp_path / "sub-a.html").read_text()
    pages.refresh_visit(tmp_path / "bids", tmp_path, VISIT)
    assert (tmp_path / "sub-a.html").read_text().count("data:image/jpeg") == 5


def test_jobs_side_by_side_leave_every_visit_on_the_page_in_order(finish_visit, tmp_path):
    visits = [Visit("sub-a", f"ses-{number}") for number in (1, 2, 9, 10)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: finish_visit(tmp_path / "bids", tmp_path, one), visits[::-1]))
    page = (tmp_path / "sub-a.html").read_text()
    places = [page.index(f'<section id="{visit}">') for visit in visits]
    assert places == sorted(places)


def test_after_the_group_level_a_page_has_scores_drivers_and_change(study, read_tsv):
    page = (study[1] / "sub-11.html").read_text()
    scores = read_tsv(study[1] / "group" / "het.tsv").query("participant_id == 'sub-11'")
    assert all(f"<b>{fixed(het)}</b>" in page for het in scores["het"])
    first, second = scores.query("modality == 'volume'")["het"]
    assert fixed(second - first, 2, "+") in page
    assert all(words in page for words in ("PD (5)", "MSA-P (4)", "<td>Pons</td>", "HET combined"))
    assert page.count("data:image/jpeg") == 10
    assert "T1w failed: the image is cut short" in (study[1] / "sub-03.html").read_text()
    assert "not scored (" in (study[1] / "sub-04.html").read_text()


def test_scores_last_until_a_result_changes(study_copy, finish_visit):
    bids, out = study_copy
    visit = Visit("sub-12", "ses-2")
    pages.refresh_visit(bids, out, visit)
    assert 'id="scores"' in (out / "sub-12.html").read_text()
    finish_visit(bids, out, visit, severity=3)
    page = (out / "sub-12.html").read_text()
    assert 'id="scores"' not in page
    assert "Run the group level again" in page


def test_scoring_one_person_reads_no_image_and_clears_the_others(
    study, study_copy, run_group, monkeypatch
):
    bids, out = study_copy
    monkeypatch.setattr(report, "draw_figures", lambda *_: {})
    monkeypatch.setattr("nibabel.load", lambda *_, **__: pytest.fail("an image was read"))
    model = study[1] / "group" / "model"
    assert run_group(bids, out, "--model", model, "--participant-label", "11") == 0
    page = (out / "sub-11.html").read_text()
    assert "in-sample" in page and page.count("data:image/jpeg") == 10
    assert 'id="scores"' not in (out / "sub-12.html").read_text()


def test_a_run_without_a_report_leaves_no_old_scores(study, study_copy, run_group):
    bids, out = study_copy
    assert run_group(bids, out, "--model", study[1] / "group" / "model", "--skip-report") == 0
    assert not any('id="scores"' in path.read_text() for path in out.glob("sub-*.html"))


def test_drivers_are_the_largest_shares_of_the_score():
    het = pd.Series({"a": 0.0, "b": -8.0, "c": np.nan, "d": 2.0})
    assert drivers_of("1", het, het / 2).regions == [("b", -2, -4), ("d", 0.5, 1)]


@given(st.floats(-500, -1), st.floats(1, 500))
def test_an_axis_has_a_few_ticks_within_its_range(low, high):
    ticks = Axis(low, high).ticks()
    assert 2 <= len(ticks) <= 8 and 0 in ticks
    assert low - 1e-9 <= min(ticks) and max(ticks) <= high + 1e-9
