"""The stages of a visit. Each runs only if its record is outdated, and counts once it is whole."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.dataset.derivatives import VOLUMES_STEM, scanner_of, write_volumes
from het_bids.dataset.imports.tools import ToolOutput
from het_bids.dataset.imports.volumes import ImportedVolumes
from het_bids.dataset.inheritance import dwi_files, metadata_of
from het_bids.dataset.records import Record, Result, fingerprints, same_content
from het_bids.dataset.scans import Scans
from het_bids.errors import InputError
from het_bids.files.atomic import atomic_path
from het_bids.workflow.settings import Settings

OWN_DWI_SOURCE = "het_bids"


@dataclass(frozen=True)
class VisitJob:
    scans: Scans
    settings: Settings
    segmenter: Segmenter
    atlas_dir: Path | None
    tools: dict[str, ToolOutput]
    scratch: Path
    n_threads: int

    def record(self) -> Record:
        return Record.of(self.settings.out_dir, self.scans.visit)


def anatomy_stage(job: VisitJob) -> None:
    """Volumes from `--derivatives` if it has a tool for them, and else from our segmenter."""
    scans = job.scans
    with _failure_recorded(job, "anat"):
        if tool := job.tools.get("anat"):
            imports = tool.volumes(scans)
            if scans.t1w and not imports:
                raise _lacking(tool, scans)
            for one in imports:
                write = partial(_write_imported, scans, one)
                _keep_current(job, "anat", one.source, one.files, {}, write, imported=True)
        elif scans.t1w:
            inputs = {"Metadata": [scanner_of(metadata_of(scans.root, t1w)) for t1w in scans.t1w]}
            _keep_current(
                job, "anat", job.segmenter.name, scans.t1w, inputs, partial(_segment, job)
            )
        else:
            _forget_removed_scans(job, "anat")


def diffusion_stage(job: VisitJob) -> None:
    """Regional diffusion measures, from QSIPrep's images if `--derivatives` names them."""
    scans, tool = job.scans, job.tools.get("dwi")
    with _failure_recorded(job, "dwi"):
        root, images = (
            (tool.folder, tool.preprocessed_dwi(scans)) if tool else (scans.root, scans.dwi)
        )
        if tool and scans.dwi and not images:
            raise _lacking(tool, scans)
        if not images:
            _forget_removed_scans(job, "dwi")
            return
        runs = [dwi_files(root, image) for image in images]
        settings = {
            "Segmenter": job.segmenter.name,
            "WithEve": job.atlas_dir is not None,
            "B0Threshold": job.settings.b0_threshold,
            "RandomSeed": job.settings.random_seed,
            "Metadata": [run.metadata for run in runs],
        }

        def fit(prefix: Path, provenance: dict[str, Any]) -> None:
            from het_bids.workflow.dwi import process_dwi

            links = [f"bids:raw:{image.relative_to(root).as_posix()}" for image in images]
            sources = {"Sources": [image.as_uri() for image in images] if tool else links}
            process_dwi(
                runs,
                _labels_for_dwi(job) if scans.t1w else None,
                prefix,
                atlas_dir=job.atlas_dir,
                n_threads=job.n_threads,
                seed=job.settings.random_seed,
                preprocessed=tool is not None,
                b0_threshold=job.settings.b0_threshold,
                provenance=provenance | sources | {"Scanner": scanner_of(runs[0].metadata)},
            )

        inputs = [*scans.t1w, *(path for run in runs for path in run.paths)]
        source = tool.tool if tool else OWN_DWI_SOURCE
        _keep_current(job, "dwi", source, inputs, settings, fit, imported=tool is not None)


def _segment(job: VisitJob, prefix: Path, provenance: dict[str, Any]) -> None:
    from het_bids.workflow.t1w import process_t1w

    process_t1w(job.scans.root, job.scans.t1w, prefix, job.segmenter, job.n_threads, provenance)


def _labels_for_dwi(job: VisitJob) -> Path:
    """Our labels of the T1w. Imported volumes come with no labels that we could use."""
    if "anat" in job.tools:
        prefix = job.scratch / "labels" / str(job.scans.visit)
        _segment(job, prefix, {})
    elif "anat" in (record := job.record()).failures:
        raise InputError("its regions come from the T1w, which failed. Mend or remove that first.")
    else:
        prefix = record.folder / "anat" / str(job.scans.visit)
    return Path(f"{prefix}{VOLUMES_STEM}.nii.gz")


def _write_imported(
    scans: Scans, imported: ImportedVolumes, prefix: Path, provenance: dict[str, Any]
) -> None:
    from het_bids.anatomy.quality import imported_flags

    sidecar = {
        **provenance,
        "Sources": [path.as_uri() for path in imported.files],
        "Scanner": scanner_of(metadata_of(scans.root, scans.t1w[-1])) if scans.t1w else None,
        "TotalIntracranialVolume": imported.intracranial_mm3,
        "Steps": [f"volumes imported from {imported.source}"],
        "QualityFlags": imported_flags(imported.volumes_mm3, imported.intracranial_mm3),
    }
    write_volumes(prefix, imported.names, imported.volumes_mm3, sidecar)


def _lacking(tool: ToolOutput, scans: Scans) -> InputError:
    return InputError(
        f"{tool.folder} has no result for {scans.visit}. Run that tool on it, name its result "
        f"{scans.visit}, or leave the visit out."
    )


def _keep_current(
    job: VisitJob,
    stage: str,
    source: str,
    inputs: Sequence[Path],
    settings: dict[str, Any],
    produce: Callable[[Path, dict[str, Any]], None],
    imported: bool = False,
) -> None:
    """Call `produce(prefix, provenance)` in scratch unless the record is current, and publish."""
    record = job.record()
    name = f"{job.scans.visit}_rec-{source}" if imported else str(job.scans.visit)
    key, folder = f"{stage}/{name}", record.folder
    settings = {"HetBidsVersion": version("het_bids"), "Source": source, **settings}
    earlier = record.results.pop(key, None)
    prints = fingerprints(inputs, earlier.inputs if earlier else {})
    unchanged = earlier and earlier.settings == settings and same_content(earlier.inputs, prints)
    if earlier and unchanged and earlier.is_whole(folder):
        return
    record.save()

    staging = job.scratch / "outputs" / key
    produce(staging / name, {k: v for k, v in settings.items() if k != "Metadata"})
    outputs = {}
    for path in sorted(staging.iterdir()):
        with atomic_path(folder / stage / path.name) as partial_file:
            shutil.move(path, partial_file)
            outputs[f"{stage}/{path.name}"] = partial_file.stat().st_size
    for outdated in earlier.outputs.keys() - outputs if earlier else ():
        (folder / outdated).unlink(missing_ok=True)
    record.results[key] = Result(stage, source, settings, prints, outputs)
    record.save()


def _forget_removed_scans(job: VisitJob, stage: str) -> None:
    """A scan that has left the dataset must not be scored. A filter removes nothing."""
    record, key = job.record(), f"{stage}/{job.scans.visit}"
    if key in record.results and not job.settings.bids_filter_file:
        del record.results[key]
        record.save()


@contextmanager
def _failure_recorded(job: VisitJob, stage: str) -> Iterator[None]:
    reason = None
    try:
        yield
    except Exception as error:  # whatever one visit does, the others go on
        reason = failure_reason(error)
    record = job.record()
    if record.failures.pop(stage, None) != reason:
        record.failures |= {stage: reason} if reason else {}
        record.save()


def failure_reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and free space, and run again."
    if isinstance(error, MemoryError):
        return "out of memory. Give the job more, or lower --nprocs."
    last_line = str(error).strip().rpartition("\n")[2]
    return f"unexpected {type(error).__name__} ({last_line}). Check the scan, or report this."
