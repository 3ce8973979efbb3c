"""Settings of the participant level. Light to import, so that `--help` is instant."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from het_bids.errors import ExitCode, InputError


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

    def __post_init__(self) -> None:
        """Checked this early because even importing a library may write a cache in `out_dir`."""
        dataset = self.bids_dir.resolve()
        for folder in filter(None, (self.out_dir, self.work_dir)):
            real = folder.resolve()
            if real.is_relative_to(dataset) and not real.is_relative_to(dataset / "derivatives"):
                raise InputError(
                    f"{folder} is inside the input dataset, which is never written to. Choose a "
                    f"folder outside it, or {self.bids_dir / 'derivatives' / 'het_bids'}.",
                    ExitCode.USAGE,
                )
