"""Finds scans and label images in plain folders, and tells which belong together."""

import re
from pathlib import Path

from het_bids.errors import ExitCode, InputError

_IMAGE = r"\.(nii|nii\.gz|mgz)$"
T1W_NAMES = (rf"_T1w{_IMAGE}",)
# In order of preference, for a folder that holds several kinds.
LABEL_NAMES = (
    rf"_seg-aparcaseg_dseg{_IMAGE}",
    rf"^aparc(\.DKTatlas)?\+aseg(\.deep)?{_IMAGE}",
    rf"(^|_)(labels?|dseg|aseg|seg|synthseg){_IMAGE}",
    rf"_(mask|putamen){_IMAGE}",
)


def scan_id(path: Path) -> str:
    """`01_ses-1` if the path names a BIDS person, else the start of its first part."""
    person, session = (re.search(rf"{key}-([A-Za-z0-9+]+)", str(path)) for key in ("sub", "ses"))
    if person:
        return f"{person[1]}_{session[0]}" if session else person[1]
    if path.name.count("_"):
        return path.name.rpartition("_")[0].removesuffix("_T1w")
    return path.parts[0]


def find_images(folder: Path, names: tuple[str, ...]) -> dict[str, Path]:
    """Images by scan, at any depth, with the first of the name patterns that any file has."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    visible = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    for pattern in names:
        found: dict[str, Path] = {}
        for path in (path for path in visible if re.search(pattern, path.name, re.IGNORECASE)):
            if (other := found.setdefault(scan_id(path), folder / path)) != folder / path:
                raise InputError(f"{other} and {folder / path} are of one scan. Move one away.")
        if found:
            return found
    example = "01_T1w.nii.gz" if names == T1W_NAMES else "01_labels.nii.gz or sub-01_dseg.nii.gz"
    raise InputError(f"{folder} has no image named like {example}.", ExitCode.MISSING_INPUT)


def paired(
    labels: dict[str, Path], others: dict[str, Path], folder: Path
) -> dict[str, tuple[Path, Path]]:
    """Each label image with its partner, which must be among the `others` of `folder`."""
    if lacking := sorted(labels.keys() - others):
        raise InputError(
            f"{folder} has nothing for {', '.join(lacking)}. Give each label image a partner "
            "whose name starts with the same ID.",
            ExitCode.MISSING_INPUT,
        )
    return {name: (path, others[name]) for name, path in labels.items()}
