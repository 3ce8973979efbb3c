import numpy as np
import pytest
from dipy.denoise.gibbs import gibbs_removal
from dipy.denoise.localpca import mppca
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from het_bids.diffusion.denoise import denoise, restore_detail
from het_bids.diffusion.gibbs import remove_ringing
from het_bids.diffusion.rician import remove_rician_bias
from het_bids.registration import sampling


def rms(values):
    return np.sqrt(np.mean(values**2))


def low_rank(n_volumes, rng):
    clean = 20 + np.tensordot(rng.normal(0, 3, (n_volumes, 3)), rng.normal(size=(3, 14, 14, 14)), 1)
    return clean, (clean + rng.normal(size=clean.shape)).astype(np.float32)


@pytest.mark.parametrize("n_volumes", [20, 60])
def test_denoising_finds_the_noise_and_is_as_good_as_dipy(n_volumes):
    clean, noisy = low_rank(n_volumes, np.random.default_rng(0))
    oracle = np.moveaxis(mppca(np.moveaxis(noisy, 0, -1), patch_radius=2), -1, 0)
    noise_sd = denoise(noisy, np.ones(clean.shape[1:], bool))
    assert np.median(noise_sd) == pytest.approx(1, abs=0.03)
    assert rms(noisy - clean) < min(0.5, 1.1 * rms(oracle - clean))


def test_a_tract_too_faint_for_the_components_gets_most_of_its_signal_back():
    rng = np.random.default_rng(2)
    clean, noisy = low_rank(60, rng)
    tract, pattern = np.s_[:, 6:8, 6:8, 2:12], rng.choice([-0.3, 0.3], (60, 1, 1, 1))
    noisy[tract] += pattern

    def kept(volumes):
        return np.mean((volumes - clean)[tract] / pattern)

    cleaned = noisy.copy()
    denoise(cleaned, np.ones(clean.shape[1:], bool))
    assert kept(cleaned) < 0.5 * kept(noisy)
    restore_detail(cleaned, noisy)
    assert kept(cleaned) > 0.8 * kept(noisy)
    assert rms(cleaned - clean) < 0.6


def test_a_blanked_background_does_not_lower_the_noise_map():
    _, noisy = low_rank(30, np.random.default_rng(1))
    noisy[:, :6] = 0
    noise_sd = denoise(noisy, np.ones(noisy.shape[1:], bool))
    assert np.median(noise_sd[6]) == pytest.approx(1, abs=0.06)
    assert not noisy[:, :6].any()


@pytest.mark.parametrize("shape", [(48, 48), (45, 52)])
def test_unringing_flattens_a_box_as_dipy_does(shape):
    def ringing_box(size):
        """Its edges fall on voxel centres, where ringing is worst."""
        frequencies = np.fft.fftfreq(size)
        spectrum = 20 * np.sinc(20 * frequencies) * np.exp(-2j * np.pi * 23 * frequencies)
        return np.fft.ifft(spectrum).real

    image = np.outer(*map(ringing_box, shape))
    ours, oracle = image[None, None].astype(np.float32), gibbs_removal(image.copy())
    remove_ringing(ours, np.ones((1, *shape), bool))
    plateau = np.s_[15:32, 15:32]
    assert ours[0, 0][plateau].std() < min(image[plateau].std() / 3, 1.5 * oracle[plateau].std())
    assert rms(ours[0, 0] - oracle) < rms(image - oracle) / 2


@given(st.floats(0.7, 25), st.floats(0.01, 1000))
def test_rician_correction_inverts_the_expected_magnitude(snr, sd):
    volumes = np.full((1, 1, 1, 1), stats.rice.mean(snr) * sd, np.float32)
    remove_rician_bias(volumes, np.full((1, 1, 1), sd, np.float32))
    assert volumes.item() / sd == pytest.approx(snr, abs=0.01)


@given(st.integers(0, 1000), st.tuples(*[st.integers(3, 9)] * 3))
def test_interpolation_equals_scipy(seed, shape):
    rng = np.random.default_rng(seed)
    volume = rng.random(shape, np.float32)
    voxels = (rng.random((3, 50)) * (np.array(shape)[:, None] - 1)).astype(np.float32)
    for ours, order in ((sampling.linear, 1), (sampling.cubic, 3)):
        expected = ndimage.map_coordinates(volume, voxels, order=order, mode="mirror")
        np.testing.assert_allclose(ours(volume, voxels), expected, atol=1e-5)
