import numpy as np
import pytest

from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.scheme import Scheme, world_axes
from het_bids.diffusion.series import as_series
from het_bids.files.geometry import Grid
from het_bids.files.images import write_image
from het_bids.simulate.dwi_phantom import axial_grid, phantom_labels
from het_bids.simulate.dwi_tissue import draw_tissue


@pytest.fixture(scope="session")
def labels():
    fine = phantom_labels()
    return fine.resampled(Grid.around(fine.grid.corners_mm, 2), order=0)


@pytest.fixture(scope="session")
def anatomy(labels, tmp_path_factory):
    path = tmp_path_factory.mktemp("anatomy") / "dseg.nii.gz"
    write_image(path, labels)
    return path


@pytest.fixture(scope="session")
def tissue(labels):
    return draw_tissue(labels, np.random.default_rng(3))


@pytest.fixture(scope="session")
def grid():
    return axial_grid((48, 56, 44), 4.0)


@pytest.fixture(scope="session")
def series_of():
    def convert(scan, bvals, bvecs):
        scheme = Scheme(bvals, bvecs @ world_axes(scan.affine, fsl_convention=True).T)
        return as_series(scan, scheme, np.arange(len(bvals)), {"PhaseEncodingDirection": "j"})

    return convert


@pytest.fixture(scope="session")
def real_run(shared_data):
    def find(name):
        (image,) = shared_data.glob(f"bids-scans/*/*/dwi/*{name}*_dwi.nii.gz")
        bval, bvec = (image.with_suffix("").with_suffix(suffix) for suffix in (".bval", ".bvec"))
        return DwiFiles(image, bval, bvec, {})

    return find
