"""Subject folders of FreeSurfer and FastSurfer, which share the format of their stats files."""

import re
from functools import cache
from glob import escape
from pathlib import Path

from het_bids.dataset.imports.volumes import ImportedVolumes
from het_bids.dataset.inheritance import entities_of
from het_bids.dataset.scans import Visit
from het_bids.errors import InputError
from het_bids.regions import table

FASTSURFER_STATS = ("aseg+DKT.VINN.stats", "aseg+DKT.stats")
# Release 6 and its successors name this file in these ways.
BRAINSTEM_FILES = ("brainstemSsLabels*volumes*.txt", "brainstemSsVolumes*.txt")
# Lists the visits of a person's longitudinal template, which is no visit itself.
TEMPLATE_MARK = "base-tps*"
_CORTEX_NUMBERS = {name: number for number, name in table.DESIKAN_KILLIANY.items()}


def is_subjects_folder(folder: Path) -> bool:
    return any(any(folder.glob(f"{depth}/stats/aseg*.stats")) for depth in ("*", "*/ses-*"))


def read_visit(folder: Path, visit: Visit, is_only_visit: bool) -> list[ImportedVolumes]:
    """The visit's cross-sectional and longitudinal results, as far as they exist."""
    label = visit.participant.removeprefix("sub-")
    candidates = [*sorted(folder.glob(f"{escape(visit.participant)}*")), folder / label]
    subjects = [path for path in candidates if _is_of(path.name, visit, is_only_visit)]
    subjects += [folder / visit.folder] if visit.session else []
    # FastSurfer links FreeSurfer's long names to its own folders.
    distinct = {path.resolve(): path for path in reversed(subjects)}.values()
    found = [
        _read_subject(path)
        for path in sorted(distinct)
        if any(path.glob("stats/aseg*.stats")) and not any(path.glob(TEMPLATE_MARK))
    ]
    # A folder named for the person alone may pool sessions, so one for the session comes first.
    found = [one for one in found if str(visit.session) in str(one.files[0])] or found
    if len({one.source for one in found}) < len(found):
        names = ", ".join(one.files[0].parents[1].name for one in found)
        raise InputError(f"{folder} has several results for {visit}: {names}. Keep one of them.")
    return found


def _is_of(name: str, visit: Visit, is_only_visit: bool) -> bool:
    entities = entities_of(name) or {"sub": name}
    session = f"ses-{entities['ses']}" if "ses" in entities else None
    same_session = session == visit.session or (session is None and is_only_visit)
    return f"sub-{entities.get('sub')}" == visit.participant and same_session


def _read_subject(subject: Path) -> ImportedVolumes:
    stats = subject / "stats"
    network_stats = [stats / name for name in FASTSURFER_STATS if (stats / name).is_file()]
    aseg = stats / "aseg.stats"
    has_surfaces = aseg.is_file() or not network_stats
    files = [aseg if has_surfaces else network_stats[0]]
    header, rows = _read_stats(files[0], "SegId", "Volume_mm3")
    names = {int(number): name for name, (number, _) in rows.items()}
    volumes_mm3 = {int(number): volume for number, volume in rows.values()}

    is_fastsurfer = bool(network_stats) or any(stats.glob("?h.aparc.DKTatlas.mapped.stats"))
    atlas = "aparc.DKTatlas.mapped" if is_fastsurfer else "aparc"
    for side, base in (("lh", table.LEFT_CORTEX), ("rh", table.RIGHT_CORTEX)):
        if has_surfaces and (path := stats / f"{side}.{atlas}.stats").exists():
            files.append(path)
            gyri = _read_stats(path, "GrayVol")[1]
            known = gyri.keys() & _CORTEX_NUMBERS
            volumes_mm3 |= {base + _CORTEX_NUMBERS[name]: gyri[name][0] for name in known}
    for pattern in BRAINSTEM_FILES:
        if paths := sorted(subject.glob(f"mri/{pattern}")):
            files.append(paths[-1])
            volumes_mm3 |= _read_brainstem(paths[-1])
            break

    if is_fastsurfer:
        source = "fastsurfer" if has_surfaces else "fastsurferseg"
    else:
        source = f"freesurfer{_major_version(subject, header)}"
    if _is_longitudinal(subject):
        source += "long"
    names = table.APARCASEG_NAMES | names
    return ImportedVolumes(source, tuple(files), names, volumes_mm3, _head_size(files[0], header))


def _is_longitudinal(subject: Path) -> bool:
    is_marked = ".long." in subject.name or (subject / "scripts" / "long.base").exists()
    return is_marked or subject.name in _fastsurfer_time_points(subject.parent)


@cache
def _fastsurfer_time_points(folder: Path) -> set[str]:
    """They are named like cross-sectional results, and only their template knows them."""
    lists = folder.glob("*/base-tps.fastsurfer")
    return {name for path in lists for name in path.read_text().split()}


def _read_stats(path: Path, *columns: str) -> tuple[str, dict[str, list[float]]]:
    """The comment lines, and the wanted columns by structure."""
    lines = path.read_text(errors="replace").splitlines()
    header = "\n".join(line for line in lines if line.startswith("#"))
    cells = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    remedy = "Copy it again, or run the tool again for this visit."
    try:
        (names,) = re.findall(r"# ColHeaders(.*)", header)
        rows = [dict(zip(names.split(), row, strict=True)) for row in cells]
        values = {row["StructName"]: [float(row[name]) for name in columns] for row in rows}
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is cut short or is no stats file. {remedy}") from error
    stated = re.search(r"# NRows +(\d+)", header)
    if not rows or (stated and int(stated[1]) > len(rows)):
        raise InputError(f"{path} is cut short: rows are missing. {remedy}")
    return header, values


def _read_brainstem(path: Path) -> dict[int, float]:
    volumes = dict(re.findall(r"^(\w+)\s+(\d+\.?\d*)\s*$", path.read_text(), re.MULTILINE))
    if not volumes.keys() >= set(table.BRAINSTEM_PARTS.values()):
        raise InputError(
            f"{path} lacks the midbrain, pons or medulla. Make it again, or remove it."
        )
    return {label: float(volumes[name]) for label, name in table.BRAINSTEM_PARTS.items()}


def _head_size(path: Path, header: str) -> float:
    if not (found := re.search(r"# Measure [^,]*, eTIV, [^,]*, *([\d.]+)", header)):
        raise InputError(
            f"{path} has no head size (eTIV). With FastSurfer's --seg_only, add --tal_reg."
        )
    return float(found[1])


def _major_version(subject: Path, header: str) -> int:
    """Release 7 began to write its number in stats files; before it, only the date tells."""
    if found := re.search(r"# cvs_version +(\d+)\.", header):
        return int(found[1])
    if re.search(r"# cvs_version +\$Id: \S+ \S+ 201[6-9]/", header):
        return 6
    stamp = subject / "scripts" / "build-stamp.txt"
    if stamp.exists() and (found := re.search(r"[-v]([6-9])\.\d+\.\d", stamp.read_text())):
        return int(found[1])
    raise InputError(
        f"{subject} is from FreeSurfer 5 or an unknown release. Use release 6 or later, or leave "
        "out --derivatives."
    )
