"""Awkward visits, made from real scans and run as users run them."""

import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from het_bids.cli.main import het_bids
from het_bids.regions.table import PAIRED, PONS

OLDER_HEAD = "bids-older/sub-IXI072/anat/sub-IXI072_T1w.nii.gz"


def run(bids, *options):
    out = bids.with_name("out")
    words = [bids, out, "participant", "--skip-bids-validation", "--nprocs=1", *options]
    assert het_bids(list(map(str, words))) == 0
    return out


def result(out, person, pattern):
    (path,) = out.glob(f"{person}/*/*{pattern}_dseg.tsv")
    rows = pd.read_csv(path, sep="\t", index_col="index")
    return rows, json.loads(path.with_suffix(".json").read_text())


def save(path, data, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(data.astype(np.float32), affine).to_filename(path)


@pytest.fixture(scope="module")
def heads(shared_data, tmp_path_factory):
    """One person with three runs, of which the last is cut off; and one with MP2RAGE's noise."""
    bids = tmp_path_factory.mktemp("heads") / "bids"
    head = nib.as_closest_canonical(nib.load(shared_data / OLDER_HEAD))
    t1w, anat = head.get_fdata(), bids / "sub-runs/anat"
    save(anat / "sub-runs_run-01_T1w.nii.gz", t1w, head.affine)
    save(anat / "sub-runs_run-02_T1w.nii.gz", t1w[..., : t1w.shape[2] * 2 // 3], head.affine)
    save(anat / "sub-runs_ce-gad_run-03_T1w.nii.gz", t1w, head.affine)
    # Where there is no signal, a UNI image takes any value of its range.
    white = np.percentile(t1w[t1w > t1w.mean()], 90)
    is_silent = ndimage.median_filter(t1w, 3) < 0.07 * white
    noise = np.random.default_rng(0).uniform(0, 1.3 * white, t1w.shape)
    uni = np.where(is_silent, noise, np.minimum(t1w, 1.3 * white))
    save(bids / "sub-uni/anat/sub-uni_acq-mp2rage_T1w.nii.gz", uni, head.affine)
    return run(bids)


def test_a_flagged_run_gives_way_to_a_sound_one_without_contrast_agent(heads):
    _, sidecar = result(heads, "sub-runs", "aparcaseg")
    assert sidecar["Sources"] == ["bids:raw:sub-runs/anat/sub-runs_run-01_T1w.nii.gz"]
    assert len(sidecar["UnusedRuns"]) == 2
    assert sidecar["QualityFlags"] == []


def test_noise_around_the_head_is_measured_rightly_or_flagged(heads):
    def measures(rows, sidecar):
        regions = (PAIRED["Putamen"], (PONS,), PAIRED["Cerebellum-Cortex"], (1028, 2028))
        volumes = [rows["volume_mm3"][list(labels)].sum() for labels in regions]
        return [*volumes, sidecar["TotalIntracranialVolume"]]

    plain, noisy = (result(heads, person, "aparcaseg") for person in ("sub-runs", "sub-uni"))
    assert noisy[1]["QualityFlags"] or measures(*noisy) == pytest.approx(measures(*plain), rel=0.08)


@pytest.fixture(scope="module")
def diffusion(shared_data, tmp_path_factory):
    """A scan in two runs with shared gradients, then the same scan as QSIPrep would store it."""
    folder = tmp_path_factory.mktemp("diffusion")
    (image,) = shared_data.glob("bids-scans/sub-canon/*/dwi/*dir-AP*_dwi.nii.gz")
    bval, bvec = (image.with_suffix("").with_suffix(suffix) for suffix in (".bval", ".bvec"))
    (raw := folder / "bids/sub-1/dwi").mkdir(parents=True)
    for number in (1, 2):
        shutil.copy(image, raw / f"sub-1_run-{number}_part-mag_dwi.nii.gz")
    (raw / "sub-1_run-1_part-phase_dwi.nii.gz").touch()
    for path in (bval, bvec):
        shutil.copy(path, raw / f"sub-1_dwi{path.suffix}")
    run(folder / "bids")

    scan = nib.load(image)
    assert nib.aff2axcodes(scan.affine) == ("L", "A", "S")
    (prepared := folder / "qsiprep/sub-1/dwi").mkdir(parents=True)
    stem = prepared / "sub-1_space-ACPC_desc-preproc_dwi"
    scan.as_reoriented(np.array([[0, 1], [1, -1], [2, 1]])).to_filename(f"{stem}.nii.gz")
    shutil.copy(bval, f"{stem}.bval")
    np.savetxt(f"{stem}.bvec", np.loadtxt(bvec) * [[1], [-1], [1]])
    return run(folder / "bids", "--derivatives", folder / "qsiprep")


def test_no_run_vanishes(diffusion):
    _, sidecar = result(diffusion, "sub-1", "-1_seg-wmparc")
    assert [name[-25:] for name in sidecar["Sources"]] == [
        f"run-{number}_part-mag_dwi.nii.gz" for number in (1, 2)
    ]
    assert "alignment and merging of runs" in sidecar["Steps"]


def test_qsipreps_images_are_only_fitted_and_sit_beside_ours(diffusion):
    ours, _ = result(diffusion, "sub-1", "-1_seg-wmparc")
    theirs, sidecar = result(diffusion, "sub-1", "rec-qsiprep_seg-wmparc")
    assert sidecar["Source"] == "qsiprep"
    assert not any("denoising" in step or "motion" in step for step in sidecar["Steps"])
    assert (ours["fa_median"] - theirs["fa_median"]).abs().median() < 0.025
