"""The input files of one visit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class DwiFiles:
    """One diffusion run. `metadata` is its merged sidecar and `direction` its `dir-` label."""

    image: Path
    bval: Path
    bvec: Path
    metadata: dict[str, Any]
    direction: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.image, self.bval, self.bvec]


@dataclass(frozen=True, order=True)
class Visit:
    """One session of one person, as `sub-01` and `ses-1`; `session` is None without sessions."""

    participant: str
    session: str | None = None

    @property
    def folder(self) -> Path:
        return Path(self.participant, self.session or "")

    def __str__(self) -> str:
        return "_".join(self.folder.parts)


@dataclass(frozen=True)
class Scans:
    """A visit's magnitude images in the dataset at `root`."""

    root: Path
    visit: Visit
    t1w: tuple[Path, ...] = ()
    dwi: tuple[Path, ...] = ()
