from dataclasses import replace

import numpy as np
import pytest
from dipy.reconst import dti, fwdti
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from het_bids.diffusion.chain import clean_run, merge_and_fit
from het_bids.diffusion.medians import is_tissue
from het_bids.diffusion.scheme import Scheme
from het_bids.diffusion.tensor import fit_free_water, fit_tensor
from het_bids.files.images import read_series, write_image
from het_bids.simulate.dwi import protocol
from het_bids.workflow.dwi_runs import read_run

SCHEME = Scheme(*protocol(4, {1000: 20, 2000: 24}))
FIBRE = np.diag([1.5e-3, 0.4e-3, 0.3e-3])


def signal(tensor, water=0.0):
    tissue = np.exp(-SCHEME.bvals * np.einsum("ni,ij,nj->n", SCHEME.bvecs, tensor, SCHEME.bvecs))
    return ((1 - water) * tissue + water * np.exp(-SCHEME.bvals * 3e-3))[:, None].astype(np.float32)


@given(st.tuples(*[st.floats(1e-4, 2e-3)] * 3), st.integers(0, 999), st.floats(1e-3, 1e6))
def test_any_tensor_is_recovered_despite_gaps(eigenvalues, seed, scale):
    turn = Rotation.random(random_state=seed).as_matrix()
    tensor = turn @ np.diag(eigenvalues) @ turn.T
    signals = signal(tensor) * scale
    signals[np.random.default_rng(seed).choice(range(1, 48), 10)] = np.nan
    np.testing.assert_allclose(fit_tensor(signals, SCHEME).tensors[0], tensor, atol=1e-6)


def test_voxels_that_cannot_be_fitted_are_nan():
    signals = np.tile(signal(FIBRE), 4)
    signals[:, 0], signals[SCHEME.is_b0, 1], signals[5:, 2] = 0, np.nan, np.nan
    assert np.isnan(fit_tensor(signals, SCHEME).fa).tolist() == [True, True, True, False]
    assert np.isnan(fit_tensor(signals[:, :2], SCHEME).md).all()


@given(st.floats(0, 0.7))
def test_free_water_is_recovered(water):
    assert fit_free_water(signal(FIBRE, water), SCHEME)[0] == pytest.approx(water, abs=2e-3)


def test_free_water_equals_dipy_under_noise():
    signals = np.abs(signal(FIBRE, 0.3) + np.random.default_rng(0).normal(0, 0.02, (48, 40)))
    oracle = fwdti.FreeWaterTensorModel(SCHEME.table).fit(signals.T)
    np.testing.assert_allclose(fit_free_water(signals.astype("f"), SCHEME), oracle.f, atol=2e-3)


def test_fa_and_md_equal_dipy_nlls_on_a_real_scan(real_run):
    series = read_run(real_run("philips"), 50, False, 1).series
    signals = series.volumes[:, 30].reshape(33, -1)
    signals = signals[:, signals[0] > signals[0].mean()]
    oracle = dti.TensorModel(series.scheme.table, fit_method="NLLS").fit(signals.T.astype(float))
    fit, tissue = fit_tensor(signals, series.scheme), is_tissue(oracle.md)
    assert tissue.sum() > 3000
    np.testing.assert_allclose(fit.fa[tissue], oracle.fa[tissue], atol=1e-3)
    np.testing.assert_allclose(fit.md[tissue], oracle.md[tissue], rtol=1e-3)


@pytest.mark.parametrize("storage", ["LAS", "RAS"])
def test_callosal_fibres_fan_out_backwards_in_either_storage(real_run, tmp_path, storage):
    """Most fibres near the forceps major run back and outwards; with a mirrored bvec, inwards."""
    files = real_run("dir-AP")
    if storage == "RAS":  # reversing the first axis leaves a bvec file as it is
        write_image(tmp_path / "ras.nii", read_series(files.image).reoriented())
        files = replace(files, image=tmp_path / "ras.nii")
    run = clean_run(read_run(files, 50, False, 1).series, "canon", ())
    fit = merge_and_fit([run]).fit
    x, y, z = (np.argwhere(run.mask) @ run.series.affine[:3, :3].T + run.series.affine[:3, 3]).T
    forceps = (abs(abs(x) - 13) < 6) & (abs(y + 35) < 12) & (abs(z - 8) < 10) & (fit.fa > 0.7)
    fibres = np.linalg.eigh(fit.tensors[forceps])[1][..., -1]
    assert forceps.sum() > 30
    assert np.mean(fibres[:, 0] * fibres[:, 1] * x[forceps] < 0) > 2 / 3
