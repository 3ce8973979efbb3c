"""What the participant level has to say about one visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from het_bids.dataset.measures import NO_SESSION, VISIT_KEY
from het_bids.dataset.scans import Visit

STAGE_LABELS = {"anat": "T1w", "dwi": "Diffusion"}
MOTION = "MotionPerVolumeMm"
# A stage's measures in the group's overview: (column, heading, description).
OVERVIEW = {
    ("anat", "ContrastToNoise"): ("t1w_cnr", "T1w contrast", "Grey-white contrast over noise"),
    ("anat", "Confidence"): ("t1w_confidence", "Confidence", "The segmenter's mean confidence"),
    ("dwi", "SignalToNoise"): ("dwi_snr", "b0 SNR", "Signal-to-noise ratio at b = 0"),
    ("dwi", "MeanMotionMm"): ("dwi_motion_mm", "Motion, mm", "Mean movement between volumes"),
}


@dataclass(frozen=True)
class Overlay:
    stage: str
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class StageSummary:
    """One table of regions, by its sidecar. Diffusion has one for each parcellation."""

    stage: str
    source: str
    sidecar: dict[str, Any]

    @property
    def steps(self) -> list[str]:
        return self.sidecar.get("Steps", [])

    @property
    def quality(self) -> dict[str, Any]:
        return self.sidecar.get("Quality", {})


@dataclass(frozen=True)
class VisitSummary:
    visit: Visit
    stages: list[StageSummary]
    failures: dict[str, str]
    overlays: list[Overlay]

    def of_stage(self, stage: str) -> list[StageSummary]:
        return [one for one in self.stages if one.stage == stage]

    @property
    def problems(self) -> list[str]:
        failed = [f"{STAGE_LABELS[stage]} failed: {why}" for stage, why in self.failures.items()]
        flagged = [
            f"{STAGE_LABELS[one.stage]}: {flag}"
            for one in self.stages
            for flag in one.sidecar.get("QualityFlags", [])
        ]
        return list(dict.fromkeys([*failed, *flagged]))

    @property
    def status(self) -> str:
        if self.failures:
            return "failed"
        return "flagged" if self.problems else "passed" if self.stages else "no results"


def quality_table(summaries: Sequence[VisitSummary]) -> pd.DataFrame:
    rows = [
        (
            one.visit.participant,
            one.visit.session or NO_SESSION,
            one.status,
            *(
                next(
                    (each.quality[name] for each in one.of_stage(stage) if name in each.quality),
                    None,
                )
                for stage, name in OVERVIEW
            ),
            "; ".join(one.problems) or None,
        )
        for one in summaries
    ]
    measures = [column for column, _, _ in OVERVIEW.values()]
    table = pd.DataFrame(rows, columns=[*VISIT_KEY, "status", *measures, "problems"])
    return table.astype(dict.fromkeys(measures, float))
