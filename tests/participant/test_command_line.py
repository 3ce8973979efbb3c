import ctypes
import subprocess
import sys
from pathlib import Path

import pytest

from het_bids.cli.main import het, het_bids

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "exit_code", "message"),
    [
        ("{bids} {out} session", 17, "no analysis level"),
        ("{bids} {out} participant --participant_label 1", 18, "no folder sub-1"),
        ("{bids} {out} participant --session-label 2", 18, "no session ses-2"),
        ("{bids} {bids}/results participant", 64, "inside the input dataset"),
        ("{bids} {out} participant -w {bids}", 64, "inside the input dataset"),
        ("{bids} {out} participant --nprocs 0", 64, "above 0"),
        ("{bids} {out} participant --mem lots", 64, "not a size"),
        ("{bids}/nowhere {out} participant", 66, "is not a folder"),
        ("{bids}/sub-01 {out} participant", 16, "no sub-* folders"),
        ("{bids} {out} participant --segmenter {bids}", 66, "no segmenter.json"),
        ("{bids} {out} participant -d {bids}", 65, "holds nothing of FreeSurfer"),
        ("{bids} {out} group", 66, "Run the participant level"),
    ],
)
def test_misuse_gets_one_line_and_its_exit_code(
    tmp_path, skeleton, capsys, words, exit_code, message
):
    bids = skeleton(tmp_path / "bids", "sub-01/anat/sub-01_T1w.nii.gz")
    arguments = [word.format(bids=bids, out=tmp_path / "out") for word in words.split()]
    assert het_bids(arguments) == exit_code
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_another_dataset_is_not_overwritten(tmp_path, study, skeleton, capsys):
    skeleton(tmp_path / "out")
    assert het_bids(study(1)) == 64
    assert "holds another dataset" in capsys.readouterr().err


def test_the_demo_leaves_a_users_dataset_alone(tmp_path, skeleton, capsys):
    skeleton(tmp_path / "bids")
    assert het(["demo", str(tmp_path)]) == 64
    assert "files of your own" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="the library has another name elsewhere")
def test_missing_openmp_is_explained(tmp_path, monkeypatch, capsys):
    load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name: load(f"absent-{name}"))
    assert het(["demo", str(tmp_path)]) == 1
    assert "libgomp1" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["het", "het_bids"])
def test_help_loads_nothing_heavy(command):
    script = f"from het_bids.cli.main import {command}; {command}(['--help'])"
    done = subprocess.run([sys.executable, "-Ximporttime", "-c", script], capture_output=True)
    assert b"usage:" in done.stdout
    assert b"numpy" not in done.stderr


def test_the_version_has_one_source():
    shown = subprocess.check_output([sys.executable, ROOT / "run.py", "--version"], text=True)
    assert shown == (ROOT / "version").read_text()
