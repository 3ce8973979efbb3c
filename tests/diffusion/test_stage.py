import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from het_bids.diffusion.scheme import world_axes
from het_bids.diffusion.tensor import fit_tensor
from het_bids.files.geometry import Grid
from het_bids.files.images import read_labels, read_series
from het_bids.regions import table
from het_bids.simulate.dwi import acquire, protocol, simulate_dwi
from het_bids.simulate.dwi_phantom import distorted, true_labels, write_run
from het_bids.simulate.dwi_tissue import draw_tissue
from het_bids.workflow.dwi import process_dwi

BVALS, BVECS = protocol(2, {1000: 12})


def run_stage(runs, anatomy, prefix, entity="seg-wmparc", **options):
    options = {
        "atlas_dir": None,
        "n_threads": 1,
        "seed": 0,
        "provenance": {"Sources": ["x"]},
    } | options
    written = process_dwi(runs, anatomy, prefix, **options)
    assert sorted(written) == sorted(prefix.parent.glob(f"{prefix.name}_*"))
    stem = prefix.with_name(f"{prefix.name}_{entity}_dseg")
    rows = pd.read_csv(stem.with_suffix(".tsv"), sep="\t", index_col="index")
    return rows, json.loads(stem.with_suffix(".json").read_text())


@pytest.fixture(scope="module")
def simulate(labels, grid, tmp_path_factory):
    def simulate(brain=labels, grid=grid, scheme=(BVALS, BVECS), direction=None, **changes):
        scan = simulate_dwi(brain, grid, *scheme, np.random.default_rng(1), snr=40, **changes)
        return write_run(tmp_path_factory.mktemp("raw") / "dwi", scan, *scheme, direction)

    return simulate


@pytest.fixture(scope="module")
def healthy(simulate, anatomy, tmp_path_factory):
    run, prefix = simulate(), tmp_path_factory.mktemp("out") / "sub-01"
    return run, prefix, *run_stage([run], anatomy, prefix)


def test_the_table_is_the_median_of_the_written_maps(healthy, grid):
    _, prefix, rows, sidecar = healthy
    fa, md = (
        nib.load(f"{prefix}_model-tensor_param-{name}_dwimap.nii.gz") for name in ("fa", "md")
    )
    np.testing.assert_allclose(fa.affine, grid.affine)
    labels = read_labels(prefix.with_name("sub-01_seg-wmparc_dseg.nii.gz")).data
    pons = (labels == table.PONS) & (md.get_fdata() <= 2e-3) & (md.get_fdata() >= 7e-5)
    expected = [pons.sum(), np.median(fa.get_fdata()[pons]), 1e6 * np.median(md.get_fdata()[pons])]
    assert rows.loc[table.PONS].tolist()[1:] == pytest.approx(expected)
    assert np.isnan(fa.get_fdata()[0, 0, 0])
    assert (sidecar["QualityFlags"], sidecar["Sources"]) == ([], ["x"])
    assert "MP-PCA denoising" in sidecar["Steps"]


def test_threads_change_no_byte(healthy, anatomy, tmp_path):
    run, prefix, *_ = healthy
    run_stage([run], anatomy, tmp_path / prefix.name, n_threads=2)
    for path in prefix.parent.iterdir():
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()


def test_planted_changes_show_in_their_regions_alone(
    healthy, simulate, labels, grid, series_of, anatomy, tmp_path
):
    def ideal_putamen_md(factor):
        """Neighbouring tissue and free water dilute a change even in a perfect scan."""
        tissue = draw_tissue(labels, np.random.default_rng(1), md_factor={12: factor})
        series = series_of(acquire(tissue, grid, BVALS, BVECS), BVALS, BVECS)
        putamen = true_labels(labels, series.grid).data == 12
        return np.median(fit_tensor(series.volumes[:, putamen], series.scheme).md)

    run = simulate(fa_factor={table.PONS: 0.75}, md_factor={12: 1.2})
    rows, before = run_stage([run], anatomy, tmp_path / "sub")[0], healthy[2]
    fa, md = rows.fa_median / before.fa_median, rows.md_median / before.md_median
    assert fa[[table.PONS, 5001]].tolist() == pytest.approx([0.75, 1], abs=0.05)
    rise = ideal_putamen_md(1.2) / ideal_putamen_md(1)
    assert md[[12, 51]].tolist() == pytest.approx([rise, 1], abs=0.04)


def test_two_shells_give_free_water(simulate, anatomy, tmp_path):
    run = simulate(scheme=protocol(3, {1000: 12, 2000: 12}), free_water_rise={7: 0.1})
    rows, _ = run_stage([run], anatomy, tmp_path / "sub")
    assert rows.fw_median[7] - rows.fw_median[46] == pytest.approx(0.1, abs=0.03)
    assert (tmp_path / "sub_model-freewater_param-fw_dwimap.nii.gz").exists()


def test_opposite_encodings_are_fitted_apart(healthy, simulate, labels, anatomy, tmp_path):
    runs = [simulate(distorted(labels, mm), direction=name) for name, mm in (("AP", 6), ("PA", -6))]
    rows, sidecar = run_stage(runs, anatomy, tmp_path / "sub")
    assert sidecar["SeparateFits"] == 2
    assert rows.fa_median[table.PONS] == pytest.approx(healthy[2].fa_median[table.PONS], abs=0.03)


def test_regions_outside_the_field_of_view_are_missing(healthy, simulate, grid, anatomy, tmp_path):
    raised = grid.affine @ nib.affines.from_matvec(np.eye(3), [0, 0, 14])
    rows, sidecar = run_stage(
        [simulate(grid=Grid((48, 56, 30), raised))], anatomy, tmp_path / "sub"
    )
    assert rows.fa_median[[table.MEDULLA, table.PONS, 7]].isna().all()
    assert rows.fa_median[5001] == pytest.approx(healthy[2].fa_median[5001], abs=0.02)
    assert 0.8 < sidecar["Quality"]["BrainCoverage"] < 0.93


def test_preprocessed_runs_are_only_fitted(healthy, anatomy, tmp_path):
    rows, sidecar = run_stage([healthy[0]], anatomy, tmp_path / "sub", preprocessed=True)
    assert not any("denoising" in step or "motion" in step for step in sidecar["Steps"])
    assert "MeanMotionMm" not in sidecar["Quality"]
    assert rows.md_median[5001] == pytest.approx(healthy[2].md_median[5001], rel=0.03)


def test_storing_a_real_scan_another_way_moves_no_fa(real_run, shared_data, anatomy, tmp_path):
    run = real_run("supine")
    scan = read_series(run.image)
    other = scan.reoriented(np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]))
    nib.Nifti1Image(other.data * 0.0137, other.affine).to_filename(tmp_path / "other.nii")
    old, new = (world_axes(image.affine, fsl_convention=True) for image in (scan, other))
    np.savetxt(tmp_path / "other.bvec", new.T @ old @ np.loadtxt(run.bvec))
    restored = replace(run, image=tmp_path / "other.nii", bvec=tmp_path / "other.bvec")
    first, second = (
        run_stage([files], anatomy, tmp_path / name, "atlas-Eve", atlas_dir=shared_data / "eve")[0]
        for name, files in (("a", run), ("b", restored))
    )
    np.testing.assert_allclose(first.fa_median, second.fa_median, atol=0.01)
    assert first.fa_median[list(table.EVE_PAIRS["Splenium-Corpus-Callosum"])].min() > 0.45
    first, second = (pd.read_csv(tmp_path / f"{n}_seg-wmparc_dseg.tsv", sep="\t") for n in "ab")
    np.testing.assert_allclose(first.fa_median, second.fa_median, atol=0.01)
