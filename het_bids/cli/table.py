"""Run the group level on a table of regional features."""

import argparse
from pathlib import Path

from het_bids.cli.environment import prepare_process, require_openmp
from het_bids.cli.group_options import add_group_options, group_settings
from het_bids.cli.options import add_run_options
from het_bids.workflow.group_settings import TableSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="CSV, TSV or xlsx with ID, visit, dx, optional age, sex and site, then features; "
        "or the tables of asegstats2table and aparcstats2table",
    )
    parser.add_argument("out_dir", type=Path, metavar="OUT", help="folder that gets group/")
    parser.add_argument(
        "--modality",
        type=str.lower,
        choices=("volume", "fa", "md", "fw"),
        help="what the features measure (default: volume, or that of --model)",
    )
    parser.add_argument(
        "--diagnoses",
        "--participants",
        type=Path,
        metavar="FILE",
        help="a separate table of diagnoses, ages and sites",
    )
    parser.add_argument("--id-column", metavar="NAME", help="column of the person (default: ID)")
    parser.add_argument(
        "--visit-column", metavar="NAME", help="column of the visit (default: visit)"
    )
    for option, text in (
        ("--feature-columns", "use just these columns as features"),
        ("--ignore-columns", "act as if these columns were not there"),
    ):
        parser.add_argument(
            option,
            nargs="+",
            action="extend",
            default=[],
            metavar="NAME",
            help=f"{text}; * stands for any text",
        )
    parser.add_argument(
        "--feature-source",
        metavar="TEXT",
        help="what measured the features, such as 'FreeSurfer 7'; a saved model refuses any other",
    )
    add_run_options(parser)
    add_group_options(parser)


def run(args: argparse.Namespace) -> None:
    settings = group_settings(args)
    table = TableSettings(
        modality=args.modality,
        diagnoses=args.diagnoses,
        id_column=args.id_column,
        visit_column=args.visit_column,
        feature_columns=tuple(args.feature_columns),
        ignore_columns=tuple(args.ignore_columns),
        feature_source=args.feature_source,
    )
    prepare_process(args.out_dir)
    if not settings.model_dir:
        require_openmp()

    from het_bids.workflow.group import run_table

    run_table(args.files, args.out_dir, table, settings)
