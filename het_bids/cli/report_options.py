"""Options of the group level's statistics and report."""

import argparse

from het_bids.workflow.group_settings import GroupSettings


def add_report_options(options: argparse._ArgumentGroup) -> None:
    options.add_argument(
        "--time-column",
        metavar="NAME",
        help="column of elapsed time (default: one named like months_since_baseline, else dates)",
    )
    options.add_argument(
        "--time-unit",
        choices=("days", "weeks", "months", "years"),
        help="unit of --time-column, if its name does not say",
    )
    options.add_argument(
        "--visit-interval",
        dest="visit_interval_months",
        type=_months,
        metavar="MONTHS",
        help="time between scheduled visits, for those that have no date",
    )
    options.add_argument(
        "--follow-up-window",
        dest="follow_up_window_months",
        type=_months,
        default=GroupSettings.follow_up_window_months,
        metavar="MONTHS",
        help="how far from 12 months the 12-month visit may lie (default: %(default)g)",
    )
    options.add_argument(
        "--umsars-column",
        metavar="NAME",
        help="column of the UMSARS total (default: one so named, else parts I and II summed)",
    )
    options.add_argument(
        "--skip-report",
        action="store_true",
        help="write the scores and the model, without statistics, figures or pages",
    )


def _months(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of months above 0, such as 6")
    return float(text)
