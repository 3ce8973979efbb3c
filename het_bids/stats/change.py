"""Change over visits: the paper's Fig. 3 and Fig. 4, annual rates, and trial sizes."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from het_bids.stats.comparators import AGE
from het_bids.stats.correlation import MIN_PAIRS, spearman
from het_bids.stats.mixed_model import mean_slope
from het_bids.stats.study import (
    CONTROL,
    FOLLOW_UP,
    MIN_PEOPLE,
    MSA,
    PD,
    SUBTYPES,
    Kind,
    LeftOutError,
    Marker,
    Study,
    is_in,
    table_of,
)
from het_bids.stats.trial import trial_size

WITHIN_MSA, POOLED = "within MSA", "MSA and PD pooled"
MIN_TRIAL_PEOPLE = 5


def marker_table(study: Study) -> pd.DataFrame:
    """Per visit and marker: its `value`, and its `change` since the first visit with it."""
    parts = [_followed(study, one) for one in study.markers if one.name != AGE and len(one.values)]
    if not parts:
        raise LeftOutError("no visit has a held-out score")
    return pd.concat(parts).reset_index()


def change_since_first(marker: Marker) -> pd.Series:
    """Over the modalities and regions that both visits have: a lost region is no change."""
    if not marker.parts:
        return marker.values - _at_first(marker.values)
    changes = {}
    for modality, part in marker.parts.items():
        regions = part.reindex(marker.values.index)
        changes[modality] = (regions - _at_first(regions)).sum(axis=1, min_count=1) / part.shape[1]
    return pd.DataFrame(changes).mean(axis=1)


def annual_change_table(study: Study, markers: pd.DataFrame) -> pd.DataFrame:
    """One mixed model per marker and group, since the groups differ in spread too."""
    rows, timed = [], markers.dropna(subset=["years", "change"])
    factors = {marker.name: marker.variance_factor for marker in study.markers}
    for name, visits in timed.groupby("marker", sort=False):
        values = visits.groupby("participant_id")["value"].transform("first") + visits["change"]
        for group in study.groups():
            own = visits[is_in(visits["group"], group)]
            person = pd.factorize(own["participant_id"])[0]
            n_followed = (np.bincount(person) > 1).sum()
            if n_followed >= MIN_PEOPLE and own["change"].any():
                factor = 1 if group == CONTROL else factors[name]  # no model learns from controls
                slope = mean_slope(
                    person, own["years"].to_numpy(), values[own.index].to_numpy(), factor
                )
                rows.append(
                    {"marker": name, "group": group, "n": n_followed, "n_visits": len(own)}
                    | {"annual_change": slope.value, "ci_low": slope.ci_low}
                    | {"ci_high": slope.ci_high}
                    | {"n_scanner_changed": _people_with_new_scanner(own)}
                )
    return table_of(rows, f"no group has {MIN_PEOPLE} people with two visits at known times")


def yearly_changes(markers: pd.DataFrame) -> pd.DataFrame:
    """From baseline to the 12-month visit, per year.

    Unscaled, a longer wait would enlarge every change at once, and so correlate them.
    """
    people = markers.groupby(["marker", "participant_id"], sort=False)
    rows = markers[(markers["timepoint"] == FOLLOW_UP) & (people["years"].transform("min") == 0)]
    rows = rows.assign(change_per_year=rows["change"] / rows["years"]).dropna(subset="change")
    if rows.empty:
        raise LeftOutError("nobody has a score both at baseline and at 12 months")
    columns = ["participant_id", "session_id", "group", "marker", "years", "change"]
    return rows[[*columns, "change_per_year", "scanner_changed"]].reset_index(drop=True)


def correlation_table(study: Study, changes: pd.DataFrame) -> pd.DataFrame:
    """Of each marker's change with that of UMSARS: within MSA, and then pooled as in the paper."""
    if not study.of_kind(Kind.CLINICAL):
        raise LeftOutError("no column holds the UMSARS total; name one with --umsars-column")
    rows = []
    for scope in (WITHIN_MSA, POOLED):
        for marker in study.of_kind(Kind.HET, Kind.SIMPLE):
            pairs = paired_changes(study, changes, marker)
            is_msa = is_in(pairs["group"], MSA)
            pairs = pairs[is_msa] if scope == WITHIN_MSA else pairs
            is_mixed = is_msa.any() and not is_msa.all()
            varies = pairs[["marker", "umsars"]].nunique().min() > 1
            if len(pairs) >= MIN_PAIRS and varies and (scope == WITHIN_MSA or is_mixed):
                found = spearman(pairs["marker"].to_numpy(), pairs["umsars"].to_numpy())
                rows.append(
                    {"marker": marker.name, "scope": scope, **asdict(found)}
                    | {"n_scanner_changed": pairs["scanner_changed"].sum()}
                )
    return table_of(rows, f"it needs {MIN_PAIRS} patients whose UMSARS was rated at both visits")


def paired_changes(study: Study, changes: pd.DataFrame, marker: Marker) -> pd.DataFrame:
    """By patient: `group`, `scanner_changed`, and the yearly changes of `marker` and `umsars`."""
    (clinical,) = study.of_kind(Kind.CLINICAL)
    patients = changes[is_in(changes["group"], MSA) | (changes["group"] == PD)]
    own, umsars = (
        patients[patients["marker"] == one.name].set_index("participant_id")
        for one in (marker, clinical)
    )
    rates = {
        "marker": own["change_per_year"],
        "umsars": umsars["change_per_year"].reindex(own.index),
    }
    return own[["group", "scanner_changed"]].assign(**rates).dropna()


def trial_table(study: Study, changes: pd.DataFrame, random_seed: int) -> pd.DataFrame:
    rows = []
    for group in (MSA, *SUBTYPES):
        patients = changes[is_in(changes["group"], group)]
        for marker in study.markers:
            own = patients[patients["marker"] == marker.name]
            rates = own["change_per_year"].to_numpy()
            if len(rates) >= MIN_TRIAL_PEOPLE and np.ptp(rates) > 0:
                size = trial_size(rates * marker.direction, np.random.default_rng(random_seed))
                rows.append(
                    {"marker": marker.name, "group": group, "n": len(rates)}
                    | {"mean_change": rates.mean(), "sd_change": rates.std(ddof=1), **asdict(size)}
                    | {"n_scanner_changed": _people_with_new_scanner(own)}
                )
    return table_of(rows, f"it needs {MIN_TRIAL_PEOPLE} MSA patients with a 12-month visit")


def _followed(study: Study, marker: Marker) -> pd.DataFrame:
    index = marker.values.index
    changed = pd.Series(False, index)
    for modality in marker.modalities:
        for place in (study.regions[modality].scanner, study.visits["site"]):
            now = place.reindex(index)
            changed |= now.notna() & _at_first(now).notna() & (now != _at_first(now))
    return study.visits.loc[index, ["group", "timepoint", "visit_order", "years"]].assign(
        marker=marker.name,
        value=marker.values,
        change=change_since_first(marker),
        scanner_changed=changed,
    )


def _at_first(rows: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Each row replaced by the person's first, gaps and all."""
    is_first = ~rows.index.get_level_values(0).duplicated()
    return rows[is_first].iloc[is_first.cumsum() - 1].set_axis(rows.index)


def _people_with_new_scanner(rows: pd.DataFrame) -> int:
    return rows.loc[rows["scanner_changed"], "participant_id"].nunique()
