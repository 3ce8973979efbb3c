"""One person's page: pictures and quality for each visit, and the scores once there are any."""

import re
from collections.abc import Sequence

import numpy as np

from het_bids.report import outlines
from het_bids.report.html import render, significant
from het_bids.report.visit_summary import MOTION, STAGE_LABELS, StageSummary, VisitSummary

MOTION_WIDTH, MOTION_HEIGHT = 400, 70
_UNITS = {"Mm": "mm", "Mm2": "mm\N{SUPERSCRIPT TWO}", "Ml": "mL"}


def person_page(
    person: str,
    title: str,
    visits: Sequence[VisitSummary],
    scores_html: str | None,
    is_outdated: bool,
) -> str:
    """`is_outdated` says that there were scores, should there be none now."""
    return render(
        "person.html",
        person=person,
        title=title,
        visits=visits,
        scores_html=scores_html,
        is_outdated=is_outdated,
        stage_labels=STAGE_LABELS,
        legend=outlines.COLOUR_OF | {"Other regions": outlines.OTHER_REGIONS},
        measures=_measures,
        motion=_motion,
    )


def _measures(stages: Sequence[StageSummary]) -> list[tuple[str, str]]:
    """Each measure's name in words, with its value from each parcellation where they differ."""
    values: dict[str, dict[str, None]] = {}
    for stage in stages:
        for name, value in stage.quality.items():
            if not isinstance(value, list):
                values.setdefault(name, {})[significant(value)] = None
    return [(_in_words(name), " / ".join(found)) for name, found in values.items()]


def _in_words(name: str) -> str:
    *words, last = re.findall("[A-Z][^A-Z]*", name) or [name]
    if last in _UNITS:
        return f"{' '.join(words).capitalize()}, {_UNITS[last]}"
    return " ".join([*words, last]).capitalize()


def _motion(stages: Sequence[StageSummary]) -> dict[str, object] | None:
    """The trace as SVG points. The scale is at least 2 mm, so that a still head looks still."""
    trace_mm = next((one.quality[MOTION] for one in stages if MOTION in one.quality), None)
    if not trace_mm:
        return None
    top_mm = max(2, int(np.ceil(max(trace_mm))))
    across = np.linspace(0, MOTION_WIDTH, len(trace_mm))
    down = MOTION_HEIGHT * (1 - np.array(trace_mm) / top_mm)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
    size = {"width": MOTION_WIDTH, "height": MOTION_HEIGHT}
    return {"points": points, "top_mm": top_mm, "n_volumes": len(trace_mm), **size}
