"""Settings of the participant level. Light to import, so that `--help` is instant."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    """Paths are absolute. `atlas_dir` and `segmenter_dir` default to the installed ones."""

    bids_dir: Path
    out_dir: Path
    participant_labels: tuple[str, ...] = ()
    session_labels: tuple[str, ...] = ()
    bids_filter_file: Path | None = None
    skip_bids_validation: bool = False
    anat_only: bool = False
    derivatives: tuple[Path, ...] = ()
    sources: tuple[str, ...] = ()
    segmenter_dir: Path | None = None
    atlas_dir: Path | None = None
    b0_threshold: float = 50
    nprocs: int = 1
    mem_mb: int = 4000
    work_dir: Path | None = None
    plugin: dict[str, Any] = field(default_factory=lambda: {"plugin": "Linear"})
    random_seed: int = 0
