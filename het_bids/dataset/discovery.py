"""Which visits a BIDS dataset has, and which scans."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from het_bids.dataset.inheritance import entities_of
from het_bids.dataset.scans import Scans, Visit
from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json

QUERIES: dict[str, dict[str, Any]] = {
    "t1w": {"datatype": "anat", "suffix": "T1w"},
    "dwi": {"datatype": "dwi", "suffix": "dwi"},
}
# Scanners also save their own maps under the `dwi` suffix.
_SCANNER_MAP = re.compile(r"_(acq|rec)-(adc|fa|colfa|trace|tracew)_", re.IGNORECASE)


def list_visits(
    root: Path, participants: Sequence[str] = (), sessions: Sequence[str] = ()
) -> list[Visit]:
    """Visits by their folders alone. Labels may come with or without `sub-` and `ses-`."""
    people = sorted({f"sub-{label.removeprefix('sub-')}" for label in participants})
    if unknown := [name for name in people if not (root / name).is_dir()]:
        raise InputError(
            f"{root} has no folder {', '.join(unknown)}. Check --participant-label (leading zeros "
            "count) and, in a container, that the dataset is mounted.",
            ExitCode.NOTHING_MATCHED,
        )
    visits = []
    for person in people or _subfolders(root, "sub-*"):
        own_sessions = _subfolders(root / person, "ses-*")
        if not own_sessions or any((root / person / kind).is_dir() for kind in ("anat", "dwi")):
            visits.append(Visit(person))
        visits += [Visit(person, session) for session in own_sessions]
    wanted = {f"ses-{label.removeprefix('ses-')}" for label in sessions}
    if visits and wanted and not any(visit.session in wanted for visit in visits):
        raise InputError(
            f"{root} has no session {', '.join(sorted(wanted))} for these people. "
            "Check --session-label.",
            ExitCode.NOTHING_MATCHED,
        )
    return [visit for visit in visits if not wanted or visit.session in wanted]


def find_scans(root: Path, visits: Sequence[Visit], filter_file: Path | None = None) -> list[Scans]:
    """The scans of each visit. Only these people are indexed, however large the dataset."""
    from bids import BIDSLayout, BIDSLayoutIndexer

    people = "|".join(re.escape(name) for name in {visit.participant for visit in visits})
    others = re.compile(rf"^/(?!({people})(/|$))|/\.|/(func|fmap|perf|pet|eeg|meg)$")
    indexer = BIDSLayoutIndexer(validate=False, ignore=[others], index_metadata=False)
    layout = BIDSLayout(root, validate=False, indexer=indexer)
    filters = _read_filters(filter_file) if filter_file else {}
    found: dict[tuple[str, Path], list[Path]] = defaultdict(list)
    for kind, query in QUERIES.items():
        query = {**query, "extension": [".nii", ".nii.gz"], **filters.get(kind, {})}
        for name in layout.get(return_type="filename", invalid_filters="allow", **query):
            path = root / Path(name).relative_to(layout.root)
            is_magnitude = entities_of(path.name).get("part", "mag") == "mag"
            if is_magnitude and not _SCANNER_MAP.search(path.name):
                found[kind, path.parent.parent.relative_to(root)].append(path)
    return [
        Scans(root, visit, *(tuple(found[kind, visit.folder]) for kind in QUERIES))
        for visit in visits
    ]


def _subfolders(folder: Path, pattern: str) -> list[str]:
    return sorted(path.name for path in folder.glob(pattern) if path.is_dir())


def _read_filters(path: Path) -> dict[str, dict[str, Any]]:
    """As in fMRIPrep: null asks for an entity's absence, and "*" for its presence."""
    from bids.layout import Config, Query

    def term(value: Any) -> Any:
        if isinstance(value, list):
            return [term(item) for item in value]
        return Query.NONE if value is None else Query.ANY if value == "*" else value

    content = {kind.lower(): query for kind, query in read_json(path).items()}
    filters = {kind: content[kind] for kind in QUERIES if kind in content}
    if not filters or not all(isinstance(query, dict) for query in filters.values()):
        raise InputError(
            f'{path} must give filters under "t1w" or "dwi", such as {{"t1w": {{"run": 1}}}}.',
            ExitCode.USAGE,
        )
    known = Config.load("bids").entities
    if unknown := [name for query in filters.values() for name in query if name not in known]:
        raise InputError(
            f"{path} filters by '{unknown[0]}', which is no BIDS entity. Use full names, such as "
            "acquisition, reconstruction, direction and run.",
            ExitCode.USAGE,
        )
    return {kind: {k: term(v) for k, v in query.items()} for kind, query in filters.items()}
