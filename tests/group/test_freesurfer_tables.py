import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.feature_table import FeatureChoice, read_feature_tables
from het_bids.errors import InputError
from het_bids.files.user_table import read_user_table

ASEG = """\
Measure:volume Left-Putamen Right-Putamen Left-Caudate Brain-Stem EstimatedTotalIntraCranialVol
sub-01_ses-1.long.sub-01 4000.5 4100.5 3000.0 21000.0 1500000.0
sub-01_ses-2.long.sub-01 3900.0 0.0 3000.0 20000.0 1500000.0
sub-02_ses-1.long.sub-02 5000.0 5000.0 3000.0 25000.0 2000000.0
"""
APARC = """\
{side}.aparc.volume {side}_insula_volume BrainSegVolNotVent eTIV
sub-01_ses-1.long.sub-01 6000.0 1100000.0 1500000.0
sub-01_ses-2.long.sub-01 6000.0 1100000.0 1500000.0
"""
ABIDE_TABLES = ("aseg_table.tsv", "lh.aparc_table_volume.tsv", "rh.aparc_table_volume.tsv")


def read(folder, diagnoses, *texts):
    tables = []
    for number, text in enumerate([diagnoses, *texts]):
        (folder / f"{number}.txt").write_text(text)
        tables.append(read_user_table(folder / f"{number}.txt"))
    return read_feature_tables(tables[1:], tables[0], FeatureChoice("volume"), Vocabulary())


def test_sides_are_merged_and_people_joined(tmp_path, caplog):
    sides = [APARC.format(side=side).replace(" ", "\t") for side in ("lh", "rh")]
    visits, measures = read(tmp_path, "ID,dx\n01,PD\n2,MSA\n", ASEG, *sides)
    expected = {
        "Putamen": [8101 / 1.5e6, np.nan, 0.005],
        "Brain-Stem": [0.014, 20000 / 1.5e6, 0.0125],
        "insula": [0.008, 0.008, np.nan],
    }
    assert visits.index.tolist() == [("sub-01", "ses-1"), ("sub-01", "ses-2"), ("sub-02", "ses-1")]
    pd.testing.assert_frame_equal(measures.features["volume"], pd.DataFrame(expected, visits.index))
    assert visits["group"].fillna("").tolist() == ["PD", "PD", ""]
    assert measures.excluded["participant_id"].tolist() == ["2"]
    assert "no row for sub-02." in caplog.text


def test_a_column_of_folder_names_says_whose_visit_each_is(tmp_path):
    aseg = ASEG.replace("sub-01_ses-1.long.sub-01", "x").replace("sub-01_ses-2.long.sub-01", "y")
    visits, _ = read(tmp_path, "scan,ID,visit,dx\ny,anna,1,PD\nx,anna,2,PD\n", aseg)
    assert visits.index.tolist() == [("anna", "1"), ("anna", "2"), ("sub-02", "ses-1")]


def test_folders_named_in_the_id_column_are_joined(tmp_path):
    diagnoses = "ID,dx\nsub-01_ses-1.long.sub-01,PD\nsub-01_ses-2.long.sub-01,PD\n"
    visits, _ = read(tmp_path, diagnoses, ASEG)
    assert visits.loc["sub-01", "group"].tolist() == ["PD", "PD"]


def test_thickness_is_refused(tmp_path):
    with pytest.raises(InputError, match="--meas volume"):
        read(
            tmp_path, "ID,dx\n01,PD\n", ASEG, APARC.format(side="lh").replace("volume", "thickness")
        )


@pytest.fixture
def abide(shared_data, tmp_path):
    """Three groups drawn by chance from the people of five sites."""
    folder = shared_data / "tables" / "abide"
    people = pd.read_csv(folder / "phenotype.csv")
    people["dx"] = np.random.default_rng(0).choice(["CON", "PD", "MSA"], len(people))
    people.loc[~people["SITE_ID"].isin(["NYU", "USM", "PITT", "YALE", "KKI"]), "dx"] = None
    people.to_csv(tmp_path / "people.csv", index=False)
    return folder, people


def test_abide_with_no_effect_is_at_chance_and_scores_as_it_is(
    abide, tmp_path, het_table, read_tsv
):
    folder, _ = abide
    tables = [folder / name for name in ABIDE_TABLES]
    assert het_table(*tables, tmp_path, "--diagnoses", tmp_path / "people.csv") == 0
    assert 0.38 < read_tsv(tmp_path / "group" / "performance.tsv")["auc_het"].item() < 0.6

    model = tmp_path / "group" / "model"
    options = "--diagnoses", folder / "phenotype.csv", "--model", model
    assert het_table(*tables, tmp_path / "again", *options) == 0
    scores = read_tsv(tmp_path / "again" / "group" / "het.tsv")
    assert len(scores) == 1035
    assert scores["het"].count() > 1025


def test_abide_with_a_planted_effect_finds_it(abide, tmp_path, het_table, read_tsv):
    folder, people = abide
    aseg = pd.read_csv(folder / ABIDE_TABLES[0], sep="\t", index_col=0)
    is_msa = aseg.index.isin(people.loc[people["dx"] == "MSA", "FILE_ID"])
    aseg.loc[is_msa, ["Left-Putamen", "Right-Putamen", "Brain-Stem"]] *= 0.8
    aseg.to_csv(tmp_path / "aseg.tsv", sep="\t")
    tables = [tmp_path / "aseg.tsv", *(folder / name for name in ABIDE_TABLES[1:])]
    assert het_table(*tables, tmp_path, "--diagnoses", tmp_path / "people.csv") == 0
    # As good as knowing which regions were shrunk, give or take the cost of finding them.
    regional = read_tsv(tmp_path / "group" / "regional_het.tsv").dropna(subset="diagnosis")
    planted = regional.query("diagnosis != 'CON' and region in ('Putamen', 'Brain-Stem')")
    known = planted.groupby(["diagnosis", "participant_id"])["z"].mean().dropna().reset_index()
    best = roc_auc_score(known["diagnosis"] == "MSA", -known["z"])
    assert read_tsv(tmp_path / "group" / "performance.tsv")["auc_het"].item() > best - 0.03 > 0.75
    heaviest = read_tsv(tmp_path / "group" / "weights.tsv")["region"][:2]
    assert set(heaviest) == {"Putamen", "Brain-Stem"}
