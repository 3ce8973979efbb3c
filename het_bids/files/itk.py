"""Hands images to ANTs. ANTs never reads a header, so it cannot choose another affine than ours."""

import ants
import numpy as np
from nibabel.affines import from_matvec

from het_bids.files.geometry import Image

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def to_ants(image: Image) -> ants.ANTsImage:
    """A 3D image as float32 in ITK's LPS frame."""
    affine = RAS_TO_LPS @ image.affine
    spacing = image.grid.voxel_sizes_mm
    # ITK refuses axes that are not exactly orthonormal, and headers hold rounded ones.
    left, _, right = np.linalg.svd(affine[:3, :3] / spacing)
    return ants.from_numpy(
        image.data.astype(np.float32),
        origin=tuple(affine[:3, 3]),
        spacing=tuple(spacing),
        direction=left @ right,
    )


def read_affine(path: str) -> np.ndarray:
    """A linear transform of ANTs, as the RAS world matrix from its fixed to its moving image."""
    transform = ants.read_transform(path)
    matrix, shift = transform.parameters[:9].reshape(3, 3), transform.parameters[9:]
    centre = transform.fixed_parameters
    return RAS_TO_LPS @ from_matvec(matrix, shift + centre - matrix @ centre) @ RAS_TO_LPS
