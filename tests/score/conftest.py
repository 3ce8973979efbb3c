import numpy as np
import pytest

from het_bids.score.patients import Patients


@pytest.fixture(scope="session")
def patients():
    """24 people with two visits and six inputs, of which the first two are low in MSA."""
    rng = np.random.default_rng(0)
    group = np.repeat(["MSA-C", "MSA-P", "PD"], [14, 14, 20])
    inputs = rng.normal(size=(48, 6))
    inputs[group != "PD", :2] -= 1.5
    return Patients(inputs, group, np.arange(48) // 2, np.full(48, ""))
