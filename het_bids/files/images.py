"""Reading and writing one image. The affine that everything else uses is chosen here."""

import logging
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, SpatialImage

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import atomic_path
from het_bids.files.geometry import Grid, Image

log = logging.getLogger(__name__)

MAX_VOXELS_PER_VOLUME = 768**3
MAX_VALUES = 2 * 10**9
MAX_FIELD_OF_VIEW_MM = 1000
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}

_READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    ImageFileError,
    HeaderDataError,
)


def read_volume(path: Path) -> Image:
    """A 3D image as float32, scaled, with non-finite voxels set to 0."""
    return _read(path, n_axes=3)


def read_series(path: Path) -> Image:
    """A 4D image as float32, scaled, with non-finite voxels set to 0."""
    return _read(path, n_axes=4)


def read_labels(path: Path) -> Image:
    """A 3D image of whole numbers, as int32."""
    image = read_volume(path)
    labels = np.rint(image.data, out=np.empty_like(image.data, np.int32), casting="unsafe")
    # Slice by slice, to spare the memory of two more volumes.
    sections = zip(labels.T, image.data.T, strict=True)
    if any(np.abs(whole - stored).max() > 0.05 for whole, stored in sections):
        raise InputError(f"{path} holds fractions, not labels. Give a label image.")
    return image.with_data(labels)


def read_grid(path: Path) -> Grid:
    """The geometry of a 3D image, from its header alone."""
    with _opened(path) as stored:
        return Grid(_checked_shape(path, stored.shape, 3), stored.affine)


def write_image(path: Path, image: Image) -> None:
    """Write under a fresh header: int16 for labels and masks, float32 for the rest."""
    dtype = np.float32 if image.data.dtype.kind == "f" else np.int16
    nifti = nib.Nifti1Image(image.data.astype(dtype, copy=False), None)
    nifti.set_qform(image.affine, code="scanner")
    nifti.set_sform(image.affine, code="scanner")
    nifti.header.set_xyzt_units("mm", "sec")
    with atomic_path(path) as partial:
        nifti.to_filename(partial)


def _read(path: Path, n_axes: int) -> Image:
    with _opened(path) as stored:
        shape = _checked_shape(path, stored.shape, n_axes)
        affine = _checked_affine(path, stored, shape)
        if stored.get_data_dtype().kind not in "iuf":
            raise InputError(f"{path} holds colour or complex values. Give the magnitude image.")
        # Volume by volume: twice as quick as all at once, and it needs no second copy.
        data = np.empty(stored.shape, np.float32, order="F")
        for index in np.ndindex(stored.shape[3:]):
            volume = data[..., *index]
            volume[:] = stored.dataobj[..., *index]
            volume[~np.isfinite(volume)] = 0
    return Image(data.reshape(shape), affine)


@contextmanager
def _opened(path: Path) -> Iterator[SpatialImage]:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Check the path; in a DataLad dataset, get the file first.",
            ExitCode.MISSING_INPUT,
        )
    try:
        yield nib.load(path, mmap=False, keep_file_open=True)
    except InputError:
        raise
    except _READ_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is empty, cut short or not an image ({cause}). Copy or convert it again."
        ) from error


def _checked_shape(path: Path, stored_shape: tuple[int, ...], n_axes: int) -> tuple[int, ...]:
    shape = tuple(int(size) for axis, size in enumerate(stored_shape) if axis < 3 or size > 1)
    size = "x".join(map(str, stored_shape))
    if len(shape) != n_axes or min(shape) < 2:
        expected = "one 3D volume" if n_axes == 3 else "a series of 3D volumes"
        raise InputError(f"{path} is {size}, but must be {expected}. Check that it is named right.")
    if math.prod(shape[:3]) > MAX_VOXELS_PER_VOLUME or math.prod(shape) > MAX_VALUES:
        raise InputError(
            f"{path} is {size}, above the limit of {MAX_VOXELS_PER_VOLUME:,} voxels a volume and "
            f"{MAX_VALUES:,} in all. Crop it to the head, or resample it."
        )
    return shape


def _checked_affine(path: Path, stored: SpatialImage, shape: tuple[int, ...]) -> np.ndarray:
    affine = np.array(stored.affine)
    if isinstance(stored, nib.Nifti1Pair):
        qform, qform_code = stored.get_qform(coded=True)
        if not qform_code and not stored.header["sform_code"]:
            raise InputError(
                f"{path} has neither qform nor sform, so left and right are unknown. "
                "Convert it from DICOM again."
            )
        if qform_code and not np.allclose(qform, affine, atol=0.05):
            log.warning("%s: qform and sform disagree; using the sform.", path.name)
        affine[:3] *= MM_PER_UNIT.get(stored.header.get_xyzt_units()[0], 1.0)
    grid = Grid(shape[:3], affine)
    if not np.isfinite(affine).all() or grid.voxel_volume_mm3 < 1e-6:
        raise InputError(f"{path} has no usable voxel size in its header. Convert it again.")
    if (field_mm := max(grid.voxel_sizes_mm * grid.shape)) > MAX_FIELD_OF_VIEW_MM:
        raise InputError(
            f"{path} spans {field_mm:.0f} mm, above the limit of {MAX_FIELD_OF_VIEW_MM} mm. "
            "Correct the voxel size and units in its header."
        )
    return affine
