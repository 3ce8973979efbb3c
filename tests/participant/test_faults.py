import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from het_bids.cli.main import het_bids
from het_bids.dataset.records import Record
from het_bids.dataset.scans import Visit
from het_bids.workflow.pool import side_by_side

COMMAND = [str(Path(sys.executable).with_name("het-bids"))]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def write_times(folder):
    return {path.parts[-3]: path.stat().st_mtime_ns for path in Path(folder).rglob("*_dseg.tsv")}


@pytest.fixture
def clean_run(study):
    arguments = study(12)
    assert het_bids(arguments) == 0
    expected = contents(arguments[1])
    shutil.rmtree(arguments[1])
    return arguments, expected


def test_a_rerun_redoes_only_what_changed(tmp_path, study, freesurfer_subject):
    arguments = study(5)
    dataset = contents(tmp_path / "bids")
    assert het_bids(arguments) == 0
    before = write_times(tmp_path / "out")
    os.utime(tmp_path / "fs/sub-00/stats/aseg.stats", (0, 0))
    freesurfer_subject(tmp_path / "fs/sub-01", seed=99)
    next(tmp_path.glob("out/sub-02/anat/*.json")).unlink()
    record = tmp_path / "out/sub-03/sub-03_record.json"
    content = json.loads(record.read_text())
    next(iter(content["Results"].values()))["settings"]["HetBidsVersion"] = "0.0.1"
    record.write_text(json.dumps(content))
    assert het_bids(arguments) == 0
    redone = {name for name, at in write_times(tmp_path / "out").items() if at != before[name]}
    assert redone == {"sub-01", "sub-02", "sub-03"}
    assert contents(tmp_path / "bids") == dataset


def test_a_bad_scan_fails_its_own_visit_by_name(tmp_path, skeleton, capsys):
    files = ["sub-1/anat/sub-1_T1w.nii.gz", "sub-2/dwi/sub-2_dwi.nii.gz"]
    bids = skeleton(tmp_path / "bids", *files)
    assert het_bids([str(bids), str(tmp_path / "out"), "participant", "--nprocs=1"]) == 1
    message = capsys.readouterr().err
    assert "sub-1_T1w.nii.gz is empty" in message
    assert "sub-2_dwi.nii.gz has no .bval file" in message
    assert "Traceback" not in message
    assert list(Record.of(tmp_path / "out", Visit("sub-1")).failures) == ["anat"]


def test_kills_at_random_moments_change_nothing(clean_run):
    arguments, expected = clean_run
    rng = np.random.default_rng(0)
    for _ in range(4):
        job = subprocess.Popen(COMMAND + arguments, stderr=subprocess.PIPE, start_new_session=True)
        n_done = len(write_times(arguments[1]))
        next(line for line in job.stderr if f"[{n_done + 1}/".encode() in line)
        time.sleep(rng.uniform(0, 0.03))
        os.killpg(job.pid, signal.SIGKILL)
        job.communicate()
        if len(write_times(arguments[1])) >= 11:
            break
    assert het_bids(arguments) == 0
    assert contents(arguments[1]) == expected


def test_jobs_can_share_an_output_folder(clean_run):
    arguments, expected = clean_run
    jobs = [subprocess.Popen(COMMAND + arguments, stderr=subprocess.DEVNULL) for _ in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert contents(arguments[1]) == expected


def test_a_full_disk_loses_nothing(clean_run):
    resource = pytest.importorskip("resource")
    arguments, expected = clean_run

    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    job = subprocess.run(
        COMMAND + arguments, preexec_fn=allow_small_files_only, capture_output=True, text=True
    )
    assert job.returncode == 1
    assert os.strerror(errno.EFBIG) in job.stderr
    assert "Traceback" not in job.stderr
    assert het_bids(arguments) == 0
    assert contents(arguments[1]) == expected


def test_a_killed_worker_costs_only_its_own_job():
    jobs = ["1 + 1", "__import__('os').kill(__import__('os').getpid(), 9)", "2 + 2"]
    assert [answer for _, answer in side_by_side(eval, jobs, 1)] == [2, None, 4]


def test_scratch_files_go_away(tmp_path, study):
    assert het_bids([*study(1), "--work_dir", str(tmp_path / "work")]) == 0
    assert not list((tmp_path / "work").iterdir())


def test_a_nipype_plugin_gives_the_same_files(tmp_path, study):
    arguments = study(1)
    assert het_bids(arguments) == 0
    expected = contents(arguments[1])
    shutil.rmtree(arguments[1])
    (tmp_path / "plugin.yml").write_text("plugin: MultiProc\nplugin_args: {n_procs: 1}")
    assert het_bids([*arguments, "--use-plugin", str(tmp_path / "plugin.yml")]) == 0
    assert contents(arguments[1]) == expected
