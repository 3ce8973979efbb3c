"""How the tables' keys read on a page."""

from het_bids.stats.study import BASELINE, FOLLOW_UP, MODALITY_LABELS

_TIMEPOINTS = {BASELINE: "Baseline", FOLLOW_UP: "12 months"}


def contrast_label(contrast: str) -> str:
    return contrast.replace("_", " ")


def timepoint_label(timepoint: str) -> str:
    return _TIMEPOINTS[timepoint]


def modality_label(modality: str) -> str:
    return MODALITY_LABELS.get(modality, modality)
