import nibabel as nib
import numpy as np
import pytest

from het_bids.anatomy.agreement import dice
from het_bids.anatomy.patchwork.classes import CLASS_INDEX
from het_bids.anatomy.pipeline import segment_t1w
from het_bids.anatomy.reference import NEUROMORPHOMETRICS, Numbering
from het_bids.files.geometry import Image
from het_bids.files.images import read_labels, read_volume
from het_bids.regions.table import MEDULLA, PAIRED, PONS
from het_bids.simulate.atrophy import Atrophy, warped

OLDER_HEAD = "bids-older/sub-IXI072/anat/sub-IXI072_T1w.nii.gz"


@pytest.fixture(scope="module")
def head(shared_data):
    t1w = read_volume(shared_data / OLDER_HEAD)
    return t1w, segment_t1w(t1w)


def total_ml(anatomy, *labels):
    return sum(anatomy.volumes_mm3[label] for label in labels) / 1000


def test_a_stripped_brain_agrees_with_manual_labels(shared_data):
    t1w = read_volume(shared_data / "manual-labels/train/1007_T1w.nii.gz")
    manual = read_labels(shared_data / "manual-labels/train/1007_labels.nii.gz").data
    anatomy = segment_t1w(t1w)
    ours, theirs = (
        Numbering().classes(anatomy.labels.data),
        Numbering(NEUROMORPHOMETRICS).classes(manual),
    )
    least = {"Putamen": 0.85, "Brain-Stem": 0.89, "Cerebellum-Cortex": 0.91}
    for name, bound in least.items():
        assert dice(ours == CLASS_INDEX[name], theirs == CLASS_INDEX[name]) > bound, name
    assert dice(anatomy.labels.data == 12, manual == 58) > 0.85, "left is left"
    assert dice(anatomy.labels.data == 2024, manual == 182) > 0.6, "the right precentral gyrus"
    assert anatomy.intracranial_mm3 is None
    assert anatomy.quality.flags == []


def test_an_older_head_is_plausible(head):
    t1w, anatomy = head
    assert anatomy.labels.data.shape == t1w.data.shape
    assert 6 < total_ml(anatomy, *PAIRED["Putamen"]) < 13
    assert 10 < total_ml(anatomy, PONS) < 19
    assert 1.2e6 < anatomy.intracranial_mm3 < 1.9e6
    assert anatomy.quality.flags == []


def test_storage_and_threads_move_no_volume(head, shared_data, tmp_path):
    turned = nib.load(shared_data / OLDER_HEAD).as_reoriented([[1, -1], [2, 1], [0, -1]])
    data = turned.get_fdata() * 13.7
    data[data == 0] = np.nan
    nib.Nifti1Image(data[..., None], turned.affine).to_filename(tmp_path / "again.nii")
    again = segment_t1w(read_volume(tmp_path / "again.nii"), n_threads=2)
    assert again.volumes_mm3 == pytest.approx(head[1].volumes_mm3, rel=0.005)
    assert again.affine_head_size_mm3 == pytest.approx(head[1].affine_head_size_mm3, rel=0.005)


def test_a_long_neck_in_an_oblique_scan_far_from_the_origin(head):
    t1w, anatomy = head[0].reoriented(), head[1]
    tilt = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, -0.1, 0.3), [80, -50, 300])
    longer = np.pad(t1w.data, [(0, 0), (0, 0), (70, 0)], mode="edge")
    found = segment_t1w(Image(longer, tilt @ t1w.affine))
    for labels in (PAIRED["Putamen"], PAIRED["Cerebellum-Cortex"], (PONS,), (1024, 1028)):
        assert total_ml(found, *labels) == pytest.approx(total_ml(anatomy, *labels), rel=0.05)


@pytest.mark.parametrize("seen_mm", [14, 2])
def test_a_cut_medulla_keeps_its_volume_unless_too_little_is_left(head, seen_mm):
    t1w, whole = head[0].reoriented(), head[1]
    top = np.argwhere(whole.labels.reoriented().data == PONS)[:, 2].min()
    kept = np.arange(t1w.data.shape[2]) >= top - seen_mm / t1w.grid.voxel_sizes_mm[2]
    cut = segment_t1w(t1w.with_data(t1w.data * kept))
    assert whole.quality.measures["MedullaShareCutOff"] == 0
    if seen_mm == 2:
        assert any("medulla" in flag for flag in cut.quality.flags)
    else:
        assert cut.quality.measures["MedullaShareCutOff"] > 0.15
        assert total_ml(cut, MEDULLA) == pytest.approx(total_ml(whole, MEDULLA), rel=0.1)
        assert cut.quality.flags == []


def test_simulated_cerebellar_atrophy_spares_the_cortex_above(head):
    labels = head[1].labels
    factors = {PAIRED["Cerebellum-Cortex"]: 0.8, PAIRED["Cerebellum-White-Matter"]: 0.65}
    field = Atrophy(labels, (15, 24)).displacement_mm(factors)
    lingual = labels.with_data(np.isin(labels.data, (1013, 2013)).astype(np.float32))
    assert warped(lingual, field, order=1).data.sum() == pytest.approx(lingual.data.sum(), rel=0.03)


@pytest.fixture(scope="module")
def shrunken(head):
    t1w, before = head
    factors = {PAIRED["Putamen"]: 0.7, (PONS,): 0.7}
    return segment_t1w(warped(t1w, Atrophy(before.labels, (15, 24)).displacement_mm(factors)))


@pytest.mark.parametrize("labels", [(PONS,), PAIRED["Putamen"]])
def test_a_loss_of_30_percent_is_measured(head, shrunken, labels):
    kept = total_ml(shrunken, *labels) / total_ml(head[1], *labels)
    assert kept == pytest.approx(0.7, abs=0.08)


def test_a_sick_patient_shows_and_is_no_failed_scan(head, shrunken):
    assert total_ml(shrunken, *PAIRED["Putamen"]) < 0.83 * total_ml(head[1], *PAIRED["Putamen"])
    assert shrunken.quality.flags == []


def test_thick_slices_are_outlined_but_flagged(shared_data):
    path = shared_data / "bids-scans/sub-prisma/ses-prone/anat/sub-prisma_ses-prone_T1w.nii.gz"
    anatomy = segment_t1w(read_volume(path))
    assert 10 < total_ml(anatomy, PONS) < 19
    assert [flag.startswith("slice thickness") for flag in anatomy.quality.flags] == [True]
