from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import from_matvec

from het_bids.diffusion.scheme import Scheme
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.simulate.dwi import protocol
from het_bids.simulate.dwi_phantom import write_run
from het_bids.workflow.dwi_runs import fittable_groups, read_run

BVALS, BVECS = protocol(1, {1000: 8})
LAS = from_matvec(np.diag([-2.0, 2, 3]))


@pytest.fixture
def write(tmp_path):
    def write(bvals=BVALS, bvecs=BVECS, affine=LAS, n_volumes=None):
        numbered = np.ones((4, 5, 6, 1)) * np.arange(n_volumes or len(bvals))
        return write_run(tmp_path / "run", Image(numbered, affine), bvals, bvecs)

    return write


def read(files, b0_threshold=50, preprocessed=False):
    return read_run(files, b0_threshold, preprocessed, 1)


def test_columns_a_byte_order_mark_and_crlf_read_as_rows_do(write):
    expected = read(files := write()).series.scheme
    np.savetxt(files.bvec, BVECS, "%.6f", "\t", "\r\n", encoding="utf-8-sig")
    np.savetxt(files.bval, BVALS)
    scheme = read(files).series.scheme
    np.testing.assert_array_equal(scheme.bvecs, expected.bvecs)
    np.testing.assert_array_equal(scheme.bvals, expected.bvals)


@pytest.mark.parametrize("vector", [0, np.nan, 0.57735])
def test_a_small_b_value_is_a_b0_whatever_its_vector(write, vector):
    scheme = read(write(np.maximum(BVALS, 5), np.vstack([[vector] * 3, BVECS[1:]]))).series.scheme
    assert scheme.is_b0.tolist() == [True] + [False] * 8
    assert not scheme.bvecs[0].any()


def test_a_trace_image_is_left_out(write, caplog):
    series = read(write(np.insert(BVALS, 4, 1000), np.insert(BVECS, 4, 0, axis=0))).series
    assert series.volumes[:, 0, 0, 0].tolist() == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert "1 trace image" in caplog.text


def test_rounded_vectors_are_normalised_and_scaled_ones_named(write):
    scheme = read(write(bvecs=BVECS.round(2))).series.scheme
    np.testing.assert_allclose(np.linalg.norm(scheme.bvecs[1:], axis=1), 1)
    with pytest.raises(InputError, match=r"run\.bvec.*volumes 3, 5 "):
        read(write(bvecs=BVECS * np.where(np.isin(range(9), [3, 5]), 0.7, 1)[:, None]))


def test_bvecs_follow_fsl_unless_qsiprep_wrote_them(write):
    lps = from_matvec(np.diag([-2.0, -2, 3]))
    for affine, preprocessed, signs in [
        (LAS, False, [-1, 1, 1]),
        (np.abs(LAS), False, [-1, 1, 1]),
        (lps, False, [1, -1, 1]),
        (lps, True, [-1, -1, 1]),
    ]:
        scheme = read(write(affine=affine), preprocessed=preprocessed).series.scheme
        np.testing.assert_allclose(scheme.bvecs, BVECS * signs, atol=1e-5)


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("bval", "", "not rows"),
        ("bval", "0 1000", "2 b-values"),
        ("bval", "0 -1000", "negative"),
        ("bvec", "1 0\n0 1\n0 0", "3 rows of 9"),
        ("bvec", "x y z", "not rows"),
        ("bvec", "1 0\n0", "not rows"),
    ],
)
def test_a_bad_gradient_file_is_named(write, suffix, text, cause):
    getattr(files := write(), suffix).write_text(text)
    with pytest.raises(InputError, match=rf"run\.{suffix}.*{cause}"):
        read(files)


def test_schemes_without_a_tensor_are_refused(write):
    flat = BVECS * [1, 1, 0]
    flat[1:] /= np.linalg.norm(flat[1:], axis=1, keepdims=True)
    for bvals, bvecs, cause in [
        (BVALS[1:], BVECS[1:], "no b0"),
        (BVALS / 1000, BVECS, "only b0"),
        (BVALS[:6], BVECS[:6], "6 independent"),
        (BVALS, flat, "6 independent"),
    ]:
        with pytest.raises(InputError, match=rf"run\.nii\.gz has .*{cause}"):
            fittable_groups([read(write(bvals, bvecs))])


def test_the_threshold_decides_what_is_a_b0(write):
    files = write(np.maximum(BVALS, 80), np.vstack([[1, 0, 0], BVECS[1:]]))
    assert read(files).series.scheme.why_no_tensor()
    assert read(files, b0_threshold=100).series.scheme.why_no_tensor() is None


@pytest.mark.parametrize(
    ("first", "second", "n_groups"),
    [
        ((None, {}), (None, {}), 1),
        (("AP", {}), ("PA", {}), 2),
        (("AP", {"PhaseEncodingDirection": "j-"}), ("PA", {}), 2),
        ((None, {"PhaseEncodingDirection": "j-"}), (None, {"PhaseEncodingDirection": "j"}), 2),
        (("98", {"PhaseEncodingDirection": "j"}), ("99", {"PhaseEncodingDirection": "j"}), 1),
        ((None, {"EchoTime": 0.07}), (None, {"EchoTime": 0.09}), 2),
    ],
)
def test_only_runs_of_like_encoding_are_merged(write, first, second, n_groups):
    runs = [read(replace(write(), direction=d, metadata=m)) for d, m in (first, second)]
    groups, unused = fittable_groups(runs)
    assert (len(groups), unused) == (n_groups, [])


def test_a_reversed_single_b0_is_set_aside(write):
    reverse = read(replace(write(BVALS[:1], BVECS[:1]), direction="PA"))
    groups, unused = fittable_groups([reverse, read(replace(write(), direction="AP"))])
    assert [run.files.direction for run in (*groups[0], *unused)] == ["AP", "PA"]
    assert len(groups) == 1


@given(st.lists(st.sampled_from([0, 300, 995, 1000, 1010, 2000, 3000]), min_size=1, max_size=60))
def test_shells_partition_the_volumes_in_order_of_b(values):
    bvals = np.array(values, float)
    shells = Scheme(bvals, np.zeros((len(bvals), 3))).shells
    assert sorted(np.concatenate(shells)) == list(range(len(bvals)))
    for lower, higher in pairwise(shells):
        assert bvals[higher].min() - bvals[lower].max() >= 100
