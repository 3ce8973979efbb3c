"""The participant level: every chosen visit, side by side."""

import hashlib
import logging
import sys
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.dataset.derivatives import start_output
from het_bids.dataset.discovery import find_scans, list_visits
from het_bids.dataset.imports.tools import ToolOutput
from het_bids.dataset.scans import Visit
from het_bids.dataset.validation import check_dataset, report_complaints
from het_bids.errors import ExitCode, InputError
from het_bids.regions.eve import find_atlas
from het_bids.workflow.pool import side_by_side
from het_bids.workflow.settings import Settings
from het_bids.workflow.stages import VisitJob
from het_bids.workflow.visit import run_visit

log = logging.getLogger(__name__)

MEMORY_PER_VISIT_MB = 3000
_KILLED = "its worker was killed, most often for lack of memory. Lower --nprocs, and run again."


def run_participant(settings: Settings) -> None:
    """Finish every visit that can be finished; then raise if any could not."""
    jobs, n_workers = _plan(settings)
    log.info("%d visits, %d at a time", len(jobs), n_workers)
    failed = []
    with tqdm(total=len(jobs), unit="visit", disable=None) as progress:
        for number, (job, failures) in enumerate(side_by_side(run_visit, jobs, n_workers), 1):
            visit, failures = job.scans.visit, [_KILLED] if failures is None else failures
            failed += [str(visit)] if failures else []
            for line in [f"failed: {reason}" for reason in failures] or [_summary(job)]:
                progress.write(f"[{number}/{len(jobs)}] {visit} {line}", sys.stderr)
            progress.update()
    if settings.work_dir:
        with suppress(OSError):  # other jobs may still be using it
            _work_folder(settings.work_dir, settings.out_dir).rmdir()
    if failed:
        raise InputError(
            f"{len(failed)} of {len(jobs)} visits failed: {', '.join(sorted(failed))}. Mend the "
            "causes above and run the same command; finished visits are skipped.",
            ExitCode.FAILURE,
        )
    log.info("Results are in %s", settings.out_dir)


def _plan(settings: Settings) -> tuple[list[VisitJob], int]:
    bids_dir, out_dir = settings.bids_dir, settings.out_dir
    check_dataset(bids_dir, needs_description=not settings.skip_bids_validation)
    visits = list_visits(bids_dir, settings.participant_labels, settings.session_labels)
    segmenter, tools = Segmenter.open(settings.segmenter_dir), _open_tools(settings)
    atlas_dir = None if settings.anat_only else find_atlas(settings.atlas_dir)
    wanted = [
        scans
        for scans in find_scans(bids_dir, visits, settings.bids_filter_file)
        if scans.t1w or (scans.dwi and not settings.anat_only) or tools
    ]
    if not wanted:
        raise InputError(
            f"{bids_dir} has no {'T1w' if settings.anat_only else 'T1w or DWI'} scan for the "
            "chosen people. Check the file names, the labels and --bids-filter-file.",
            ExitCode.NOTHING_MATCHED,
        )
    if empty := sorted(map(str, set(visits) - {scans.visit for scans in wanted})):
        log.warning("No scans to process for %s", ", ".join(empty))
    start_output(out_dir, bids_dir, with_eve=atlas_dir is not None)
    if not settings.skip_bids_validation:
        report_complaints(bids_dir, visits, out_dir)

    n_workers = max(1, min(settings.nprocs, len(wanted), settings.mem_mb // MEMORY_PER_VISIT_MB))
    n_threads = settings.nprocs // n_workers
    jobs = [
        VisitJob(
            scans, settings, segmenter, atlas_dir, tools, _scratch(settings, scans.visit), n_threads
        )
        for scans in wanted
    ]
    return jobs, n_workers


def _open_tools(settings: Settings) -> dict[str, ToolOutput]:
    tools = {tool.stage: tool for tool in map(ToolOutput.open, settings.derivatives)}
    if len(tools) < len(settings.derivatives):
        raise InputError(
            "--derivatives takes one folder of volumes and one of QSIPrep. Import others in a "
            "run of their own; they can share the output folder.",
            ExitCode.USAGE,
        )
    return tools


def _scratch(settings: Settings, visit: Visit) -> Path:
    if settings.work_dir:
        return _work_folder(settings.work_dir, settings.out_dir) / str(visit)
    return settings.out_dir / visit.folder / ".scratch"


def _work_folder(work_dir: Path, out_dir: Path) -> Path:
    """Studies that share a work folder also share names like `sub-01`."""
    return work_dir / f"het_bids-{hashlib.sha256(bytes(out_dir)).hexdigest()[:8]}"


def _summary(job: VisitJob) -> str:
    flags = job.record().flags()
    return f"done, but flagged: {'; '.join(flags)}" if flags else "done"
