"""Keeps each person's page in step with their visits' results."""

import hashlib
import json
import logging
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from het_bids.dataset.clinical_terms import natural_key
from het_bids.dataset.records import Record
from het_bids.dataset.scans import Visit
from het_bids.errors import InputError
from het_bids.files.atomic import PARTIAL_PREFIX, atomic_path, read_json, write_json, write_text
from het_bids.report.person_page import person_page
from het_bids.report.visit_summary import Overlay, StageSummary, VisitSummary
from het_bids.workflow.report_origin import Origin
from het_bids.workflow.stages import failure_reason

log = logging.getLogger(__name__)

FIGURES = "figures"


def refresh_visit(bids_dir: Path, out_dir: Path, visit: Visit) -> None:
    """Call under the visit's lock. A failure is only logged, since the results are safe."""
    try:
        _draw_overlays(bids_dir, Record.of(out_dir, visit), visit)
    except Exception as error:
        log.warning("%s has no pictures: %s", visit, failure_reason(error))
    refresh_page(out_dir, visit.participant, Origin.of_dataset(bids_dir).title)


def refresh_page(out_dir: Path, person: str, title: str) -> list[VisitSummary]:
    """Reads no image. Under a lock, so that the last of several jobs sees all of their visits."""
    path, summaries = out_dir / f"{person}.html", []
    try:
        with FileLock(out_dir / person / ".page.lock"):
            records = visit_records(out_dir, person)
            scores = _read_note(scores_path(out_dir, person))
            is_current = scores.get("Results") == results_digests(records)
            order = scores["Order"] if is_current else []
            in_time = sorted(
                records, key=lambda v: order.index(str(v)) if str(v) in order else len(order)
            )
            summaries = [_summary(visit, records[visit]) for visit in in_time]
            section = scores["Html"] if is_current else None
            text = person_page(person, title, summaries, section, is_outdated=bool(scores))
            if not path.exists() or path.read_bytes() != text.encode():
                write_text(path, text)
    except Exception as error:
        log.warning("%s was not written: %s", path, failure_reason(error))
    return summaries


def forget_scores(out_dir: Path, title: str, but: Collection[str] = ()) -> None:
    """Takes the scores of a `group/` that has been replaced off the pages."""
    for folder in out_dir.glob("sub-*/"):
        if folder.name not in but and (path := scores_path(out_dir, folder.name)).exists():
            path.unlink()
            refresh_page(out_dir, folder.name, title)


def scores_path(out_dir: Path, person: str) -> Path:
    return out_dir / person / FIGURES / f"{person}_scores.json"


def visit_records(out_dir: Path, person: str) -> dict[Visit, Record]:
    sessions = sorted((path.name for path in (out_dir / person).glob("ses-*")), key=natural_key)
    visits = [Visit(person, session) for session in (None, *sessions)]
    records = {visit: Record.of(out_dir, visit) for visit in visits}
    return {visit: record for visit, record in records.items() if record.path.exists()}


def results_digests(records: dict[Visit, Record]) -> dict[str, str]:
    return {str(visit): _digest(record) for visit, record in records.items()}


def _digest(record: Record) -> str:
    """Changes when a result does, and not when a file is merely copied."""
    content = [
        (one.settings, [each["sha256"] for each in one.inputs.values()], one.outputs)
        for _, one in sorted(record.results.items())
    ]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _draw_overlays(bids_dir: Path, record: Record, visit: Visit) -> None:
    if _current_overlays(record, visit) is not None:
        return
    from het_bids.workflow.pages_overlays import visit_overlays

    folder, listed = record.folder / FIGURES, []
    for outdated in (*folder.glob(f"{visit}_desc-*"), *folder.glob(f"{PARTIAL_PREFIX}*.jpg")):
        outdated.unlink()
    for name, overlay in visit_overlays(bids_dir, record):
        file = f"{visit}_desc-{name}_overlay.jpg"
        with atomic_path(folder / file) as partial:
            partial.write_bytes(overlay.jpeg)
        listed.append({"File": file, "Stage": overlay.stage, "Caption": overlay.caption})
    write_json(_overlays_path(record, visit), {"Results": _digest(record), "Overlays": listed})


def _overlays_path(record: Record, visit: Visit) -> Path:
    return record.folder / FIGURES / f"{visit}_overlays.json"


def _current_overlays(record: Record, visit: Visit) -> list[dict[str, str]] | None:
    note = _read_note(_overlays_path(record, visit))
    is_whole = all(
        (record.folder / FIGURES / one["File"]).exists() for one in note.get("Overlays", [])
    )
    return note["Overlays"] if note.get("Results") == _digest(record) and is_whole else None


def _read_note(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, InputError):
        return read_json(path)
    return {}


def _summary(visit: Visit, record: Record) -> VisitSummary:
    stages = [
        StageSummary(stage, result.source, read_json(record.folder / name))
        for stage in ("anat", "dwi")
        for result in record.complete(stage)
        for name in result.outputs
        if name.endswith("_dseg.json")
    ]
    overlays = [
        Overlay(one["Stage"], one["Caption"], (record.folder / FIGURES / one["File"]).read_bytes())
        for one in _current_overlays(record, visit) or []
    ]
    return VisitSummary(visit, stages, record.failures, overlays)
