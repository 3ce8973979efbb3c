import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from het_bids.files.geometry import Image
from het_bids.registration.affine import settled


@settings(max_examples=4)
@given(st.integers(0, 1000), st.booleans())
def test_a_rough_matrix_settles_on_the_true_one(seed, is_rigid):
    rng = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(np.pad(rng.random((12, 12, 12)) > 0.5, 6).astype(float), 1.5)
    truth = from_matvec(Rotation.random(random_state=seed).as_matrix(), rng.normal(0, 100, 3))
    fixed = Image(blobs, np.diag([6.0, 6, 6, 1]))
    rough = truth @ from_matvec(np.eye(3), rng.uniform(-3, 3, 3))
    found = settled(rough, fixed, Image(blobs, truth @ fixed.affine), is_rigid=is_rigid)
    assert found == pytest.approx(truth, abs=0.01)
    assert found[3].tolist() == [0, 0, 0, 1]
