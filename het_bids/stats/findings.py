"""Runs every analysis that a study has the data for, and keeps the reason for each of the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from het_bids.stats import calibration, change, demographics, regional, separation
from het_bids.stats.study import (
    BASELINE,
    FOLLOW_UP,
    MIN_PEOPLE,
    MSA,
    PD,
    SUBTYPES,
    LeftOutError,
    Marker,
    Study,
)


@dataclass
class Findings:
    """`tables` and `left_out` are keyed by the name of the table, or of what else is missing."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def unless_left_out(self, name: str) -> Iterator[None]:
        try:
            yield
        except LeftOutError as reason:
            self.left_out[name] = str(reason)

    def needed(self, name: str) -> pd.DataFrame:
        """A table that another is made from, which is left out for the same reason."""
        if name not in self.tables:
            raise LeftOutError(self.left_out[name])
        return self.tables[name]


def analyse_study(
    study: Study, site_left_out: Sequence[Marker], random_seed: int, found: Findings
) -> None:
    """Fills `found`. `site_left_out` are HET markers from models that lacked a visit's site."""
    analyses = {
        "demographics": lambda: demographics.describe_groups(study),
        "demographics_tests": lambda: demographics.compare_groups(study),
        "regional_tests": lambda: regional.regional_tests(study),
        "regional_het_means": lambda: regional.mean_regional_het(study),
        "auc": lambda: separation.auc_table(study),
        "roc": lambda: separation.roc_table(study),
        "auc_comparisons": lambda: separation.comparison_table(study),
        "effect_sizes": lambda: separation.effect_size_table(study),
        "calibration": lambda: calibration.calibration_table(study),
        "markers": lambda: change.marker_table(study),
        "annual_change": lambda: change.annual_change_table(study, _timed(study, found)),
        "change": lambda: change.yearly_changes(_followed_up(study, found)),
        "correlations": lambda: change.correlation_table(study, found.needed("change")),
        "trial_size": lambda: change.trial_table(study, found.needed("change"), random_seed),
    }
    if study.visits["site"].nunique() > 1:
        analyses["auc_sites"] = lambda: separation.site_table(study, site_left_out)
    if any(regions.published_het is not None for regions in study.regions.values()):
        analyses["regional_het_published"] = lambda: regional.published_het_tests(study)
    for name, analysis in analyses.items():
        with found.unless_left_out(name):
            found.tables[name] = analysis()
    if "auc" in found.tables:
        _note_missing_contrasts(study, found)


def _timed(study: Study, found: Findings) -> pd.DataFrame:
    later = study.visits[study.visits["timepoint"] != BASELINE]
    if later.empty:
        raise LeftOutError("nobody has a second visit")
    if later["years"].isna().all():
        raise LeftOutError(
            "the time between visits is not known; give dates, --time-column or --visit-interval"
        )
    return found.needed("markers")


def _followed_up(study: Study, found: Findings) -> pd.DataFrame:
    markers = _timed(study, found)
    if not (study.visits["timepoint"] == FOLLOW_UP).any():
        raise LeftOutError("no visit lies near enough to 12 months; see --follow-up-window")
    return markers


def _note_missing_contrasts(study: Study, found: Findings) -> None:
    made = {(contrast.group, contrast.timepoint) for contrast in study.contrasts()}
    for subtype in SUBTYPES:
        if (subtype, BASELINE) not in made:
            n_people = len(study.at(BASELINE, subtype))
            found.left_out[f"{subtype} against PD"] = (
                f"it needs {MIN_PEOPLE} patients labelled {subtype}, and there are {n_people}"
            )
    for group in (MSA, *SUBTYPES):
        if (group, BASELINE) in made and (group, FOLLOW_UP) not in made:
            name = "Comparisons" if group == MSA else f"{group} against PD"
            with found.unless_left_out(f"{name} at 12 months"):
                _followed_up(study, found)
                raise LeftOutError(
                    f"it needs {MIN_PEOPLE} {group} and {MIN_PEOPLE} PD patients with that visit, "
                    f"and there are {len(study.at(FOLLOW_UP, group))} and "
                    f"{len(study.at(FOLLOW_UP, PD))}"
                )
            if group == MSA:
                break
