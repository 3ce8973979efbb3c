import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from het_bids.cli.main import het_bids
from het_bids.dataset.collect import collect_measures
from het_bids.dataset.discovery import list_visits
from het_bids.dataset.imports import freesurfer, synthseg
from het_bids.dataset.scans import Visit
from het_bids.errors import InputError

VISIT = Visit("sub-01", "ses-1")


def test_real_freesurfer_stats_keep_their_own_numbers(tmp_path, skeleton, shared_data):
    releases = {"sub-aomic": 6, "sub-bert": 6, "sub-v7": 7}
    bids = skeleton(tmp_path / "bids", *(f"{one}/anat/{one}_T1w.nii.gz" for one in releases))
    source = shared_data / "freesurfer"
    assert het_bids([str(bids), str(tmp_path / "out"), "participant", "-d", str(source)]) == 0
    for person, release in releases.items():
        stem = f"{person}_rec-freesurfer{release}_seg-aparcaseg_dseg.tsv"
        path, stats = tmp_path / "out" / person / "anat" / stem, source / person / "stats"
        ours = pd.read_csv(path, sep="\t", index_col="name")["volume_mm3"]
        aseg = pd.read_csv(stats / "aseg.stats", sep=r"\s+", comment="#", header=None)
        aparc = pd.read_csv(stats / "rh.aparc.stats", sep=r"\s+", comment="#", header=None)
        assert ours[aseg[4]].tolist() == aseg[3].tolist()
        assert ours["ctx-rh-" + aparc[0]].tolist() == aparc[3].tolist()
        head_size = json.loads(path.with_suffix(".json").read_text())["TotalIntracranialVolume"]
        assert f", {head_size:f}, mm^3" in (stats / "aseg.stats").read_text()


@pytest.mark.parametrize(
    ("name", "made_with", "source"),
    [
        ("sub-01_ses-1", {"release": "8.0.0"}, "freesurfer8"),
        ("sub-01/ses-1", {}, "freesurfer7"),
        ("sub-01_ses-1.long.sub-01", {}, "freesurfer7long"),
        ("sub-01_ses-1_T1w", {"aparc": "aparc.DKTatlas.mapped"}, "fastsurfer"),
        ("sub-01_ses-1", {"aseg": "aseg+DKT", "aparc": None}, "fastsurferseg"),
    ],
)
def test_sources_are_told_apart(tmp_path, freesurfer_subject, name, made_with, source):
    for other in ("sub-01", "sub-01_ses-10", "sub-010_ses-1"):
        freesurfer_subject(tmp_path / other, putamen=2)
    freesurfer_subject(tmp_path / name, **made_with)
    (found,) = freesurfer.read_visit(tmp_path, VISIT, is_only_visit=False)
    assert found.source == source
    assert found.volumes_mm3[12] < 6000


def test_fastsurfers_longitudinal_stream_is_a_source_of_its_own(tmp_path, freesurfer_subject):
    for name in ("sub-01", "sub-01_ses-1", "sub-02", "sub-03"):
        freesurfer_subject(tmp_path / name, aparc="aparc.DKTatlas.mapped")
    (tmp_path / "sub-01/base-tps.fastsurfer").write_text("sub-01_ses-1\n")
    (tmp_path / "sub-01_ses-1.long.sub-01").symlink_to("sub-01_ses-1")
    (tmp_path / "sub-03/base-tps").write_text("unfinished\n")

    def sources(person):
        found = freesurfer.read_visit(tmp_path, Visit(person, "ses-1"), is_only_visit=True)
        return [one.source for one in found]

    assert sources("sub-01") == ["fastsurferlong"]
    assert sources("sub-02") == ["fastsurfer"]
    assert sources("sub-03") == [], "a template is no visit"


def test_brainstem_parts_and_damaged_stats(tmp_path, freesurfer_subject):
    freesurfer_subject(subject := tmp_path / "sub-01")
    (subject / "mri").mkdir()
    parts = "Medulla 4100.123456\nPons 14000.5\nSCP 250\nMidbrain 6000\nWhole_brainstem 24350\n"
    (subject / "mri/brainstemSsVolumes.v13.txt").write_text(parts)
    (found,) = freesurfer.read_visit(tmp_path, VISIT, is_only_visit=True)
    assert [found.volumes_mm3[n] for n in (173, 174, 175)] == [6000, 14000.5, 4100.123456]
    aseg = subject / "stats/aseg.stats"
    aseg.write_text(aseg.read_text().rpartition("\n")[0])
    with pytest.raises(InputError, match=r"aseg\.stats is cut short"):
        freesurfer.read_visit(tmp_path, VISIT, is_only_visit=True)


def test_synthseg_rows_are_matched_by_scan(tmp_path):
    header = "subject,total intracranial,left putamen,right putamen,left cerebellum cortex,"
    header += "right cerebellum cortex,brain-stem,left ventral DC,ctx-rh-insula\n"
    rows = "sub-01_ses-2_T1w,2,2,2,2,2,2,2,2\nsub-01_ses-1_T1w,1.4e6,1,2,3,4,5,6,7\n"
    (tmp_path / "volumes.csv").write_text(header + rows)
    (found,) = synthseg.read_visit(tmp_path, VISIT, is_only_visit=False)
    assert found.volumes_mm3 == {12: 1, 51: 2, 8: 3, 47: 4, 16: 5, 28: 6, 2035: 7}
    assert found.intracranial_mm3 == 1.4e6


SYNTHSEG_OF_ONE_SCAN = (
    ",total intracranial,left putamen,right putamen,left cerebellum cortex,"
    "right cerebellum cortex,brain-stem\r\nT1,1.4e6,1,2,3,4,5\r\n"
)


def test_a_synthseg_file_of_one_scan_is_known_by_its_path(tmp_path):
    (tmp_path / "sub-01_ses-1_volumes.csv").write_text(SYNTHSEG_OF_ONE_SCAN)
    (found,) = synthseg.read_visit(tmp_path, VISIT, is_only_visit=False)
    assert found.volumes_mm3 == {12: 1, 51: 2, 8: 3, 47: 4, 16: 5}


@pytest.mark.parametrize(
    "text", [SYNTHSEG_OF_ONE_SCAN[:-6], SYNTHSEG_OF_ONE_SCAN.replace(",", ";")]
)
def test_a_changed_synthseg_file_is_refused_by_name(tmp_path, text):
    (tmp_path / "sub-01_ses-1_volumes.csv").write_text(text)
    with pytest.raises(InputError, match=r"volumes\.csv lacks volumes"):
        synthseg.read_visit(tmp_path, VISIT, is_only_visit=False)


def test_sources_sit_side_by_side_and_are_never_mixed(tmp_path, study, freesurfer_subject, capsys):
    arguments = study(3)
    bids, out = map(Path, arguments[:2])

    def collected(*sources):
        return collect_measures(bids, out, list_visits(bids), sources=sources)

    assert het_bids(arguments) == 0
    shutil.rmtree(tmp_path / "fs")
    for person in ("sub-00", "sub-01"):
        freesurfer_subject(tmp_path / "fs" / person, release="8.1.0")
    assert het_bids(arguments) == 1
    assert "has no result for sub-02" in capsys.readouterr().err
    assert collected().provenance["volume"]["source"] == "freesurfer7"
    newer = collected("freesurfer8")
    assert len(newer.features["volume"]) == 2
    assert newer.excluded["participant_id"].tolist() == ["sub-02"]

    freesurfer_subject(tmp_path / "fs/sub-02", release="8.1.0")
    assert het_bids(arguments) == 0
    with pytest.raises(InputError, match="Choose one with --source"):
        collected()


def test_a_head_size_that_went_astray_is_flagged(tmp_path, study):
    arguments = study(2)
    stats = tmp_path / "fs/sub-01/stats/aseg.stats"
    stats.write_text(stats.read_text().replace("1500000.125", "900000"))
    assert het_bids(arguments) == 0
    bids, out = map(Path, arguments[:2])
    flags = collect_measures(bids, out, list_visits(bids)).flags
    assert flags["participant_id"].tolist() == ["sub-01"]


def test_group_scores_imported_volumes(tmp_path, study):
    arguments = study(18)
    assert het_bids(arguments) == 0
    assert het_bids([*arguments[:2], "group", "--cv-seeds", "2", "--nprocs", "1"]) == 0
    weights = pd.read_csv(tmp_path / "out/group/weights.tsv", sep="\t", index_col="region")
    assert weights["weight"].abs().idxmax() in ("Putamen", "Striatum")
