"""Region by region: the paper's Fig. 1 and Fig. 5."""

import pandas as pd

from het_bids.stats.study import (
    BASELINE,
    CONTROL,
    FOLLOW_UP,
    MIN_PEOPLE,
    Contrast,
    LeftOutError,
    Study,
)
from het_bids.stats.two_groups import compare_columns, false_discovery_rates


def regional_tests(study: Study) -> pd.DataFrame:
    """Of the measured values, and again (`*_adjusted`) of their z-scores against controls."""
    parts = []
    for modality, regions in study.regions.items():
        for contrast in study.contrasts():
            adjusted = _one_map(regions.z, contrast)[["d", "q"]].add_suffix("_adjusted")
            tests = _one_map(regions.values, contrast).join(adjusted)
            parts.append(_labelled(tests, modality=modality, **contrast.key))
    return _joined(parts, "p")


def published_het_tests(study: Study) -> pd.DataFrame:
    """Fig. 5 as published. The weights know each person's diagnosis, so these tests are invalid."""
    parts = [
        _labelled(_one_map(regions.published_het, contrast), modality=modality, **contrast.key)
        for modality, regions in study.regions.items()
        if regions.published_het is not None
        for contrast in study.contrasts()
    ]
    return _joined(parts, "p")


def mean_regional_het(study: Study) -> pd.DataFrame:
    """Without tests, since the weights were learnt from the labels that a test would compare."""
    parts = []
    for modality, regions in study.regions.items():
        for timepoint in (BASELINE, FOLLOW_UP):
            for group in (name for name in study.groups() if name != CONTROL):
                het = regions.het.reindex(study.at(timepoint, group))
                means = pd.DataFrame({"n": het.count(), "mean_het": het.mean(), "sd": het.std()})
                parts.append(_labelled(means, modality=modality, group=group, timepoint=timepoint))
    return _joined([part for part in parts if part["n"].any()], "mean_het")


def _one_map(values: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    rows = values.reindex(contrast.is_msa.index)
    tests = compare_columns(rows[contrast.is_msa], rows[~contrast.is_msa])
    tests.insert(4, "q", false_discovery_rates(tests["p"]))
    return tests.rename(columns={"n_first": "n_msa", "n_second": "n_pd"})


def _labelled(table: pd.DataFrame, **keys: str) -> pd.DataFrame:
    table = table.rename_axis("region").reset_index()
    return table.assign(**keys)[[*keys, *table]]


def _joined(parts: list[pd.DataFrame], result: str) -> pd.DataFrame:
    parts = [part for part in parts if part[result].notna().any()]
    if not parts:
        raise LeftOutError(
            f"too few patients with held-out scores (a test needs {MIN_PEOPLE} a group)"
        )
    return pd.concat(parts, ignore_index=True)
