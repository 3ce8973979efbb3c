"""Registration to the template with ANTs. It only names what is outlined, so it is coarse."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import ants
import numpy as np
from ants.internal import get_pointer_string
from nibabel import affines
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import CLASSES, classes_of
from het_bids.files.geometry import Grid, Image
from het_bids.files.itk import RAS_TO_LPS, to_ants
from het_bids.regions.template import template_brain, template_labels

AFFINE_VOXEL_MM = 4
WARP_VOXEL_MM = 2.5

# Labels drawn as a picture, so that the warp depends on no scanner's contrast.
_SHADES = {"Background": 0, "CSF": 0, "Cerebral-White-Matter": 1, "Cerebellum-White-Matter": 1}
CLASS_SHADES = np.array(
    [_SHADES.get(name, 0.0 if "Ventricle" in name else 0.5) for name in CLASSES], np.float32
)


@dataclass(frozen=True)
class Registration:
    """`to_template` is the world affine; `displacement_mm` (x, y, z, 3) is added before it."""

    to_template: np.ndarray
    displacement_mm: Image
    correlation: float

    def template_points(self, points_mm: np.ndarray) -> np.ndarray:
        at = affines.apply_affine(np.linalg.inv(self.displacement_mm.affine), points_mm).T
        shifts = [
            ndimage.map_coordinates(self.displacement_mm.data[..., a], at, order=1, mode="nearest")
            for a in range(3)
        ]
        return affines.apply_affine(self.to_template, points_mm + np.transpose(shifts))


def register_to_template(brain: Image, shaded_labels: Image) -> Registration:
    """An affine from the extracted `brain`, then SyN from its labels in `CLASS_SHADES`."""
    small_brain, small_labels = _upright(brain, AFFINE_VOXEL_MM), _upright(shaded_labels)
    fixed_brain, fixed_labels = to_ants(small_brain), to_ants(small_labels)
    moving_brain, moving_labels = _targets()
    brains = f"{get_pointer_string(fixed_brain)},{get_pointer_string(moving_brain)}"
    labels = f"{get_pointer_string(fixed_labels)},{get_pointer_string(moving_labels)}"
    # No metric samples voxels at random, so no seed is needed.
    stages = [
        _stage("Similarity[0.2]", f"GC[{brains},1,0]", "60x20", "3x2", "2x1"),
        _stage("Affine[0.1]", f"GC[{brains},1,0]", "40x10", "2x1", "1x0.5"),
        _stage("SyN[0.3,3,0]", f"MeanSquares[{labels},1,0]", "30x12", "2x1", "0.7x0"),
    ]
    with TemporaryDirectory() as folder:
        start = ["-d", "3", "--float", "1", "-z", "1", "-r", f"[{brains},1]", "-o", f"{folder}/"]
        ants.registration([*start, *(word for stage in stages for word in stage)], None)
        transforms = [f"{folder}/1Warp.nii.gz", f"{folder}/0GenericAffine.mat"]
        warped = ants.apply_transforms(
            fixed_labels, moving_labels, transforms, whichtoinvert=[0, 0]
        )
        displacement = ants.image_read(transforms[0]).numpy() * np.diag(RAS_TO_LPS)[:3]
        to_template = _read_affine(Path(transforms[1]))
    correlation = np.corrcoef(warped.numpy().ravel(), small_labels.data.ravel())[0, 1]
    return Registration(to_template, small_labels.with_data(displacement), float(correlation))


def _stage(transform: str, metric: str, iterations: str, shrink: str, smooth: str) -> list[str]:
    return ["-t", transform, "-m", metric, "-c", f"[{iterations},0,99]", "-f", shrink, "-s", smooth]


def _read_affine(path: Path) -> np.ndarray:
    transform = ants.read_transform(str(path))
    matrix, shift = transform.parameters[:9].reshape(3, 3), transform.parameters[9:]
    centre = transform.fixed_parameters
    return RAS_TO_LPS @ affines.from_matvec(matrix, shift + centre - matrix @ centre) @ RAS_TO_LPS


def _upright(image: Image, voxel_mm: float = WARP_VOXEL_MM) -> Image:
    small = image.respaced(voxel_mm)
    occupied = np.argwhere(small.data > 0.1 * small.data.max())
    grid = Grid.around(affines.apply_affine(small.affine, occupied), voxel_mm, 3 * voxel_mm)
    return small.resampled(grid)


@cache
def _targets() -> tuple[ants.ANTsImage, ants.ANTsImage]:
    labels = template_labels()
    shaded = labels.with_data(CLASS_SHADES[classes_of(labels.data)])
    return to_ants(_upright(template_brain(), AFFINE_VOXEL_MM)), to_ants(_upright(shaded))
