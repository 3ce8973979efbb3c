"""The demo's path on a smaller study: simulated scans in, scores out."""

import json
import shutil
from importlib.metadata import version

import pandas as pd
import pytest

from het_bids.cli.main import het_bids
from het_bids.dataset.collect import collect_measures
from het_bids.dataset.discovery import list_visits
from het_bids.dataset.validation import validator_errors
from het_bids.workflow.demo import run_demo
from het_bids.workflow.settings import Settings

GROUPS = {"CON": (3, 0), "PD": (3, 0), "MSA-C": (3, 1)}
HINDBRAIN = "Pons|Brain-?Stem|Cerebell"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    settings = Settings(folder / "bids", folder / "derivatives", nprocs=2, mem_mb=8000)
    run_demo(settings, GROUPS)
    return settings


def read(settings, name):
    return pd.read_csv(settings.out_dir / "group" / name, sep="\t")


def test_the_validator_accepts_input_and_output(demo):
    assert validator_errors(demo.bids_dir) == []
    assert validator_errors(demo.out_dir) == []


def test_a_visit_has_its_public_files(demo):
    folder = demo.out_dir / "sub-01" / "ses-1"
    names = {path.name.removeprefix("sub-01_ses-1_") for path in folder.glob("*/*")}
    stems = ("seg-aparcaseg_dseg", "seg-wmparc_dseg")
    expected = {stem + suffix for stem in stems for suffix in (".nii.gz", ".tsv", ".json")}
    assert names >= expected | {f"model-tensor_param-{m}_dwimap.nii.gz" for m in ("fa", "md")}
    assert (demo.out_dir / "sub-01.html").exists()
    assert not list(demo.out_dir.rglob(".scratch"))


@pytest.mark.parametrize(
    ("modality", "msa_is_lower"), [("volume", True), ("fa", True), ("md", False)]
)
def test_the_planted_disease_is_found(demo, modality, msa_is_lower):
    weights = read(demo, "weights.tsv").query("modality == @modality").set_index("region")["weight"]
    # Against three controls, some other region always stands out by chance.
    sizes, planted = weights.abs(), weights.index.str.contains(HINDBRAIN, case=False)
    assert planted[sizes.argmax()]
    assert sizes[planted].mean() > 4 * sizes[~planted].mean()
    scores = read(demo, "het.tsv").query("modality == @modality")
    assert scores["het"].notna().sum() == 10
    means = scores.groupby("diagnosis")["het"].mean()
    assert (means["MSA-C"] < means["PD"]) == msa_is_lower


def test_volumes_from_before_the_present_brainstem_rules_are_kept_apart(demo, tmp_path, capsys):
    out = shutil.copytree(demo.out_dir, tmp_path / "out")
    model = shutil.copytree(out / "group/model", tmp_path / "model")
    command = [str(demo.bids_dir), str(out), "group", "--anat-only", "--model", str(model)]

    def backdate(pattern):
        for path in out.glob(f"{pattern}/*/*_record.json"):
            path.write_text(path.read_text().replace(f'"{version("het_bids")}"', '"0.3.0"'))

    backdate("sub-01")
    assert het_bids(command) == 65
    assert "like sub-01_ses-1, were measured before release 0.4.0" in capsys.readouterr().err
    backdate("sub-*")
    assert het_bids(command) == 65
    assert "trained on brainstem rules" in capsys.readouterr().err
    content = json.loads((model / "model.json").read_text())
    del content["provenance"]["volume"]["brainstem_rules"]
    (model / "model.json").write_text(json.dumps(content))
    assert het_bids(command) == 0


def test_one_stripped_scan_changes_the_head_size_of_everybody(demo, tmp_path):
    def volumes(**options):
        measures = collect_measures(demo.bids_dir, out, list_visits(demo.bids_dir), **options)
        return measures.provenance["volume"]["head_size"], measures.features["volume"]["Pons"]

    out = shutil.copytree(demo.out_dir, tmp_path / "out")
    kind, by_cavity = volumes()
    assert kind == "intracranial"
    assert volumes(model_provenance={"volume": {"head_size": "affine"}})[0] == "affine"
    path = next(out.glob("sub-01/*/anat/*_dseg.json"))
    text, size = path.read_text(), str(json.loads(path.read_text())["TotalIntracranialVolume"])
    path.write_text(text.replace(size, "null".ljust(len(size))))
    kind, by_affine = volumes()
    assert kind == "affine"
    assert (by_affine != by_cavity).all()


def test_the_saved_model_scores_one_person(demo, tmp_path):
    out = shutil.copytree(demo.out_dir, tmp_path / "out")
    options = ["--model", str(demo.out_dir / "group/model"), "--participant-label", "08"]
    assert het_bids([str(demo.bids_dir), str(out), "group", *options]) == 0
    scores = pd.read_csv(out / "group/het.tsv", sep="\t")
    assert set(scores["participant_id"]) == {"sub-08"}
    assert set(scores["scored_by"]) == {"in-sample"}
