"""How well each marker tells MSA from PD: the tables behind the paper's Fig. 2 and Fig. 3."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from het_bids.stats.delong import Placements
from het_bids.stats.discrimination import Auc, compare_aucs
from het_bids.stats.study import MIN_PEOPLE, Contrast, Kind, Marker, Study, table_of
from het_bids.stats.two_groups import d_interval

BETTER, AS_GOOD, WORSE = "HET is better", "no difference shown", "HET is worse"
WITHIN_SITE, SITE_LEFT_OUT, ALL_SITES = "within-site", "leave-one-site-out", "all sites"
_TOO_FEW = f"fewer than {MIN_PEOPLE} MSA or PD patients have a score"


def auc_table(study: Study) -> pd.DataFrame:
    rows = [{**key, **_summary(_auc(marker, people))} for key, marker, people in _measured(study)]
    return table_of(rows, _TOO_FEW)


def roc_table(study: Study) -> pd.DataFrame:
    """The corners of each curve."""
    rows = [
        {**key, "false_positive_rate": x, "sensitivity": y}
        for key, marker, people in _measured(study)
        for x, y in roc_corners(people["is_msa"], people[marker.name] * marker.direction)
    ]
    return table_of(rows, _TOO_FEW)


def roc_corners(is_case: pd.Series, scores: pd.Series) -> np.ndarray:
    rank = np.unique(-scores.to_numpy(), return_inverse=True)[1]
    steps = np.column_stack([np.bincount(rank, ~is_case), np.bincount(rank, is_case)])
    turns = steps[:-1, 0] * steps[1:, 1] != steps[:-1, 1] * steps[1:, 0]
    return np.vstack([[0, 0], (steps.cumsum(axis=0) / steps.sum(axis=0))[[*turns, True]]])


def effect_size_table(study: Study) -> pd.DataFrame:
    rows = []
    for key, marker, people in _measured(study):
        values, is_msa = people[marker.name].to_numpy(), people["is_msa"].to_numpy()
        d, low, high = d_interval(values[is_msa], values[~is_msa], marker.variance_factor)
        sizes = {"n_msa": is_msa.sum(), "n_pd": (~is_msa).sum()}
        rows.append({**key, "d": d, "ci_low": low, "ci_high": high, **sizes})
    return table_of(rows, _TOO_FEW)


def comparison_table(study: Study) -> pd.DataFrame:
    """Each HET against the simple markers of its modalities, in the people who have both."""
    rows, contrasts = [], study.contrasts()
    for het in study.of_kind(Kind.HET):
        for rival in rivals(study, het):
            for contrast in contrasts:
                if (people := contrast.measured(het, rival)) is None:
                    continue
                ours, theirs = _auc(het, people), _auc(rival, people)
                gap = compare_aucs(ours, theirs)
                verdict = BETTER if gap.ci_low > 0 else WORSE if gap.ci_high < 0 else AS_GOOD
                rows.append(
                    {"marker": het.name, "against": rival.name, **contrast.key}
                    | {"auc": ours.value, "auc_against": theirs.value}
                    | {**asdict(gap), "verdict": verdict}
                )
    return table_of(rows, "there is no simple marker to compare HET with")


def rivals(study: Study, het: Marker) -> list[Marker]:
    return [one for one in study.of_kind(Kind.SIMPLE) if {*one.modalities} <= {*het.modalities}]


def site_table(study: Study, site_left_out: Sequence[Marker]) -> pd.DataFrame:
    """AUCs over pairs of patients from one site, which no difference between sites can help.

    `site_left_out` are HET markers from models that never saw the visit's site.
    """
    rows, contrasts = [], study.contrasts()
    designs = {WITHIN_SITE: study.of_kind(Kind.HET, Kind.SIMPLE), SITE_LEFT_OUT: site_left_out}
    for design, markers in designs.items():
        for marker in markers:
            for contrast in contrasts:
                key = {"marker": marker.name, **contrast.key, "design": design}
                by_site = _by_site(marker, contrast, study.visits["site"])
                rows += [{**key, "site": site, **_summary(auc)} for site, auc in by_site]
    return table_of(rows, f"no site has {MIN_PEOPLE} MSA and {MIN_PEOPLE} PD patients to compare")


def _by_site(marker: Marker, contrast: Contrast, sites: pd.Series) -> Iterator[tuple[str, Auc]]:
    if (people := contrast.measured(marker)) is None:
        return
    is_msa, scores = people["is_msa"].to_numpy(), people[marker.name].to_numpy() * marker.direction
    strata = {
        site: Placements.of(is_msa[rows], scores[rows])
        for site, rows in people.groupby(sites.reindex(people.index).to_numpy()).indices.items()
        if 0 < is_msa[rows].sum() < len(rows)
    }
    pooled = Auc(list(strata.values()), marker.variance_factor)
    if strata and pooled.sizes.sum(axis=0).min() >= MIN_PEOPLE:
        yield ALL_SITES, pooled
    for site, stratum in strata.items():
        if (alone := replace(pooled, strata=[stratum])).sizes.min() >= MIN_PEOPLE:
            yield site, alone


def _measured(study: Study) -> Iterator[tuple[dict[str, str], Marker, pd.DataFrame]]:
    contrasts = study.contrasts()
    for marker in study.of_kind(Kind.HET, Kind.SIMPLE):
        for contrast in contrasts:
            if (people := contrast.measured(marker)) is not None:
                yield {"marker": marker.name, **contrast.key}, marker, people


def _auc(marker: Marker, people: pd.DataFrame) -> Auc:
    return Auc.of(people["is_msa"], people[marker.name] * marker.direction, marker.variance_factor)


def _summary(auc: Auc) -> dict[str, float]:
    (low, high), (n_msa, n_pd) = auc.interval(), auc.sizes.sum(axis=0)
    sizes = {"n_msa": n_msa, "n_pd": n_pd, "variance_factor": auc.variance_factor}
    return {"auc": auc.value, "ci_low": low, "ci_high": high, **sizes}
