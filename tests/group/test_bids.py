import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from het_bids.dataset.clinical_bids import read_bids_visits
from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.measures import VISIT_KEY, Measures
from het_bids.errors import InputError
from het_bids.score.model_file import load_model
from het_bids.simulate.cohort import PLANTED_REGIONS, REGION_NAMES, CohortDesign, simulate_cohort
from het_bids.workflow.group import run_group
from het_bids.workflow.group_settings import GroupSettings

DEMO_SIZED = CohortDesign(n_controls=5, n_msa_c=5, n_msa_p=5, n_pd=5, n_visits=2, effect=2)
QUICK = GroupSettings(cv_seeds=1, skip_report=True)
REASONS = [*VISIT_KEY, "modality", "reason"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.replace(" ", "\t"))


def make_study(bids_dir, design=DEMO_SIZED, modalities=("volume", "md")):
    features = {}
    for seed, modality in enumerate(modalities):
        table = simulate_cohort(replace(design, modality=modality), seed)
        table["participant_id"] = "sub-" + table["ID"]
        table["session_id"] = "ses-" + table["visit"].astype(str) if design.n_visits > 1 else "n/a"
        features[modality] = table.set_index(VISIT_KEY)[REGION_NAMES]
    people = table.drop_duplicates("ID").rename(columns={"dx": "diagnosis"})
    bids_dir.mkdir()
    people[["participant_id", "diagnosis", "age", "sex"]].to_csv(
        bids_dir / "participants.tsv", sep="\t", index=False
    )
    return Measures(
        features=features,
        provenance={name: {"source": "het_bids", "parcellation": "aparcaseg"} for name in features},
        scanners=pd.DataFrame("Prisma", features[modality].index, list(features)),
        flags=pd.DataFrame(columns=REASONS),
        excluded=pd.DataFrame(columns=REASONS),
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A run in which one visit lacks MD, one is implausible and one failed."""
    folder = tmp_path_factory.mktemp("study")
    measures = make_study(folder / "bids")
    measures.features["md"].drop(("sub-P0006", "ses-2"), inplace=True)
    measures.flags.loc[0] = "sub-P0007", "ses-2", "volume", "head size implausible"
    measures.excluded.loc[0] = "sub-P0006", "ses-2", "md", "image cut short"
    with (folder / "bids" / "participants.tsv").open("a") as file:
        file.write("sub-unscanned\tPD\t60\tM\n")
    run_group(folder / "bids", folder, measures, QUICK, None)
    return folder, measures


def test_a_small_study_finds_the_planted_regions(study, read_tsv):
    weights = read_tsv(study[0] / "group" / "weights.tsv")
    heaviest = weights.groupby("modality").head(3)
    assert set(heaviest["region"]) <= set(PLANTED_REGIONS)
    assert (heaviest["weight"] > 0).all()


def test_msa_is_low_in_volume_and_combined_and_high_in_md(study, read_tsv):
    scores = read_tsv(study[0] / "group" / "het.tsv")
    means = scores.pivot_table("het", "modality", "diagnosis")
    assert np.sign(means["MSA-C"] - means["PD"]).to_dict() == {
        "combined": -1,
        "md": 1,
        "volume": -1,
    }


def test_combined_is_the_mean_of_what_a_visit_has(study, read_tsv):
    scores = read_tsv(study[0] / "group" / "het.tsv")
    het = scores.pivot(index=VISIT_KEY, columns="modality", values="het")
    expected = pd.concat([het["volume"], -het["md"]], axis=1).mean(axis=1)
    np.testing.assert_allclose(het["combined"], expected, atol=1e-5)
    assert scores["combined_from"].value_counts().to_dict() == {"volume+md": 39, "volume": 1}


def test_everybody_left_out_is_listed_with_the_reason(study, read_tsv):
    excluded = read_tsv(study[0] / "group" / "excluded.tsv")
    assert excluded[["participant_id", "effect"]].to_numpy().tolist() == [
        ["sub-P0006", "not scored"],
        ["sub-P0007", "not trained on"],
        ["sub-unscanned", "not scored"],
    ]
    scores = read_tsv(study[0] / "group" / "het.tsv").set_index([*VISIT_KEY, "modality"])
    doubtful = scores.loc["sub-P0007", "ses-2", "volume"]
    assert "head size implausible" in doubtful["flags"]
    assert doubtful["scored_by"] == "cross-validation"


def test_a_saved_model_scores_one_visit_with_no_participants_file(study, tmp_path, read_tsv):
    folder, measures = study
    one = replace(
        measures,
        features={"volume": measures.features["volume"].iloc[[12]] * 1.01},
        scanners=measures.scanners.replace("Prisma", "Achieva"),
        excluded=measures.excluded[:0],
    )
    settings = GroupSettings(model_dir=folder / "group" / "model")
    run_group(tmp_path, tmp_path, one, settings, load_model(settings.model_dir))
    scores = read_tsv(tmp_path / "group" / "het.tsv")
    assert scores["modality"].tolist() == ["volume", "combined"]
    assert (scores["scored_by"] == "final-model").all()
    assert (scores["p_msa"] > 0.5).all()
    assert scores["flags"].str.contains("age missing; scanner not seen").all()


def test_a_saved_model_refuses_another_parcellation_by_name(study, tmp_path):
    folder, measures = study
    provenance = measures.provenance | {"md": {"source": "het_bids", "parcellation": "Eve"}}
    other = replace(measures, provenance=provenance)
    settings = GroupSettings(model_dir=folder / "group" / "model")
    with pytest.raises(InputError, match=r"parcellation 'aparcaseg'.*'Eve'"):
        run_group(folder / "bids", tmp_path, other, settings, load_model(settings.model_dir))


def test_three_people_a_group_train_and_a_scarce_modality_is_left_out(tmp_path, read_tsv):
    design = CohortDesign(n_controls=3, n_msa_c=3, n_msa_p=0, n_pd=3, n_visits=1, effect=3)
    measures = make_study(tmp_path / "bids", design)
    measures.features["md"] = measures.features["md"].iloc[:4]
    run_group(tmp_path / "bids", tmp_path, measures, QUICK, None)
    scores = read_tsv(tmp_path / "group" / "het.tsv")
    assert scores["modality"].tolist() == ["volume"] * 9
    assert scores["het"].notna().all()
    assert scores["p_msa_c"].isna().all()
    assert (
        "too few people to train on md"
        in read_tsv(tmp_path / "group" / "excluded.tsv")["reason"][0]
    )


def visits_of(bids_dir, *sessions, **columns):
    keys = pd.DataFrame([("sub-01", session) for session in sessions], columns=VISIT_KEY)
    return read_bids_visits(bids_dir, keys, Vocabulary(columns))[0].loc["sub-01"]


def test_sessions_files_overrule_participants_and_phenotype_is_joined(tmp_path):
    write(tmp_path / "participants.tsv", "participant_id dx age sex\n01 msa_c 89+ female\n")
    write(tmp_path / "sub-01/sub-01_sessions.tsv", "session_id age\nses-a n/a\nses-b 70\n")
    write(tmp_path / "phenotype/umsars.tsv", "participant_id session_id umsars\nsub-01 ses-b 31\n")
    write(tmp_path / "phenotype/diary.tsv", "participant_id falls\nsub-01 1\nsub-01 2\n")
    visits = visits_of(tmp_path, "ses-a", "ses-b")
    assert visits["age"].to_dict() == {"ses-b": 70, "ses-a": 89}
    assert visits[["group", "sex", "ordered_by"]].to_numpy().tolist() == [["MSA-C", "F", "age"]] * 2
    assert visits["umsars"].dropna().to_dict() == {"ses-b": 31}
    assert "falls" not in visits


def test_scan_dates_order_visits_before_their_names_do(tmp_path):
    for session, date in (("ses-1", "2021-03-01T10:00:00"), ("ses-2", "2020-03-01T10:00:00Z")):
        path = tmp_path / f"sub-01/{session}/sub-01_{session}_scans.tsv"
        write(path, f"filename acq_time\nanat/a.nii {date}\ndwi/b.nii n/a\n")
    visits = visits_of(tmp_path, "ses-1", "ses-2")
    assert visits["visit_order"].to_dict() == {"ses-2": 1, "ses-1": 2}
    assert set(visits["ordered_by"]) == {"acq_time"}


@pytest.mark.parametrize(
    "order",
    [
        ["ses-2", "ses-10"],
        ["ses-baseline", "ses-12m", "ses-2y"],
        ["ses-BL", "ses-followup1", "ses-followup2"],
        ["ses-pre", "ses-post"],
        ["ses-m6", "ses-y1", "ses-m18"],
    ],
)
def test_names_order_visits_naturally(tmp_path, order):
    assert visits_of(tmp_path, *reversed(order)).index.tolist() == order


def test_age_in_months_becomes_years(tmp_path):
    write(tmp_path / "participants.tsv", "participant_id age\nsub-01 750\n")
    (tmp_path / "participants.json").write_text(json.dumps({"age": {"Units": "month"}}))
    assert visits_of(tmp_path, "n/a")["age"].item() == pytest.approx(62.5)


def test_a_named_column_must_exist(tmp_path):
    write(tmp_path / "participants.tsv", "participant_id diagnosis\nsub-01 PD\n")
    with pytest.raises(InputError, match=r"no column 'centre'.*--site-column"):
        visits_of(tmp_path, "n/a", site="centre")
