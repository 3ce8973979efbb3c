"""The files that describe the app to other systems, and the Slurm recipe against a mock sbatch."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import boutiques
from het_bids.cli import bids_app
from het_bids.cli.environment import prepare_process
from het_bids.cli.main import Parser
from het_bids.regions.template import LABELS_FILE, TEMPLATE_FILE

ROOT = Path(__file__).parents[1]
DESCRIPTOR = ROOT / "boutiques" / "het_bids.json"


def test_the_descriptor_is_valid_and_current():
    boutiques.validate(str(DESCRIPTOR))
    made = subprocess.check_output([sys.executable, DESCRIPTOR.with_name("describe.py")])
    assert json.loads(made) == json.loads(DESCRIPTOR.read_text()), "run boutiques/describe.py"


def test_the_parser_takes_an_invocation_with_every_input(tmp_path):
    (plugin := tmp_path / "plugin.yml").write_text("plugin: Linear")
    invocation = {}
    for entry in json.loads(DESCRIPTOR.read_text())["inputs"]:
        usual = {"Flag": True, "Number": 2, "File": str(plugin), "String": "3"}[entry["type"]]
        value = entry.get("value-choices", [usual])[0]
        invocation[entry["id"]] = [value, value] if entry.get("list") else value
    invocation |= {"Help": False, "ToolVersion": False, "group_labels": ["0=CON"]}
    (path := tmp_path / "invocation.json").write_text(json.dumps(invocation))
    line = boutiques.execute("simulate", str(DESCRIPTOR), "-i", str(path)).stdout
    bids_app.add_arguments(parser := Parser())
    args = parser.parse_args(shlex.split(line)[1:])
    assert (args.level, args.participant_labels, args.nprocs) == ("participant", ["3", "3"], 2)
    assert args.anat_only


def test_the_image_keeps_the_files_that_we_read():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert all(f"! -name {Path(name).name}" in dockerfile for name in (TEMPLATE_FILE, LABELS_FILE))


def test_only_tags_are_deployed_and_never_with_eve():
    config = yaml.safe_load((ROOT / ".circleci/config.yml").read_text())
    *_, last = config["workflows"]["build-test-deploy"]["jobs"]
    assert last["deploy"]["filters"]["branches"] == {"ignore": "/.*/"}
    assert "--build-arg WITH_EVE=no" in str(config["jobs"]["build"])


def test_without_a_home_caches_go_to_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    prepare_process(tmp_path / "out")
    assert "NUMBA_CACHE_DIR" not in os.environ
    os.environ["HOME"] = str(tmp_path / "absent")
    prepare_process(tmp_path / "out")
    for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "TMPDIR"):
        assert Path(os.environ[name]).is_relative_to(tmp_path / "out")


MOCKS = {
    # Runs the first and the last task of an array at once.
    "sbatch": """
        while [[ $1 == --* ]]; do
            [[ $1 == --array=* ]] && last=${1#--array=1-}
            [[ $1 == --dependency=* ]] && echo "$1" >>"$CALLS"
            shift
        done
        for task in 1 $last; do SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=1 bash "$@"; done
        echo 7
    """,
    "het-bids": """(IFS='|'; echo "${*:3}") >>"$CALLS" """,
}


@pytest.fixture
def submit(tmp_path):
    for name, text in MOCKS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}")
        (tmp_path / name).chmod(0o755)

    def run(n_people, out, *options):
        for number in range(n_people):
            (tmp_path / f"my study/sub-{number:04}").mkdir(parents=True)
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CALLS": tmp_path / "calls"}
        command = [ROOT / "cluster/submit.sh", "my study", out, *options]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)

    return run


@pytest.mark.skipif(sys.platform != "linux", reason="the recipe uses GNU tools")
@pytest.mark.parametrize(
    ("n_people", "first", "last"),
    [(4, "sub-0000", "sub-0003"), (1001, "sub-0000|sub-0001", "sub-1000")],
)
def test_the_array_reaches_everybody_and_then_the_group(tmp_path, submit, n_people, first, last):
    assert submit(n_people, "out", "--site-column", "my site").returncode == 0
    options = "--nprocs|1|--site-column|my site"
    assert (tmp_path / "calls").read_text().splitlines() == [
        f"participant|{options}|--participant-label|{first}",
        f"participant|{options}|--participant-label|{last}",
        "--dependency=afterany:7",
        f"group|{options}",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="the recipe uses GNU tools")
def test_the_recipe_writes_nothing_in_the_dataset(tmp_path, submit):
    assert b"inside the input dataset" in submit(1, "my study/out").stderr
    assert not (tmp_path / "my study/out").exists()
