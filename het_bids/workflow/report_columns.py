"""The columns that the report's options name, which the readers of tables must find and keep."""

import pandas as pd

from het_bids.dataset.clinical_terms import USUAL_NAMES, natural_key
from het_bids.errors import ExitCode, InputError
from het_bids.files.cells import plain
from het_bids.stats import timeline
from het_bids.stats.clinical import clinical_scores
from het_bids.workflow.group_settings import GroupSettings

ELAPSED_TIME, CHOSEN_UMSARS = "elapsed_time", "chosen_umsars"


def named_columns(settings: GroupSettings) -> dict[str, str | None]:
    """By role. A column with a role must exist, and is never taken for a feature."""
    if settings.time_column:
        _years_per_unit(settings)
    # Claiming `visit` or `age` for the clock would take it from its usual role.
    is_free = not _usual_role(settings.time_column or "")
    return {
        ELAPSED_TIME: settings.time_column if is_free else None,
        CHOSEN_UMSARS: settings.umsars_column,
    }


def timed_visits(visits: pd.DataFrame, schedule: pd.Index, settings: GroupSettings) -> pd.DataFrame:
    """Some of the study's `schedule` of visits, placed in time from each person's first of them."""
    stated = None
    if settings.visit_interval_months:
        labels = sorted(set(schedule.get_level_values(1)), key=lambda one: (natural_key(one), one))
        stated = timeline.scheduled_years(schedule, labels, settings.visit_interval_months)
    column = _time_column(visits, settings)
    return timeline.place_in_time(visits, settings.follow_up_window_months, column, stated)


def clinical_columns(visits: pd.DataFrame) -> pd.DataFrame:
    others = visits.drop(columns=CHOSEN_UMSARS, errors="ignore")
    return clinical_scores(others, visits.get(CHOSEN_UMSARS))


def _time_column(visits: pd.DataFrame, settings: GroupSettings) -> pd.Series | None:
    if not settings.time_column:
        return timeline.usual_time_column(visits)
    role = _usual_role(settings.time_column)
    spare = [name for name in visits if plain(name) == plain(settings.time_column)]
    if not role or spare or role == "age":
        times = pd.to_numeric(
            visits[spare[0] if role and spare else role or ELAPSED_TIME], "coerce"
        )
    else:
        times = pd.Series(timeline.label_numbers(visits.index.get_level_values(1)), visits.index)
    return times * _years_per_unit(settings)


def _usual_role(column: str) -> str | None:
    roles = ("session_id", "age")
    return next((role for role in roles if plain(column) in map(plain, USUAL_NAMES[role])), None)


def _years_per_unit(settings: GroupSettings) -> float:
    name = settings.time_column or ""
    if _usual_role(name) == "age":
        return 1
    if unit := settings.time_unit or timeline.unit_in(name):
        return timeline.YEARS_PER_UNIT[unit]
    raise InputError(
        f"the name of column '{name}' gives no unit. Add --time-unit days, weeks, months or years.",
        ExitCode.USAGE,
    )
