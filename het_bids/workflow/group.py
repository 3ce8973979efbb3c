"""The group level, from a BIDS dataset's measures or from tables of features."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from het_bids.dataset.clinical_bids import read_bids_visits
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY, Measures
from het_bids.errors import InputError
from het_bids.files.user_table import read_user_table
from het_bids.score.model_file import SavedModel, load_model
from het_bids.workflow.group_analysis import GroupResult, analyse
from het_bids.workflow.group_inputs import table_inputs, vocabulary, with_absent_people
from het_bids.workflow.group_outputs import write_results
from het_bids.workflow.group_settings import GroupSettings, TableSettings
from het_bids.workflow.group_staging import check_replaceable, staged_folder
from het_bids.workflow.group_summary import log_summary
from het_bids.workflow.report_origin import Origin
from het_bids.workflow.report_publish import publish_report

log = logging.getLogger(__name__)

GROUP_FOLDER = "group"


def run_group(
    bids_dir: Path,
    out_dir: Path,
    measures: Measures,
    settings: GroupSettings,
    saved: SavedModel | None,
    atlas_dir: Path | None = None,
) -> None:
    """Score the measures, with diagnoses from the dataset's tables, and write `group/`.

    `saved` is what `prepare_group` returned.
    """
    if not any(len(features) for features in measures.features.values()):
        raise InputError(f"{out_dir} holds no measured visit. Run the participant level first.")
    keys = [features.index.to_frame(index=False) for features in measures.features.values()]
    failed = measures.excluded.reindex(columns=VISIT_KEY)
    keys = pd.concat([*keys, failed[failed["session_id"] != NO_SESSION]]).drop_duplicates()
    visits, absent = read_bids_visits(bids_dir, keys, vocabulary(settings, saved))
    result = analyse(visits, with_absent_people(measures, absent), settings, saved)
    _publish(result, out_dir, Origin.of_dataset(bids_dir, atlas_dir))


def run_table(
    paths: Sequence[Path], out_dir: Path, table: TableSettings, settings: GroupSettings
) -> None:
    """Score one table of features, or several of FreeSurfer's, and write `group/`."""
    saved = prepare_group(out_dir, settings, [*paths, table.diagnoses])
    tables = [read_user_table(path) for path in paths]
    diagnoses = read_user_table(table.diagnoses) if table.diagnoses else None
    visits, measures = table_inputs(tables, diagnoses, table, settings, saved)
    origin = Origin(", ".join(path.name for path in paths))
    _publish(analyse(visits, measures, settings, saved), out_dir, origin)


def prepare_group(
    out_dir: Path, settings: GroupSettings, inputs: list[Path | None]
) -> SavedModel | None:
    """Fails before the training does its work, and not after."""
    check_replaceable(out_dir / GROUP_FOLDER, [*inputs, settings.exclude_visits])
    return load_model(settings.model_dir) if settings.model_dir else None


def _publish(result: GroupResult, out_dir: Path, origin: Origin) -> None:
    with staged_folder(out_dir / GROUP_FOLDER) as folder:
        write_results(result, folder)
    log_summary(result)
    log.info("Results are in %s", out_dir / GROUP_FOLDER)
    publish_report(result, out_dir / GROUP_FOLDER, origin)
