"""The sidecars and gradient files that apply to an image, by BIDS's inheritance principle.

pybids can answer with a sibling acquisition's gradients, so this is resolved here.
"""

from pathlib import Path
from typing import Any

from het_bids.dataset.scans import DwiFiles
from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json


def entities_of(name: str) -> dict[str, str]:
    pairs = (part.partition("-") for part in name.split(".")[0].split("_"))
    return {key: value for key, dash, value in pairs if dash}


def metadata_of(root: Path, image: Path) -> dict[str, Any]:
    sidecars = _applicable(root, image, ".json")
    return {key: value for path in sidecars for key, value in read_json(path).items()}


def dwi_files(root: Path, image: Path) -> DwiFiles:
    bval, bvec = (_nearest(root, image, extension) for extension in (".bval", ".bvec"))
    return DwiFiles(image, bval, bvec, metadata_of(root, image), entities_of(image.name).get("dir"))


def _nearest(root: Path, image: Path, extension: str) -> Path:
    if not (paths := _applicable(root, image, extension)):
        raise InputError(
            f"{image} has no {extension} file. Put one of the same name beside it.",
            ExitCode.MISSING_INPUT,
        )
    return paths[-1]


def _applicable(root: Path, image: Path, extension: str) -> list[Path]:
    """From the most general file to the most specific."""
    suffix = image.name.split(".")[0].split("_")[-1]
    entities = entities_of(image.name).items()
    found = []
    for folder in reversed(image.relative_to(root).parents):
        candidates = (root / folder).glob(f"*{suffix}{extension}")
        matching = [
            path
            for path in candidates
            if not path.name.startswith(".")
            and path.stem.split("_")[-1] == suffix
            and entities_of(path.name).items() <= entities
        ]
        found += sorted(matching, key=lambda path: (len(entities_of(path.name)), path.name))
    return found
