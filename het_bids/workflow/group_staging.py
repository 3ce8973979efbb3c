"""Replaces the results folder as a whole, so that a failed run leaves the earlier one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import PARTIAL_PREFIX

OWN_FILE = "het.tsv"


def check_replaceable(folder: Path, inputs: Sequence[Path | None]) -> None:
    """Also puts back the earlier results, if a run was killed between its two renames."""
    if _previous(folder).exists() and not folder.exists():
        _previous(folder).rename(folder)
    for path in filter(None, inputs):
        if path.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{path} lies in {folder}, which each run replaces. Move it elsewhere.",
                ExitCode.USAGE,
            )
    if folder.exists() and any(folder.iterdir()) and not (folder / OWN_FILE).exists():
        raise InputError(
            f"{folder} holds files that are not HET results. Move it, or choose another OUT.",
            ExitCode.CANNOT_CREATE,
        )
    nearest = next(parent for parent in folder.resolve().parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"{nearest} is not a folder that you may write to. Choose another output folder.",
            ExitCode.CANNOT_CREATE,
        )


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty hidden sibling, which takes the place of `folder` on success."""
    folder = folder.resolve()
    staging, previous = folder.with_name(PARTIAL_PREFIX + folder.name), _previous(folder)
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        if folder.exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        staging.rename(folder)
    finally:
        if previous.exists() and not folder.exists():
            previous.rename(folder)
        shutil.rmtree(staging, ignore_errors=True)
    shutil.rmtree(previous, ignore_errors=True)


def _previous(folder: Path) -> Path:
    return folder.resolve().with_name(f".previous-{folder.resolve().name}")
