import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from het_bids.anatomy.medulla import cut_off_medulla_mm3
from het_bids.files.geometry import Image

X, Y, Z = np.indices((41, 41, 80)) - np.array([20, 20, 40])[:, None, None, None]
# Below the pons, which ends at 0, it tapers into the cord as a real one does.
AREA_MM2 = np.interp(Z, [-24, 0, 1, 24, 25], [70, 290, 550, 550, 300])
STALK = np.clip(np.sqrt(AREA_MM2 / np.pi) - np.hypot(X, Y) + 0.5, 0, 1) * (Z < 36)
BRAINSTEM = STALK * (Z > -28)


@given(st.floats(12, 20), st.floats(-0.4, 0.4), st.integers(0, 50))
def test_an_oblique_cut_is_mostly_made_good_in_any_pose(seen_mm, slope, seed):
    seen = -seen_mm + slope * Y < Z
    pose = np.eye(4)
    pose[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    found = cut_off_medulla_mm3(Image(STALK * seen, pose), BRAINSTEM * seen, pose.T)
    assert found == pytest.approx(BRAINSTEM[~seen].sum(), rel=0.3)


def test_the_edge_of_the_image_is_a_cut_too():
    found = cut_off_medulla_mm3(Image(STALK[..., 26:], np.eye(4)), BRAINSTEM[..., 26:], np.eye(4))
    assert found == pytest.approx(BRAINSTEM[..., :26].sum(), rel=0.3)


@pytest.mark.parametrize("brainstem", [BRAINSTEM * (Z > -14), BRAINSTEM * 0])
def test_nothing_is_added_where_the_cord_is_in_sight(brainstem):
    assert cut_off_medulla_mm3(Image(STALK, np.eye(4)), brainstem, np.eye(4)) == 0
