"""A trained segmenter on disk: one ONNX network per level, the close-up, and `segmenter.json`."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json

# Format 1 has no close-up.
FORMAT_VERSION = 2
DESCRIPTION_FILE = "segmenter.json"
CLOSE_UP_FILE = "putamen.onnx"
STRIPPER_FOLDER = "stripper"
SHIPPED_FOLDER = Path(__file__).parent / "weights"


def network_path(folder: Path, voxel_mm: int) -> Path:
    return folder / f"level-{voxel_mm}mm.onnx"


def network_paths(folder: Path, voxel_sizes_mm: tuple[int, ...], has_close_up: bool) -> list[Path]:
    levels = [network_path(folder, voxel_mm) for voxel_mm in voxel_sizes_mm]
    return [*levels, folder / CLOSE_UP_FILE] if has_close_up else levels


@dataclass(frozen=True)
class Segmenter:
    """`name` ends in a hash of the weights, so volumes from different weights are never mixed.

    One that learnt from skull-stripped scans alone has a `stripper`, which knows whole heads.
    """

    folder: Path
    voxel_sizes_mm: tuple[int, ...]
    name: str
    refines_putamen: bool
    has_close_up: bool
    stripper: "Segmenter | None"

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        """The segmenter in `folder`, or the shipped one."""
        folder = folder or SHIPPED_FOLDER
        remedy = "Name the folder that 'het train-segmenter' wrote."
        if not (folder / DESCRIPTION_FILE).is_file():
            raise InputError(
                f"{folder} has no {DESCRIPTION_FILE}. {remedy}", ExitCode.MISSING_INPUT
            )
        description = read_json(folder / DESCRIPTION_FILE)
        if description.get("FormatVersion") not in (1, FORMAT_VERSION):
            raise InputError(
                f"{folder} holds a segmenter of format {description.get('FormatVersion')}, and "
                f"this release reads up to format {FORMAT_VERSION}. Upgrade het_bids."
            )
        voxel_sizes_mm = tuple(description.get("VoxelSizes", ()))
        has_close_up = description.get("HasCloseUp", False)
        digest = weights_digest(network_paths(folder, voxel_sizes_mm, has_close_up))
        if digest != description.get("SHA256"):
            raise InputError(f"The networks in {folder} are damaged or changed. Copy them again.")
        stripper = cls.open(folder / STRIPPER_FOLDER) if description.get("HasStripper") else None
        if stripper:
            digest = hashlib.sha256((digest + stripper.name).encode()).hexdigest()
        refines_putamen = description.get("RefinesPutamen", False)
        name = f"patchwork-{digest[:8]}"
        return cls(folder, voxel_sizes_mm, name, refines_putamen, has_close_up, stripper)


def weights_digest(networks: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in networks)).hexdigest()
