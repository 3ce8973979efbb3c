"""Checks of the input dataset.

The BIDS validator only advises: whether a scan can be used is decided when it is read, and then
it fails its own visit alone.
"""

import json
import logging
import os
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from het_bids.dataset.scans import Visit
from het_bids.errors import ExitCode, InputError

log = logging.getLogger(__name__)

MAX_COMPLAINTS_SHOWN = 5
VALIDATOR_LIMIT_S = 600


def check_dataset(bids_dir: Path, needs_description: bool) -> None:
    if not bids_dir.is_dir():
        raise InputError(
            f"{bids_dir} is not a folder. Check the path and, in a container, the mount.",
            ExitCode.MISSING_INPUT,
        )
    if not any(bids_dir.glob("sub-*")):
        raise InputError(
            f"{bids_dir} has no sub-* folders. Name the root of a BIDS dataset.",
            ExitCode.INVALID_BIDS,
        )
    if needs_description and not (bids_dir / "dataset_description.json").is_file():
        raise InputError(
            f"{bids_dir} has no dataset_description.json. Add one, or pass --skip-bids-validation.",
            ExitCode.INVALID_BIDS,
        )


def validator_errors(dataset: Path, limit_s: float = VALIDATOR_LIMIT_S) -> list[dict[str, str]]:
    """The BIDS validator's errors, each with a `code` and usually a `location`."""
    command = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
    offline = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    try:
        done = subprocess.run(
            [command, dataset, "--format=json"], capture_output=True, env=offline, timeout=limit_s
        )
        issues = json.loads(done.stdout)["issues"]["issues"]
    except subprocess.TimeoutExpired:
        return [{"code": f"VALIDATOR_FAILED (stopped after {limit_s:g} s)"}]
    except ValueError:
        return [{"code": f"VALIDATOR_FAILED (exit {done.returncode})"}]
    return [issue for issue in issues if issue["severity"] == "error"]


def report_complaints(bids_dir: Path, visits: Sequence[Visit], scratch: Path) -> None:
    """Validate these visits' anatomical and diffusion files, through links in `scratch`."""
    inherited = ["dataset_description.json", ".bidsignore", "*T1w.json", "*dwi.json", "*dwi.bv*"]
    wanted = {path for pattern in inherited for path in bids_dir.glob(pattern)}
    for visit in visits:
        for folder in (bids_dir / visit.participant, bids_dir / visit.folder):
            for pattern in (*inherited, "anat/*", "dwi/*"):
                wanted.update(folder.glob(pattern))
    with TemporaryDirectory(prefix=".validation-", dir=scratch) as links:
        for path in wanted:
            link = links / path.relative_to(bids_dir)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        errors = validator_errors(Path(links))
    for error in errors[:MAX_COMPLAINTS_SHOWN]:
        log.warning("BIDS validator: %s %s", error["code"], error.get("location", ""))
    if errors:
        log.warning("The validator found %d errors. Going on with what can be read.", len(errors))
