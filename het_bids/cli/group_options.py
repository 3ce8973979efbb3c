"""Options that `het-bids ... group` and `het table` share."""

import argparse
from dataclasses import fields
from pathlib import Path

from het_bids.cli.options import positive_int
from het_bids.cli.report_options import add_report_options
from het_bids.workflow.group_settings import PROTOCOLS, GroupSettings


def add_group_options(parser: argparse.ArgumentParser) -> None:
    """Adds every field of `GroupSettings` but those of `add_run_options`."""
    _add_cohort_options(parser.add_argument_group("group level: the cohort"))
    _add_score_options(parser.add_argument_group("group level: the score"))
    add_report_options(parser.add_argument_group("group level: the report"))


def group_settings(args: argparse.Namespace) -> GroupSettings:
    given = {field.name: getattr(args, field.name) for field in fields(GroupSettings)}
    return GroupSettings(**{**given, "group_labels": tuple(args.group_labels)})


def _add_cohort_options(options: argparse._ArgumentGroup) -> None:
    for role, usual in (
        ("diagnosis", "diagnosis, dx or group"),
        ("age", "age"),
        ("sex", "sex or gender"),
        ("site", "site"),
    ):
        options.add_argument(
            f"--{role}-column", metavar="NAME", help=f"column of the {role} (default: {usual})"
        )
    options.add_argument(
        "--group-labels",
        type=_label_pair,
        nargs="+",
        action="extend",
        default=[],
        metavar="YOURS=OURS",
        help="your words for CON, PD, MSA, MSA-C and MSA-P, such as 0=CON 1=PD 2=MSA",
    )
    options.add_argument(
        "--exclude-visits",
        type=Path,
        metavar="FILE",
        help="table of participant_id, and optionally session_id, modality and reason",
    )


def _add_score_options(options: argparse._ArgumentGroup) -> None:
    options.add_argument(
        "--model",
        dest="model_dir",
        type=Path,
        metavar="DIR",
        help="score with a saved group/model folder, and train nothing",
    )
    options.add_argument(
        "--recentre",
        "--recenter",
        action="store_true",
        help="with --model, first centre it on this dataset's own controls, site by site",
    )
    options.add_argument(
        "--prevalence",
        type=float,
        metavar="P",
        help="share of MSA among MSA and PD that p_msa assumes (default: 0.5)",
    )
    options.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        default=GroupSettings.protocol,
        help="'paper' adds the published z-scoring, search and score; it is far slower",
    )
    options.add_argument(
        "--autogluon", action="store_true", help="compare AutoGluon too (needs its extra)"
    )
    options.add_argument(
        "--cv-seeds",
        type=positive_int,
        default=GroupSettings.cv_seeds,
        metavar="N",
        help="repeats of 3-fold cross-validation (default: %(default)s)",
    )
    options.add_argument(
        "--search-draws",
        type=positive_int,
        default=GroupSettings.search_draws,
        metavar="N",
        help="with --protocol paper, random draws per family and seed (default: %(default)s)",
    )


def _label_pair(text: str) -> tuple[str, str]:
    yours, _, ours = text.rpartition("=")
    if not yours or not ours:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form YOURS=OURS, such as 2=MSA")
    return yours, ours
