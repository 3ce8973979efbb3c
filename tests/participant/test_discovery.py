import json

import pytest

from het_bids.dataset.discovery import find_scans, list_visits
from het_bids.dataset.inheritance import dwi_files
from het_bids.dataset.validation import validator_errors
from het_bids.errors import InputError


def found(root, filter_file=None, **labels):
    scans = find_scans(root, list_visits(root, **labels), filter_file)
    return {str(one.visit): [path.name for path in (*one.t1w, *one.dwi)] for one in scans}


def test_uneven_sessions_and_labels_stay_as_typed(tmp_path, skeleton):
    files = [
        "sub-001/ses-1/anat/sub-001_ses-1_run-02_T1w.nii.gz",
        "sub-001/ses-10/dwi/sub-001_ses-10_dwi.nii",
        "sub-01/anat/sub-01_T1w.nii.gz",
        "sub-a+b/anat/sub-a+b_T1w.nii.gz",
    ]
    names = [file.rpartition("/")[2] for file in files]
    root = skeleton(tmp_path / "my data [2]", *files, "derivatives/x/sub-01/anat/sub-01_T1w.nii.gz")
    visits = ["sub-001_ses-1", "sub-001_ses-10", "sub-01", "sub-a+b"]
    assert found(root) == {visit: [name] for visit, name in zip(visits, names, strict=True)}
    assert found(root, participants=["01"]) == {"sub-01": [names[2]]}
    assert found(root, participants=["sub-001"], sessions=["1"]) == {visits[0]: [names[0]]}


def test_only_magnitude_images_are_taken(tmp_path, skeleton):
    others = ["part-phase_dwi", "sbref", "ADC", "acq-TRACEW_dwi"]
    root = skeleton(
        tmp_path,
        *(f"sub-1/dwi/sub-1_{name}.nii.gz" for name in ["part-mag_dwi", *others]),
        "sub-1/anat/sub-1_part-phase_T1w.nii.gz",
        "sub-1/anat/._sub-1_T1w.nii.gz",
        "sub-1/anat/sub-1_T2w.nii.gz",
    )
    assert found(root) == {"sub-1": ["sub-1_part-mag_dwi.nii.gz"]}


def test_a_link_to_an_absent_file_is_still_a_scan(tmp_path, skeleton):
    root = skeleton(tmp_path, "sub-1/anat/sub-1_T1w.json")
    (root / "sub-1/anat/sub-1_T1w.nii.gz").symlink_to("../../.git/annex/dropped.nii.gz")
    assert found(root) == {"sub-1": ["sub-1_T1w.nii.gz"]}


def test_filter_file(tmp_path, skeleton):
    names = ["sub-1_T1w.nii.gz", "sub-1_acq-fast_T1w.nii.gz", "sub-1_acq-fine_run-02_T1w.nii.gz"]
    root, path = skeleton(tmp_path / "b", *(f"sub-1/anat/{n}" for n in names)), tmp_path / "f.json"
    for query, expected in [
        ({"acquisition": None}, names[:1]),
        ({"acquisition": "*"}, names[1:]),
        ({"run": 2}, names[2:]),
    ]:
        path.write_text(json.dumps({"T1w": query, "bold": {"task": "rest"}}))
        assert found(root, path) == {"sub-1": expected}
    path.write_text(json.dumps({"t1w": {"acq": "fast"}}))
    with pytest.raises(InputError, match="'acq', which is no BIDS entity"):
        found(root, path)


def test_gradients_are_inherited_and_never_a_siblings(tmp_path, skeleton):
    root = skeleton(
        tmp_path,
        "dwi.bval",
        "dwi.bvec",
        "sub-1/dwi/sub-1_dwi.bvec",
        "sub-1/dwi/sub-1_acq-b_dwi.bval",
        "sub-1/dwi/sub-1_acq-b_dwi.bvec",
    )
    (root / "dwi.json").write_text('{"EchoTime": 0.07, "PhaseEncodingDirection": "j"}')
    (root / "sub-1/dwi/sub-1_dir-AP_dwi.json").write_text('{"PhaseEncodingDirection": "j-"}')
    plain = dwi_files(root, root / "sub-1/dwi/sub-1_dir-AP_part-mag_dwi.nii.gz")
    assert (plain.bval, plain.bvec.name) == (root / "dwi.bval", "sub-1_dwi.bvec")
    assert plain.metadata == {"EchoTime": 0.07, "PhaseEncodingDirection": "j-"}
    assert plain.direction == "AP"
    sibling = dwi_files(root, root / "sub-1/dwi/sub-1_acq-b_dwi.nii.gz")
    assert sibling.bvec.name == "sub-1_acq-b_dwi.bvec"


def test_a_validator_that_hangs_is_stopped(tmp_path):
    (error,) = validator_errors(tmp_path, limit_s=0.001)
    assert "stopped after" in error["code"]
