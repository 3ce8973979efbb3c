"""From users' tables of regional features to what the group level takes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from het_bids.dataset import clinical, feature_columns, feature_freesurfer
from het_bids.dataset.clinical_terms import USUAL_NAMES, Vocabulary, label_key
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY, Measures
from het_bids.errors import InputError
from het_bids.files.cells import UserTable
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

REASON_COLUMNS = [*VISIT_KEY, "modality", "reason"]


@dataclass(frozen=True)
class FeatureChoice:
    """`wanted` and `ignored` are patterns of column names; `source` names the segmenter."""

    modality: str
    wanted: Sequence[str] = ()
    ignored: Sequence[str] = ()
    source: str | None = None


@dataclass(frozen=True)
class _Parsed:
    """The three share an index. `absent` people have a diagnosis and no measures."""

    visits: pd.DataFrame
    features: pd.DataFrame
    head_size: pd.Series | None
    absent: list[str]


def read_feature_tables(
    tables: list[UserTable],
    diagnoses: UserTable | None,
    choice: FeatureChoice,
    vocabulary: Vocabulary,
) -> tuple[pd.DataFrame, Measures]:
    """The visits table and measures of one table, or of several from FreeSurfer."""
    given = [*tables, *([diagnoses] if diagnoses else [])]
    columns = [column for table in given for column in table.cells]
    feature_columns.check_patterns_match(columns, choice.ignored, "--ignore-columns")
    given = [_without(table, choice.ignored) for table in given]
    tables, diagnoses = given[: len(tables)], diagnoses and given[-1]
    from_freesurfer = all(map(feature_freesurfer.is_freesurfer_table, tables))
    if from_freesurfer:
        parsed = _parse_freesurfer(tables, diagnoses, choice, vocabulary)
    elif len(tables) > 1:
        raise InputError(
            "only FreeSurfer's tables can be given together. Merge the others into one, and give "
            "a table of diagnoses with --diagnoses."
        )
    else:
        parsed = _parse_plain(tables[0], diagnoses, choice, vocabulary)
    vocabulary.check_found(
        {role for table in given for role in vocabulary.roles(table)}, given[-1].name
    )
    features, modality = parsed.features, choice.modality
    if features.empty:
        sought = f"column named {listed(choice.wanted)}" if choice.wanted else "regional measures"
        raise InputError(f"{tables[0].name} has no {sought}. Check its header and the options.")
    others = parsed.visits.columns.difference(list(USUAL_NAMES), sort=False)
    log.info("%d %s features: %s", features.shape[1], modality, ", ".join(features))
    if len(others):
        log.info("Not used as features: %s", ", ".join(others))
    provenance = {"source": choice.source or ("FreeSurfer table" if from_freesurfer else "table")}
    if modality == "volume":
        features, provenance["head_size"] = feature_columns.per_head_size(
            features, parsed.head_size
        )

    # One spelling per person, or `sub-01` and `01` could fall into different folds.
    typed = parsed.visits["participant_id"]
    rows = parsed.visits.assign(
        participant_id=typed.groupby(typed.map(label_key)).transform("first")
    )
    visits = clinical.complete_visits(rows)
    if parsed.absent:
        log.warning("No measures match %s. IDs are text: 01 is not 1.", listed(parsed.absent))
    absent = [
        (person, NO_SESSION, modality, "no measures match this ID") for person in parsed.absent
    ]
    return visits, Measures(
        features={modality: features.set_axis(pd.MultiIndex.from_frame(rows[VISIT_KEY]))},
        provenance={modality: provenance},
        scanners=visits["scanner"].to_frame(modality),
        flags=pd.DataFrame(columns=REASON_COLUMNS),
        excluded=pd.DataFrame(absent, columns=REASON_COLUMNS),
    )


def _without(table: UserTable, ignored: Sequence[str]) -> UserTable:
    cells = table.cells.drop(columns=feature_columns.matching(list(table.cells), ignored))
    if cells.empty:
        raise InputError(f"{table.name} has a header and no data. Add one row per visit.")
    return replace(table, cells=cells)


def _parse_plain(
    table: UserTable, diagnoses: UserTable | None, choice: FeatureChoice, vocabulary: Vocabulary
) -> _Parsed:
    roles = _roles_with_id(table, vocabulary)
    head_column = table.find(*feature_columns.HEAD_SIZE_NAMES)
    candidates = [name for name in table.cells if name not in (*roles.values(), head_column)]
    features = feature_columns.read_features(table, candidates, choice.wanted)
    visits = clinical.tidy(table, vocabulary, skip=features.columns)
    clinical.check_unique(visits, [name for name in VISIT_KEY if name in visits], table.name)
    visits["session_id"] = visits.get("session_id", NO_SESSION)
    head_size = table.numbers(head_column).rename(head_column) if head_column else None
    visits, absent = _joined_by_id(visits, diagnoses, vocabulary)
    return _Parsed(visits, features, head_size, absent)


def _parse_freesurfer(
    tables: list[UserTable],
    diagnoses: UserTable | None,
    choice: FeatureChoice,
    vocabulary: Vocabulary,
) -> _Parsed:
    if choice.modality != "volume":
        raise InputError(f"{tables[0].name} holds volumes. Drop --modality {choice.modality}.")
    volumes, head_size = feature_freesurfer.read_freesurfer_volumes(tables)
    if choice.wanted:
        volumes = volumes[feature_columns.matching(list(volumes), choice.wanted)]
    visits = feature_freesurfer.split_folder_names(volumes.index)
    link = diagnoses and feature_freesurfer.linking_column(diagnoses, volumes.index)
    if diagnoses and link:
        visits, absent = _joined_by_folder(visits, diagnoses, link, vocabulary)
    else:
        visits, absent = _joined_by_id(visits, diagnoses, vocabulary)
    clinical.check_unique(visits, VISIT_KEY, tables[0].name)
    return _Parsed(visits, volumes, head_size, absent)


def _joined_by_id(
    visits: pd.DataFrame, diagnoses: UserTable | None, vocabulary: Vocabulary
) -> tuple[pd.DataFrame, list[str]]:
    if diagnoses is None:
        return visits, []
    _roles_with_id(diagnoses, vocabulary)
    rows = clinical.tidy(diagnoses, vocabulary)
    ours, theirs = visits["participant_id"], rows["participant_id"]
    if unlisted := clinical.unmatched_people(ours, theirs):
        log.warning("%s has no row for %s.", diagnoses.name, listed(unlisted))
    return clinical.attach(visits, rows, diagnoses.name), clinical.unmatched_people(theirs, ours)


def _joined_by_folder(
    visits: pd.DataFrame, diagnoses: UserTable, link: str, vocabulary: Vocabulary
) -> tuple[pd.DataFrame, list[str]]:
    """The table of diagnoses has a row per subject folder, and may say whose visit each is."""
    log.info("Subject folders are matched to column '%s' of %s.", link, diagnoses.name)
    rows, folders = clinical.tidy(diagnoses, vocabulary), diagnoses.typed(link)
    is_linked = folders.map(label_key).isin(visits.index.map(label_key))
    clinical.check_unique(folders[is_linked].to_frame(), [link], diagnoses.name)
    linked = rows[is_linked].set_axis(folders[is_linked].map(label_key))
    joined = linked.reindex(visits.index.map(label_key)).set_axis(visits.index)
    # A folder's name may hold its visit too, so it is no person's ID as it stands.
    names_person = vocabulary.roles(diagnoses).get("participant_id") not in (None, link)
    for column, is_given in zip(VISIT_KEY, (names_person, "session_id" in rows), strict=True):
        joined[column] = joined[column].fillna(visits[column]) if is_given else visits[column]
    if unlisted := clinical.unmatched_people(visits.index.to_series(), folders):
        log.warning("%s has no row for %s.", diagnoses.name, listed(unlisted))
    return joined, rows.get("participant_id", folders)[~is_linked].unique().tolist()


def _roles_with_id(table: UserTable, vocabulary: Vocabulary) -> dict[str, str]:
    roles = vocabulary.roles(table)
    if "participant_id" not in roles:
        raise InputError(
            f"{table.name} has no ID column among {listed(table.cells.columns, 4)}. "
            "Name it with --id-column."
        )
    return roles
