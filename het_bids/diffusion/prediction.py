"""What each volume should look like, judging by the others of its shell."""

import numpy as np
from scipy.special import eval_legendre

from het_bids.diffusion.scheme import Scheme

# Prior variances, relative to that of the noise, of a voxel's signal over the shell.
MEAN_VARIANCE = 1e4
VARIANCE_BY_ORDER = {2: 4.0, 4: 0.4}
SLOPE_VARIANCE = 100.0


def leave_one_out(shell: Scheme, share: float = 1.0) -> np.ndarray:
    """The matrix (n, n), zero on its diagonal, that predicts each volume from the others.

    This is Gaussian-process regression on the sphere, so it has the contrast of the volume's own
    direction and b-value. A `share` below 1 draws it towards the plain mean of the others.
    """
    identity = np.eye(len(shell.bvals))
    covariance = MEAN_VARIANCE + identity
    if not shell.is_b0.any():
        cosines = shell.bvecs @ shell.bvecs.T
        for order, variance in VARIANCE_BY_ORDER.items():
            covariance += variance * eval_legendre(order, cosines)
        excess = shell.bvals / shell.bvals.mean() - 1
        covariance += SLOPE_VARIANCE * np.outer(excess, excess)
    precision = np.linalg.inv(covariance)
    regression = identity - precision / precision.diagonal()[:, None]
    mean = (1 - identity) / (len(identity) - 1)
    return (share * regression + (1 - share) * mean).astype(np.float32)
