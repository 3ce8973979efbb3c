import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from het_bids.anatomy.brainstem import brainstem_shares

GRID_MM = np.indices((41, 51, 81)).reshape(3, -1).T - [20.0, 20, 45]


def brainstem(top_mm, bottom_mm, belly_mm):
    """A stalk with a belly in front of it, between two known levels."""
    x, y, z = GRID_MM.T
    stalk = ((x / 9) ** 2 + (y / 7) ** 2 < 1) & (z > bottom_mm - 22) & (z < top_mm + 12)
    belly = (x / 15) ** 2 + ((y - belly_mm / 2) / (7 + belly_mm / 2)) ** 2 < 1
    return GRID_MM[stalk | (belly & (z > bottom_mm) & (z < top_mm))]


@given(st.integers(9, 15), st.integers(-15, -9), st.integers(5, 12), st.integers(0, 50))
def test_the_cuts_follow_the_belly_in_any_pose(top_mm, bottom_mm, belly_mm, seed):
    upright = brainstem(top_mm, bottom_mm, belly_mm)
    turn = Rotation.random(random_state=seed).as_matrix()
    shares = brainstem_shares(upright @ turn, np.ones(len(upright)), np.pad(turn, (0, 1)))
    assert shares.sum(axis=0) == pytest.approx(1)
    pons_levels = upright[shares[1] > 0.5, 2]
    assert pons_levels.max() == pytest.approx(top_mm, abs=2)
    assert pons_levels.min() == pytest.approx(bottom_mm, abs=2)


def test_a_thin_pons_leaves_its_neighbours_their_volumes():
    healthy, thin = (
        brainstem_shares(points, np.ones(len(points)), np.eye(4)).sum(axis=1)
        for points in (brainstem(13, -13, 12), brainstem(13, -13, 4))
    )
    assert (thin / healthy)[1] < 0.75
    assert (thin / healthy)[[0, 2]] == pytest.approx(1, abs=0.05)


@given(st.floats(13, 17), st.floats(9, 13))
def test_none_of_a_round_belly_goes_to_the_medulla(half_height_mm, reach_mm):
    x, y, z = GRID_MM.T
    stalk = ((x / 9) ** 2 + (y / 6) ** 2 < 1) & (z > -38) & (z < 26)
    belly = (x / 15) ** 2 + ((y - 5) / reach_mm) ** 2 + (z / half_height_mm) ** 2 < 1
    points = GRID_MM[stalk | belly]
    medulla = points[brainstem_shares(points, np.ones(len(points)), np.eye(4))[2] > 0.5]
    assert medulla[:, 1].max() < 8
    assert medulla[:, 2].max() > -half_height_mm - 3
