"""When each visit took place, and which are the baseline and the 12-month visit."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from het_bids.stats.study import BASELINE, FOLLOW_UP

DAYS_PER_YEAR = 365.25
YEARS_PER_UNIT = {
    "days": 1 / DAYS_PER_YEAR,
    "weeks": 7 / DAYS_PER_YEAR,
    "months": 1 / 12,
    "years": 1,
}
TIME_COLUMN, DATES, STATED, AGES = "a time column", "dates", "the stated interval", "decimal ages"

# A bare `year` or `month` may be the calendar's, and `years` may be those of schooling.
_TIME_NAME = re.compile(
    "(time|elapsed|followup|visit)(in)?(days|weeks|months|years)|days|weeks|months"
    "|(day|week|month|year)s?(since|from|after)(baseline|bl|firstvisit)"
)


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name gives."""
    return next((unit for unit in YEARS_PER_UNIT if unit[:-1] in name.casefold()), None)


def usual_time_column(visits: pd.DataFrame) -> pd.Series | None:
    """In years, from a column with a name like `months_since_baseline`."""
    for name, column in visits.select_dtypes("number").items():
        if _TIME_NAME.fullmatch(re.sub(r"[\W_]", "", str(name).casefold())):
            return column * YEARS_PER_UNIT[unit_in(str(name)) or ""]
    return None


def label_numbers(labels: pd.Index) -> np.ndarray:
    """The one number in each of `ses-2` and `m12`, or NaN."""
    return labels.str.extract(r"^\D*(\d+(?:\.\d+)?)\D*$", expand=False).astype(float).to_numpy()


def scheduled_years(visits: pd.Index, schedule: Sequence[str], interval_months: float) -> pd.Series:
    """By a visit's place in the study's `schedule` of labels, so that a missed one counts too."""
    steps = label_numbers(pd.Index(schedule))
    if np.isnan(steps).any() or 1 not in np.diff(steps):
        steps = np.arange(len(schedule), dtype=float)
    if len(schedule) > 2 * visits.get_level_values(0).value_counts().max() + 1:
        steps[:] = np.nan  # such labels are each person's own, and no schedule
    places = visits.get_level_values(1).map(dict(zip(schedule, steps, strict=True)))
    return pd.Series(places.to_numpy(float) * interval_months / 12, visits)


def place_in_time(
    visits: pd.DataFrame,
    window_months: float,
    column_years: pd.Series | None = None,
    stated_years: pd.Series | None = None,
) -> pd.DataFrame:
    """Adds `years` since the person's first visit, `timed_by` and `timepoint`.

    `visits` are in order, and have `acq_time`, `age` and `site`. Each takes its time from the
    first clock that has moved on since baseline.
    """
    clocks = {
        TIME_COLUMN: column_years,
        DATES: (visits["acq_time"] - pd.Timestamp(0)).dt.total_seconds() / 86400 / DAYS_PER_YEAR,
        STATED: stated_years,
        AGES: _decimal_ages(visits),
    }
    if column_years is not None:
        visits = _in_order_of(visits, column_years.reindex(visits.index))
    person = visits.index.get_level_values(0)
    is_first = ~person.duplicated()
    years, timed_by = np.where(is_first, 0, np.nan), np.full(len(visits), None)
    for name, clock in clocks.items():
        if clock is not None:
            times = clock.reindex(visits.index).to_numpy(float)
            elapsed = times - times[is_first][is_first.cumsum() - 1]
            known = np.isnan(years) & (elapsed > 0)
            years[known], timed_by[known] = elapsed[known], name
    months_off = pd.Series(abs(years - 1) * 12).round(6)
    candidates = months_off[(months_off <= window_months) & ~is_first]
    timepoint = np.where(is_first, BASELINE, None)  # type: ignore[call-overload]
    timepoint[candidates.groupby(person[candidates.index]).idxmin().to_numpy(int)] = FOLLOW_UP
    return visits.assign(years=years, timed_by=timed_by, timepoint=timepoint)


def _decimal_ages(visits: pd.DataFrame) -> pd.Series:
    """Ages at the sites that record fractions of a year. Whole years may be out by a year."""
    has_fraction = (visits["age"] % 1 > 0).astype(float).where(visits["age"].notna())
    share = has_fraction.groupby(visits["site"].fillna("").to_numpy()).transform("mean")
    return visits["age"].where(share >= 0.5)


def _in_order_of(visits: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    is_complete = times.notna().groupby(level=0).transform("all").to_numpy(bool)
    order = np.lexsort([np.where(is_complete, times, 0), pd.factorize(visits.index.codes[0])[0]])
    moved = pd.Series(order != np.arange(len(order)), visits.index)
    ordered_by = visits["ordered_by"].mask(moved.groupby(level=0).transform("any"), "time column")
    return visits.assign(ordered_by=ordered_by).iloc[order]
