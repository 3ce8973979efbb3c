"""The files that describe our output folder, and the table of a visit's volumes."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json, write_json, write_text
from het_bids.files.tsv import write_table
from het_bids.regions.eve import ATLAS_DESCRIPTION

BIDS_VERSION = "1.11.1"
VOLUMES_STEM = "_seg-aparcaseg_dseg"
STEMS = {"aparcaseg": VOLUMES_STEM, "wmparc": "_seg-wmparc_dseg", "Eve": "_atlas-Eve_dseg"}
# The validator wants folders without a trailing slash. `dwimap` is not in the standard yet.
BIDSIGNORE = ("/group", "figures", "*.html", "*_dwimap.*", "*_record.json")

_VOLUME_COLUMNS = {"volume_mm3": {"Description": "Volume of the region", "Units": "mm^3"}}


def start_output(out_dir: Path, bids_dir: Path, with_eve: bool = False) -> None:
    """Describe the folder. Jobs that run at the same time all write the same bytes."""
    description = out_dir / "dataset_description.json"
    if description.exists():
        makers = [maker.get("Name") for maker in read_json(description).get("GeneratedBy", [])]
        if "het_bids" not in makers:
            raise InputError(
                f"{out_dir} holds another dataset. Choose a new output folder.", ExitCode.USAGE
            )
    content = {
        "Name": "het_bids regional measures and HET scores",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "het_bids", "Version": version("het_bids")}],
        "DatasetLinks": {"raw": bids_dir.as_uri()},
    }
    try:
        write_json(description, content)
    except OSError as error:
        raise InputError(
            f"Cannot write in {out_dir} ({error.strerror}). Choose a writable folder with room.",
            ExitCode.CANNOT_CREATE,
        ) from error
    write_text(out_dir / ".bidsignore", "\n".join(BIDSIGNORE) + "\n")
    if with_eve:
        write_json(out_dir / "atlas-Eve_description.json", ATLAS_DESCRIPTION)


def write_volumes(
    prefix: Path,
    names: Mapping[int, str],
    volumes_mm3: Mapping[int, float],
    sidecar: Mapping[str, Any],
) -> None:
    labels = sorted(volumes_mm3)
    # As objects, the numbers are written with all the digits that their source gave.
    volumes = pd.Series([volumes_mm3[label] for label in labels], dtype=object)
    table = pd.DataFrame({"index": labels, "name": map(names.get, labels), "volume_mm3": volumes})
    write_table(Path(f"{prefix}{VOLUMES_STEM}.tsv"), table, _VOLUME_COLUMNS, sidecar)


def scanner_of(metadata: Mapping[str, Any]) -> str | None:
    """Maker, model and field strength, as far as a scan's sidecar gives them."""
    tesla = metadata.get("MagneticFieldStrength")
    field = f"{round(tesla, 1):g}T" if isinstance(tesla, int | float) else tesla
    parts = (metadata.get("Manufacturer"), metadata.get("ManufacturersModelName"), field)
    return " ".join(str(part) for part in parts if part) or None
