"""A visit's completion record: the one thing that says which of its results count."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from het_bids.dataset.scans import Visit
from het_bids.errors import InputError
from het_bids.files.atomic import read_json, write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    """What one stage (`anat` or `dwi`) made of one source.

    `inputs` maps a file's name to its size, time and hash; `outputs` maps a path within the
    visit's folder to its size.
    """

    stage: str
    source: str
    settings: dict[str, Any]
    inputs: dict[str, dict[str, Any]]
    outputs: dict[str, int]

    def is_whole(self, folder: Path) -> bool:
        sizes = ((folder / name, size) for name, size in self.outputs.items())
        return all(path.is_file() and path.stat().st_size == size for path, size in sizes)


@dataclass
class Record:
    """`results` are keyed by the start of their file names, and `failures` by stage."""

    path: Path
    results: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, out_dir: Path, visit: Visit) -> Self:
        """The visit's record, empty if there is none or it is damaged."""
        path = out_dir / visit.folder / f"{visit}_record.json"
        try:
            content = read_json(path)
        except (FileNotFoundError, InputError):
            return cls(path)
        if content.get("FormatVersion") != FORMAT_VERSION:
            raise InputError(f"{path} was written by a later release. Upgrade het_bids.")
        results = {key: Result(**result) for key, result in content["Results"].items()}
        return cls(path, results, content["Failures"])

    @property
    def folder(self) -> Path:
        return self.path.parent

    def complete(self, stage: str) -> list[Result]:
        results = self.results.values()
        return [one for one in results if one.stage == stage and one.is_whole(self.folder)]

    def flags(self) -> list[str]:
        """Every quality flag in the visit's sidecars."""
        results = [*self.complete("anat"), *self.complete("dwi")]
        names = [name for one in results for name in one.outputs if name.endswith("_dseg.json")]
        flags = (flag for name in names for flag in read_json(self.folder / name)["QualityFlags"])
        return list(dict.fromkeys(flags))

    def save(self) -> None:
        results = {key: asdict(result) for key, result in sorted(self.results.items())}
        content = {"FormatVersion": FORMAT_VERSION, "Results": results, "Failures": self.failures}
        write_json(self.path, content)


def fingerprints(paths: Sequence[Path], known: dict[str, dict[str, Any]]) -> dict[str, dict]:
    """Hashes by file name. A file with a `known` size and time is not read again."""
    found = {}
    for path in paths:
        status = path.stat()
        stamp: dict[str, Any] = {"size": status.st_size, "mtime_ns": status.st_mtime_ns}
        if stamp.items() <= known.get(path.name, {}).items():
            found[path.name] = known[path.name]
        else:
            with path.open("rb") as file:
                found[path.name] = stamp | {
                    "sha256": hashlib.file_digest(file, "sha256").hexdigest()
                }
    return found


def same_content(first: dict[str, dict], second: dict[str, dict]) -> bool:
    return first.keys() == second.keys() and all(
        first[name]["sha256"] == second[name]["sha256"] for name in first
    )
