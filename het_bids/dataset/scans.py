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
