import gzip

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from het_bids.errors import InputError
from het_bids.files.geometry import Grid, Image
from het_bids.files.images import read_labels, read_series, read_volume, write_image
from het_bids.files.itk import to_ants

AFFINE = np.array([[0, 0, 2, -20], [-1, 0, 0, 30], [0, 1.5, 0, -5], [0, 0, 0, 1]])
DATA = np.random.default_rng(0).uniform(0, 100, (6, 7, 8)).astype(np.float32)


def saved(tmp_path, nifti):
    nifti.to_filename(tmp_path / "scan.nii.gz")
    return tmp_path / "scan.nii.gz"


def test_sform_wins_over_a_conflicting_qform_and_is_written_to_both(tmp_path, caplog):
    nifti = nib.Nifti1Image(DATA, AFFINE)
    nifti.set_qform(np.eye(4), 1)
    nifti.set_sform(AFFINE, 2)
    image = read_volume(saved(tmp_path, nifti))
    assert "disagree" in caplog.text
    write_image(tmp_path / "out.nii.gz", image)
    written = nib.load(tmp_path / "out.nii.gz")
    np.testing.assert_allclose([written.get_qform(), written.get_sform()], [AFFINE] * 2, atol=1e-5)


def test_scaling_is_applied_and_a_single_volume_series_is_a_volume(tmp_path):
    nifti = nib.Nifti1Image(DATA[..., None], AFFINE)
    nifti.set_data_dtype(np.int16)
    np.testing.assert_allclose(read_volume(saved(tmp_path, nifti)).data, DATA, atol=0.01)


def test_non_finite_voxels_are_blank(tmp_path):
    data = DATA.copy()
    data[0, 0, :2] = np.nan, np.inf
    image = read_volume(saved(tmp_path, nib.Nifti1Image(data, AFFINE)))
    assert image.data[0, 0, :3].tolist() == [0, 0, DATA[0, 0, 2]]


def test_metres_become_millimetres(tmp_path):
    nifti = nib.Nifti1Image(DATA, np.diag([0.001, 0.001, 0.002, 1]))
    nifti.header.set_xyzt_units("meter")
    assert read_volume(saved(tmp_path, nifti)).grid.voxel_volume_mm3 == pytest.approx(2)


def test_labels_stay_whole_numbers(tmp_path):
    labels = np.random.default_rng(0).choice([0, 12, 174, 2035], DATA.shape)
    write_image(tmp_path / "labels.nii.gz", Image(labels, AFFINE))
    np.testing.assert_array_equal(nib.load(tmp_path / "labels.nii.gz").dataobj, labels)
    with pytest.raises(InputError, match="fractions"):
        read_labels(saved(tmp_path, nib.Nifti1Image(DATA, AFFINE)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: gzip.compress(gzip.decompress(whole)[:600]),
        lambda whole: b"participant_id\tage\n" * 50,
        lambda whole: gzip.compress(b"no image" * 100),
    ],
)
def test_a_damaged_file_is_named_in_one_line(tmp_path, damage):
    path = saved(tmp_path, nib.Nifti1Image(DATA, AFFINE))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"^.*scan\.nii\.gz.*again\.$"):
        read_volume(path)


def test_the_wrong_kind_of_image_is_refused(tmp_path):
    with pytest.raises(InputError, match="must be one 3D volume"):
        read_volume(saved(tmp_path, nib.Nifti1Image(np.zeros((4, 4, 4, 3), "f"), AFFINE)))
    with pytest.raises(InputError, match="must be a series"):
        read_series(saved(tmp_path, nib.Nifti1Image(DATA, AFFINE)))
    with pytest.raises(InputError, match="left and right are unknown"):
        read_volume(saved(tmp_path, nib.Nifti1Image(DATA, None)))


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = nib.Nifti1Image(DATA, AFFINE).header
    header.set_data_shape((9000, 9000, 9000))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="above the limit"):
        read_volume(tmp_path / "huge.nii")


@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([-1, 1])] * 3))
def test_every_storage_order_reorients_to_the_same_image(order, flips):
    stored = nib.Nifti1Image(DATA, AFFINE).as_reoriented(np.column_stack([order, flips]))
    image = Image(np.asarray(stored.dataobj), stored.affine)
    canonical = nib.as_closest_canonical(nib.Nifti1Image(DATA, AFFINE))
    np.testing.assert_array_equal(image.reoriented().data, canonical.dataobj)
    np.testing.assert_allclose(image.reoriented().affine, canonical.affine)
    np.testing.assert_array_equal(image.reoriented().reoriented(image.affine).data, image.data)


@given(st.floats(0.6, 3), st.integers(0, 100))
def test_a_blob_stays_where_it_is_in_the_world(voxel_mm, seed):
    affine = nib.affines.from_matvec(Rotation.random(random_state=seed).as_matrix() * [1, 0.8, 2])
    offsets = (np.indices((40, 50, 20)).T - [20, 25, 10]) * [1, 0.8, 2]
    image = Image(np.exp(-(offsets**2).sum(axis=-1).T / 32).astype(np.float32), affine)
    expected = nib.affines.apply_affine(affine, [20, 25, 10])
    upright = image.resampled(Grid.around(image.grid.corners_mm, 2))
    for moved in (image.respaced(voxel_mm), upright):
        voxels = np.indices(moved.data.shape).reshape(3, -1).T
        centre = np.average(voxels, axis=0, weights=moved.data.ravel())
        assert nib.affines.apply_affine(moved.affine, centre) == pytest.approx(expected, abs=0.1)


def test_ants_gets_our_geometry_even_from_a_sheared_header():
    import ants

    sheared = AFFINE + np.diag([0.002, 0, 0, 0])
    point = ants.transform_index_to_physical_point(to_ants(Image(DATA, sheared)), (1, 2, 3))
    expected = nib.affines.apply_affine(sheared, [1, 2, 3]) * [-1, -1, 1]
    assert point == pytest.approx(expected, abs=0.02)
