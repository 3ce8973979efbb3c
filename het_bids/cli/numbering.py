"""Options that say what the values in a lab's label images mean."""

import argparse
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from het_bids.anatomy.reference import Numbering


def add_numbering_options(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--numbering",
        choices=("freesurfer", "neuromorphometrics"),
        default="freesurfer",
        help="of your labels (default: freesurfer; a mask of 1, or of 1 and 2, is the putamen)",
    )
    choice.add_argument(
        "--structure",
        type=_structure,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUES",
        help="use these structures alone, by your own values, such as putamen=57,58",
    )


def numbering_from(args: argparse.Namespace) -> "Numbering":
    from het_bids.anatomy.reference import NEUROMORPHOMETRICS, Numbering

    preset = NEUROMORPHOMETRICS if args.numbering == "neuromorphometrics" else {}
    return Numbering(dict(args.structure) or preset)


def _structure(text: str) -> tuple[str, tuple[int, ...]]:
    if not (found := re.fullmatch(r"([\w-]+)=(\d+(,\d+)*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form putamen=57,58")
    return found[1], tuple(map(int, found[2].split(",")))
