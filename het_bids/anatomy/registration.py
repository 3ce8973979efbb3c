"""Registration to the template. It only names what the network has outlined, so it is quick."""

from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryDirectory

import ants
import numpy as np
from ants.internal import get_pointer_string
from nibabel import affines

from het_bids.anatomy.patchwork.classes import CLASSES, classes_of
from het_bids.files.geometry import Grid, Image
from het_bids.files.itk import read_affine, to_ants
from het_bids.regions.template import template_brain, template_labels
from het_bids.registration.affine import settled
from het_bids.registration.deformation import Deformation, Level, register
from het_bids.registration.sampling import blurred

AFFINE_VOXEL_MM = 6
SETTLING_BLUR_MM = 3
# A softer warp names no better, and differs more between two scans of one head.
WARP_LEVELS = (Level(8, 30, 1.0), Level(4, 40, 1.0), Level(2, 30, 1.1))

# Labels drawn as a picture, so that neither warp nor head size depends on a scanner's contrast.
_SHADES = {"Background": 0, "CSF": 0, "Cerebral-White-Matter": 1, "Cerebellum-White-Matter": 1}
CLASS_SHADES = np.array(
    [_SHADES.get(name, 0.0 if "Ventricle" in name else 0.65) for name in CLASSES], np.float32
)


@dataclass(frozen=True)
class Registration:
    """`deformation` moves a point first, and then the world affine `to_template`."""

    to_template: np.ndarray
    deformation: Deformation
    correlation: float

    def template_points(self, points_mm: np.ndarray) -> np.ndarray:
        moved = self.deformation.moved(np.ascontiguousarray(points_mm.T, np.float32))
        return affines.apply_affine(self.to_template, moved.T)


def register_to_template(shaded_labels: Image) -> Registration:
    """From labels in `CLASS_SHADES`: ANTs's affine to the template, then a warp to its atlas."""
    to_template, correlation = _affine_to_template(_upright(shaded_labels, AFFINE_VOXEL_MM))
    own, atlas = _upright(shaded_labels, WARP_LEVELS[-1].voxel_mm), _shaded_atlas()
    atlas = Image(atlas.data, np.linalg.inv(to_template) @ atlas.affine)
    everywhere = own.with_data(np.ones(own.data.shape, np.uint8))
    box_mm = own.grid.corners_mm[[0, -1]]
    return Registration(
        to_template, register(own, everywhere, atlas, box_mm, WARP_LEVELS), correlation
    )


def _affine_to_template(brain: Image) -> tuple[np.ndarray, float]:
    fixed, moving = to_ants(brain), to_ants(_small_template())
    pair = f"{get_pointer_string(fixed)},{get_pointer_string(moving)}"
    # Every voxel counts, so no seed is needed.
    stages = [
        f"-t Similarity[0.2] -m GC[{pair},1,0] -c [40,0,99] -f 2 -s 1",
        f"-t Affine[0.1] -m GC[{pair},1,0] -c [25,0,99] -f 2 -s 1",
    ]
    with TemporaryDirectory() as folder:
        # ANTs takes the pointers to be of its working precision, unchecked.
        arguments = f"-d 3 --float 1 -z 1 -r [{pair},1] {' '.join(stages)}".split()
        ants.registration([*arguments, "-o", f"{folder}/"], None)
        rough = read_affine(f"{folder}/0GenericAffine.mat")
    template = _small_template()
    smooth_brain, smooth_template = (blurred(one, SETTLING_BLUR_MM) for one in (brain, template))
    to_template = settled(rough, smooth_brain, smooth_template)
    moved = Image(template.data, np.linalg.inv(to_template) @ template.affine).resampled(brain.grid)
    return to_template, float(np.corrcoef(moved.data.ravel(), brain.data.ravel())[0, 1])


def _upright(image: Image, voxel_mm: float) -> Image:
    small = image.respaced(min(voxel_mm, 3))
    occupied = affines.apply_affine(small.affine, np.argwhere(small.data > 0.1 * small.data.max()))
    upright = small.resampled(Grid.around(occupied, min(voxel_mm, 3), margin_mm=4 + 2 * voxel_mm))
    return upright.respaced(voxel_mm)


@cache
def _small_template() -> Image:
    return _upright(template_brain(), AFFINE_VOXEL_MM)


@cache
def _shaded_atlas() -> Image:
    labels = template_labels()
    padded = np.pad(CLASS_SHADES[classes_of(labels.data)], 4)
    return Image(padded, labels.affine @ affines.from_matvec(np.eye(3), [-4] * 3))
