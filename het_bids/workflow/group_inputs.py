"""Hands the group level's settings to the readers of tables."""

import glob
from dataclasses import replace

import pandas as pd

from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.feature_columns import check_patterns_match
from het_bids.dataset.feature_table import REASON_COLUMNS, FeatureChoice, read_feature_tables
from het_bids.dataset.measures import NO_SESSION, Measures
from het_bids.errors import ExitCode, InputError
from het_bids.files.cells import UserTable
from het_bids.score.cohort import MODALITIES
from het_bids.score.model_file import SavedModel
from het_bids.workflow.group_settings import GroupSettings, TableSettings
from het_bids.workflow.report_columns import named_columns


def vocabulary(
    settings: GroupSettings, saved: SavedModel | None, table: TableSettings | None = None
) -> Vocabulary:
    return Vocabulary(
        columns={
            "participant_id": table.id_column if table else None,
            "session_id": table.visit_column if table else None,
            "diagnosis": settings.diagnosis_column,
            "age": settings.age_column,
            "sex": settings.sex_column,
            "site": settings.site_column,
            **named_columns(settings),
        },
        labels=dict(settings.group_labels),
        optional=("diagnosis",) if saved else (),
    )


def table_inputs(
    tables: list[UserTable],
    diagnoses: UserTable | None,
    table: TableSettings,
    settings: GroupSettings,
    saved: SavedModel | None,
) -> tuple[pd.DataFrame, Measures]:
    """The visits table and the measures. A saved model says which columns are its features."""
    modality = table.modality or next(iter(saved.models) if saved else iter(MODALITIES))
    if modality not in MODALITIES:
        raise InputError(f"'{modality}' is not one of {', '.join(MODALITIES)}.", ExitCode.USAGE)
    regions = saved.models[modality].regions if saved and modality in saved.models else []
    wanted = table.feature_columns or [glob.escape(region) for region in regions]
    choice = FeatureChoice(modality, wanted, table.ignore_columns, table.feature_source)
    visits, measures = read_feature_tables(
        tables, diagnoses, choice, vocabulary(settings, saved, table)
    )
    found = list(measures.features[modality])
    check_patterns_match(found, table.feature_columns, "--feature-columns")
    return visits, measures


def with_absent_people(measures: Measures, people: list[str]) -> Measures:
    excluded = measures.excluded.reindex(columns=REASON_COLUMNS)
    explained = set(excluded["participant_id"])
    rows = [
        (person, NO_SESSION, None, "in participants.tsv, but no measures match this ID")
        for person in people
        if person not in explained
    ]
    rows = [*excluded.itertuples(index=False), *rows]
    return replace(measures, excluded=pd.DataFrame(rows, columns=REASON_COLUMNS))
