"""One visit's nipype workflow, run under a lock in its own scratch folder."""

import getpass
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from filelock import FileLock

from het_bids.files.atomic import PARTIAL_PREFIX
from het_bids.workflow.pages import refresh_visit
from het_bids.workflow.stages import VisitJob, failure_reason


def run_visit(job: VisitJob) -> list[str]:
    """Bring the visit up to date, and return what failed."""
    stages = ["anatomy_stage"] if job.settings.anat_only else ["anatomy_stage", "diffusion_stage"]
    try:
        with _claimed(job):
            _workflow(job, stages).run(**job.settings.plugin)
            failures = job.record().failures
            refresh_visit(job.settings.bids_dir, job.settings.out_dir, job.scans.visit)
    except Exception as error:  # whatever one visit does, the others go on
        return [failure_reason(error)]
    return [why for stage, why in failures.items() if stage == "anat" or not job.settings.anat_only]


@contextmanager
def _claimed(job: VisitJob) -> Iterator[None]:
    """A second job on the same visit waits, then finds it done. A kill frees the lock."""
    folder = job.settings.out_dir / job.scans.visit.folder
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        for place in (folder, folder / "anat", folder / "dwi"):
            for leftover in place.glob(f"{PARTIAL_PREFIX}*"):
                leftover.unlink()
        shutil.rmtree(job.scratch, ignore_errors=True)
        job.scratch.mkdir(parents=True)
        os.environ["TMPDIR"] = tempfile.tempdir = str(job.scratch)
        try:
            yield
        finally:
            shutil.rmtree(job.scratch, ignore_errors=True)


def _workflow(job: VisitJob, stages: list[str]) -> Any:
    os.environ["NIPYPE_NO_ET"] = os.environ["NO_ET"] = "1"  # its version check uses the network
    if job.settings.plugin["plugin"].startswith("SLURM"):
        os.environ.setdefault("LOGNAME", getpass.getuser())  # nipype needs it; only logins set it
    from nipype import Function, Node, Workflow, logging

    logging.getLogger("nipype.workflow").setLevel("CRITICAL")
    workflow = Workflow("visit", base_dir=job.scratch)
    workflow.config["execution"] = {
        "check_version": False,
        "crashdump_dir": str(job.scratch),
        "crashfile_format": "txt",
        "create_report": False,
    }
    nodes = [Node(Function(["stage", "job"], ["job"], _run_stage), stage) for stage in stages]
    workflow.add_nodes(nodes)
    nodes[0].inputs.job = job
    for node in nodes:
        node.inputs.stage = node.name
    for before, after in pairwise(nodes):
        workflow.connect(before, "job", after, "job")
    return workflow


def _run_stage(stage: str, job: object) -> object:
    # nipype runs a node from its source text, so it sees none of this module's imports.
    from het_bids.workflow import stages

    getattr(stages, stage)(job)
    return job
