"""Tells which tool made a folder, and finds a visit in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from het_bids.dataset.discovery import list_visits
from het_bids.dataset.imports import freesurfer, synthseg
from het_bids.dataset.imports.volumes import ImportedVolumes
from het_bids.dataset.scans import Scans
from het_bids.errors import ExitCode, InputError

QSIPREP_PATTERN = "dwi/*_desc-preproc_dwi.nii*"


@dataclass(frozen=True)
class ToolOutput:
    """`tool` is `freesurfer` (FastSurfer too), `synthseg` or `qsiprep`."""

    tool: str
    folder: Path

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder. Check --derivatives.", ExitCode.MISSING_INPUT
            )
        if freesurfer.is_subjects_folder(folder):
            return cls("freesurfer", folder)
        if any(any(folder.glob(f"{at}/{QSIPREP_PATTERN}")) for at in ("sub-*", "sub-*/ses-*")):
            return cls("qsiprep", folder)
        if synthseg.is_volumes_folder(folder):
            return cls("synthseg", folder)
        raise InputError(
            f"{folder} holds nothing of FreeSurfer, FastSurfer, SynthSeg (--vol) or QSIPrep. "
            "Name the folder that has one entry per person, named as in the BIDS dataset."
        )

    @property
    def stage(self) -> str:
        return "dwi" if self.tool == "qsiprep" else "anat"

    def volumes(self, scans: Scans) -> list[ImportedVolumes]:
        read = freesurfer.read_visit if self.tool == "freesurfer" else synthseg.read_visit
        is_only_visit = len(list_visits(scans.root, [scans.visit.participant])) == 1
        return read(self.folder, scans.visit, is_only_visit)

    def preprocessed_dwi(self, scans: Scans) -> list[Path]:
        images = sorted((self.folder / scans.visit.folder).glob(QSIPREP_PATTERN))
        return [path for path in images if "_space-MNI" not in path.name]
