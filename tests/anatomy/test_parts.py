import hashlib
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from het_bids.anatomy.agreement import dice, hausdorff_95_mm
from het_bids.anatomy.patchwork.close_up import putamen_centres, standardised, with_close_ups
from het_bids.anatomy.patchwork.predict import Patchwork
from het_bids.anatomy.patchwork.pyramid import coarsened, cut_context, cut_patch
from het_bids.anatomy.patchwork.segmenter import SHIPPED_FOLDER, Segmenter
from het_bids.anatomy.pipeline import segment_t1w
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.simulate.atrophy import Atrophy, warped


def ball(centre, radius, size=40):
    return radius**2 > ((np.indices((size,) * 3).T - centre) ** 2).sum(axis=-1).T


@given(st.tuples(*[st.integers(2, 8)] * 3), st.sampled_from([(5, 2), (2, 1)]))
def test_a_patch_and_its_context_show_the_same_place(start, sizes_mm):
    parent_mm, voxel_mm = sizes_mm
    ramp = np.tensordot([1, 2, 3], np.indices((90, 90, 90)), 1).astype(np.float32)
    start = np.array(start)
    patch = cut_patch(coarsened(ramp, voxel_mm), start)
    context = cut_context(coarsened(ramp, parent_mm)[None], parent_mm, start * voxel_mm, voxel_mm)
    np.testing.assert_allclose(context[0], coarsened(patch, 2), rtol=1e-4)


def test_agreement_against_brute_force():
    first, second, sizes = ball((18, 20, 20), 8), ball((22, 19, 20), 6), np.array([1, 2, 0.5])
    rims = [np.argwhere(mask & ~ndimage.binary_erosion(mask)) * sizes for mask in (first, second)]
    distances = cdist(*rims)
    expected = max(np.percentile(distances.min(axis=axis), 95) for axis in (0, 1))
    assert hausdorff_95_mm(first, second, sizes) == pytest.approx(expected)
    assert dice(np.array([1, 1, 1, 0], bool), np.array([0, 0, 1, 1], bool)) == 0.4


@pytest.mark.parametrize("factor", [0.5, 0.8, 1.3])
def test_simulated_atrophy_meets_its_target_and_spares_the_neighbour(factor):
    labels = 24 * ball((30, 30, 30), 28, 60)
    labels[ball((20, 30, 30), 10, 60)], labels[ball((41, 30, 30), 10, 60)] = 12, 13
    field = Atrophy(Image(labels, np.eye(4)), fluid=[24], voxel_mm=1).displacement_mm(
        {(12,): factor}
    )
    masks = [Image((labels == label).astype(np.float32), np.eye(4)) for label in (12, 13)]
    ratios = [warped(mask, field, order=1).data.sum() / mask.data.sum() for mask in masks]
    assert ratios == pytest.approx([factor, 1], abs=0.04)


@pytest.mark.parametrize("kind", ["blank", "noise", "phantom"])
def test_what_is_no_head_is_refused_or_flagged(kind):
    noise = np.random.default_rng(0).rayleigh(size=(80,) * 3)
    data = {"blank": 0 * noise, "noise": noise, "phantom": noise + 40 * ball((40,) * 3, 28, 80)}[
        kind
    ]
    try:
        reasons = segment_t1w(
            Image(data.astype(np.float32), np.diag([2.5, 2.5, 2.5, 1]))
        ).quality.flags
    except InputError as error:
        reasons = [str(error)]
    assert reasons


@given(st.integers(3, 10), st.integers(3, 10))
def test_each_putamen_is_found_however_unequal_they_are(left_radius, right_radius):
    left, right = ball((15, 30, 40), left_radius, 80), ball((62, 35, 38), right_radius, 80)
    np.testing.assert_allclose(putamen_centres(left | right), [(15, 30, 40), (62, 35, 38)])
    assert putamen_centres(left) == putamen_centres(left & right) == []


def test_close_ups_go_back_where_they_were_cut_and_count_half():
    truth = ball((15, 30, 40), 7, 80) | ball((62, 35, 38), 6, 80) | ball((58, 41, 38), 3, 80)
    t1w = np.random.default_rng(0).uniform(0.9, 1, truth.shape) * ~truth
    finds_dark = SimpleNamespace(run=lambda _, inputs: [inputs["box"][0] < -3])
    part = np.s_[5:75, 20:50, 28:50]
    guess = np.roll(truth, 2, axis=1)[part].astype(np.float32)
    found = with_close_ups(finds_dark, t1w, guess, part)
    np.testing.assert_array_equal(found, (guess + truth[part]) / 2)


@given(st.floats(0.1, 10), st.floats(-1, 1))
def test_a_close_up_is_the_same_at_any_brightness_and_contrast(gain, offset):
    box = np.random.default_rng(0).normal(size=(8, 8, 8))
    np.testing.assert_allclose(standardised(gain * box + offset), standardised(box), atol=1e-9)


def test_a_segmenter_of_format_1_keeps_its_name_and_lacks_only_the_close_up(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER, tmp_path / "segmenter")
    (folder / "putamen.onnx").unlink()
    digest = hashlib.sha256(
        b"".join((folder / f"level-{n}mm.onnx").read_bytes() for n in (5, 2, 1))
    )
    description = {"FormatVersion": 1, "VoxelSizes": [5, 2, 1], "SHA256": digest.hexdigest()}
    (folder / "segmenter.json").write_text(json.dumps(description))
    stored = Segmenter.open(folder)
    assert stored.name == f"patchwork-{digest.hexdigest()[:8]}" != Segmenter.open().name
    assert Patchwork(stored).close_up is None


@pytest.mark.parametrize("name", ["level-1mm.onnx", "putamen.onnx"])
def test_changed_weights_are_refused(tmp_path, name):
    folder = shutil.copytree(SHIPPED_FOLDER, tmp_path / "segmenter")
    assert Segmenter.open(folder).name == Segmenter.open().name
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6
    (folder / name).write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged or changed"):
        Segmenter.open(folder)


def test_the_runtime_keeps_no_telemetry(tmp_path):
    """With it on, a device ID and a queue of events appear in the home."""
    script = (
        "from het_bids.anatomy.pipeline import Predictor, Segmenter; Predictor(Segmenter.open())"
    )
    subprocess.run([sys.executable, "-c", script], env={"HOME": tmp_path}, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
