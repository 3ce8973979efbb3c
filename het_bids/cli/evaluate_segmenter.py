"""Compare segmentations with reference labels: Dice, distances, Bland-Altman plots and AUC."""

import argparse
import re
from pathlib import Path

from het_bids.cli.environment import prepare_process
from het_bids.cli.numbering import add_numbering_options, numbering_from
from het_bids.cli.options import absolute_path
from het_bids.errors import ExitCode, InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reference_dir", type=absolute_path, help="reference labels, named ID_labels.nii.gz"
    )
    parser.add_argument("out_dir", type=absolute_path, help="the folder for tables and plots")
    parser.add_argument(
        "--method",
        dest="methods",
        type=_method,
        nargs="+",
        action="extend",
        required=True,
        metavar="NAME=DIR",
        help="labels in FreeSurfer's numbers, such as an output folder of het-bids or FreeSurfer",
    )
    add_numbering_options(parser)
    parser.add_argument(
        "--diagnoses",
        type=absolute_path,
        metavar="FILE",
        help="table of participant_id and diagnosis, for Dice per group, AUC and DeLong's test",
    )


def run(args: argparse.Namespace) -> None:
    methods = dict(args.methods)
    if len(methods) < len(args.methods) or "reference" in methods:
        raise InputError("give each --method its own name, other than 'reference'.", ExitCode.USAGE)
    prepare_process(args.out_dir)
    from het_bids.workflow.evaluate import evaluate_segmenters

    numbering = numbering_from(args)
    evaluate_segmenters(args.reference_dir, methods, args.out_dir, numbering, args.diagnoses)


def _method(text: str) -> tuple[str, Path]:
    named = re.fullmatch(r"([\w.+-]+)=(.+)", text)
    folder = absolute_path(named[2] if named else text)
    return named[1] if named else folder.name, folder
