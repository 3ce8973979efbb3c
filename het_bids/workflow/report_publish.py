"""Adds the report to a finished `group/`, so that a failure in it costs no score."""

import logging
from pathlib import Path

from het_bids.errors import ExitCode, InputError
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.report_origin import Origin

log = logging.getLogger(__name__)


def publish_report(result: GroupResult, folder: Path, origin: Origin) -> None:
    """Without a report, the people's pages lose the scores of the run that this one replaced."""
    if result.settings.skip_report:
        _forget_scores(folder, origin)
        return
    from het_bids.workflow.report import REPORT_FILE, write_report
    from het_bids.workflow.stages import failure_reason

    try:
        write_report(result, folder, origin)
    except Exception as error:
        _forget_scores(folder, origin)
        raise InputError(
            f"the scores are in {folder}, but the report failed: {failure_reason(error)}",
            ExitCode.FAILURE,
        ) from error
    log.info("Open %s", folder / REPORT_FILE)


def _forget_scores(folder: Path, origin: Origin) -> None:
    if origin.has_pages:
        from het_bids.workflow.pages import forget_scores

        forget_scores(folder.parent, origin.title)
