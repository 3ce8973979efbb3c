import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from het_bids.cli.main import het
from het_bids.files.geometry import Image
from het_bids.files.images import write_image

LENGTHS = {"01": 5, "02": 8, "03": 13, "04": 12, "05": 14, "06": 16}
DIAGNOSES = ["msa_c", "MSA-P", "MSA", "PD", "HC", "control"]


def bar(length, label):
    data = np.zeros((24, 12, 12), int)
    data[2 : 2 + length, 1:11, 1:11] = label
    return Image(data, np.diag([2.0, 1, 1, 1]))


@pytest.fixture
def command(tmp_path):
    for name, length in LENGTHS.items():
        write_image(tmp_path / f"manual/{name}_labels.nii.gz", bar(length, 57))
        longer = bar(length + 1, 12).reoriented(np.diag([-1, 1, -1, 1]))
        write_image(tmp_path / f"long/sub-{name}/anat/sub-{name}_dseg.nii.gz", longer)
        write_image(tmp_path / f"blind/{name}/mri/aseg.nii.gz", bar(10, 51))
    people = pd.DataFrame({"participant_id": list(LENGTHS), "diagnosis": DIAGNOSES})
    people.to_csv(tmp_path / "people.csv", index=False)
    words = "{0}/manual {0}/out --method long={0}/long {0}/blind --diagnoses {0}/people.csv"
    return ["evaluate-segmenter", *(word.format(tmp_path) for word in words.split())]


def test_known_overlaps_volumes_and_discrimination(tmp_path, command):
    assert het([*command, "--structure", "putamen=57,58"]) == 0
    summary, auc, groups, delong = (
        pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t", index_col="method")
        for name in ("summary", "auc", "groups", "delong")
    )
    lengths = np.array(list(LENGTHS.values()))
    assert summary.loc["long", "dice_mean"] == pytest.approx(
        np.mean(2 * lengths / (2 * lengths + 1))
    )
    assert summary.loc["long", ["bias_ml", "hd95_mean_mm"]].tolist() == pytest.approx([0.2, 2])
    expected = roc_auc_score([1, 1, 1, 0, 0, 0], -lengths)
    assert auc["auc"].to_dict() == pytest.approx(
        {"long": expected, "reference": expected, "blind": 0.5}
    )
    assert auc.loc["reference", "cut_off_ml"] == pytest.approx(2.0)
    assert groups.loc["long"].set_index("group").loc["CON", "n"] == 2
    assert delong.loc["long", "p_value"] == 1
    assert (tmp_path / "out/bland-altman_long.svg").stat().st_size > 1000


def test_labels_in_an_unstated_numbering_are_refused(command, capsys):
    assert het(command) == 65
    assert "--numbering or --structure" in capsys.readouterr().err
