"""The tables of FreeSurfer's `asegstats2table` and `aparcstats2table`."""

import logging
import re

import pandas as pd

from het_bids.dataset.clinical import check_unique, read_ids
from het_bids.dataset.clinical_terms import label_key
from het_bids.dataset.feature_columns import HEAD_SIZE_NAMES, without_missing_codes
from het_bids.dataset.measures import NO_SESSION
from het_bids.errors import InputError
from het_bids.files.cells import UserTable, plain
from het_bids.regions.table import APARCASEG_NAMES, REGIONS
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

_CORNER = re.compile(r"(?:measure:|[lr]h\.aparc\S*\.)(\w+)", re.IGNORECASE)
_LABEL_OF_NAME = {plain(name): label for label, name in APARCASEG_NAMES.items()}


def is_freesurfer_table(table: UserTable) -> bool:
    """Their first header cell names the measure, such as `Measure:volume` or `lh.aparc.volume`."""
    return bool(_CORNER.fullmatch(table.cells.columns[0]))


def read_freesurfer_volumes(tables: list[UserTable]) -> tuple[pd.DataFrame, pd.Series]:
    """The score's regions with sides merged, and intracranial volume, in mm3 by subject folder."""
    parts = [_measured_columns(table) for table in tables]
    measured = pd.concat(parts, axis=1)
    measured = measured.loc[:, ~measured.columns.duplicated()]
    for table, part in zip(tables, parts, strict=True):
        if len(absent := measured.index.difference(part.index)):
            log.warning("%s has no row for %s.", table.name, listed(absent))
    if "head" not in measured:
        raise InputError(
            f"{tables[0].name} has no intracranial volume. Add the table of asegstats2table."
        )
    volumes = {}
    for region in REGIONS["aparcaseg"]:
        if region.name in measured:
            volumes[region.name] = measured[region.name]
        elif all(label in measured for label in region.labels):
            volumes[region.name] = measured[list(region.labels)].sum(axis=1, skipna=False)
    if lacking := [region.name for region in REGIONS["aparcaseg"] if region.name not in volumes]:
        log.info("Not in these tables, or on one side only: %s.", listed(lacking))
    return pd.DataFrame(volumes, measured.index), measured["head"].rename("intracranial volume")


def split_folder_names(folders: pd.Index) -> pd.DataFrame:
    """`sub-01_ses-2.long.sub-01` is visit `ses-2` of `sub-01`; any other name is a person."""
    scan = folders.to_series().str.replace(r"\.long\..*", "", regex=True)
    base = folders.to_series().str.extract(r"\.long\.(.+)", expand=False)
    bids = scan.str.extract(r"^(.+?)_(ses-[^_]+)")
    return pd.DataFrame(
        {
            "participant_id": bids[0].where(bids[0].notna(), base.where(base.notna(), scan)),
            "session_id": bids[1].where(bids[1].notna(), scan.where(base.notna(), NO_SESSION)),
        }
    )


def linking_column(diagnoses: UserTable, folders: pd.Index) -> str | None:
    """The column that names the most subject folders, if any names one."""
    keys = set(folders.map(label_key))
    counts = {
        name: len(keys & set(diagnoses.typed(name).map(label_key))) for name in diagnoses.cells
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _measured_columns(table: UserTable) -> pd.DataFrame:
    """Columns become label values, `Brain-Stem` or `head`."""
    corner = table.cells.columns[0]
    if not corner.casefold().endswith("volume"):
        raise InputError(f"{table.name} holds '{corner}', not volumes. Make it with --meas volume.")
    wanted: dict[int | str, str | None] = {
        "head": table.find(*HEAD_SIZE_NAMES),
        "Brain-Stem": table.find("Brain-Stem"),
    }
    for column in table.cells.columns[1:]:
        name = re.sub(r"^([lr]h_.+)_volume$", r"ctx_\1", column.casefold()).removesuffix("-proper")
        if plain(name) in _LABEL_OF_NAME:
            wanted[_LABEL_OF_NAME[plain(name)]] = column
    numbers = pd.DataFrame({key: table.numbers(name) for key, name in wanted.items() if name})
    if numbers.empty:
        raise InputError(f"{table.name} holds no aseg or Desikan-Killiany volume. Leave it out.")
    names = [wanted[key] for key in numbers]
    numbers = without_missing_codes(numbers.set_axis(names, axis=1), table.name).set_axis(
        numbers.columns, axis=1
    )
    # Given paths, these programs name each row by its path.
    folders = read_ids(table, corner).str.replace(r"/stats/[^/]*$|/+$", "", regex=True)
    folders = folders.str.replace(r".*/", "", regex=True)
    check_unique(folders.to_frame(), [corner], table.name)
    return numbers.set_axis(folders.to_numpy())
