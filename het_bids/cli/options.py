"""Options and value checks that several commands share."""

import argparse
import os
from pathlib import Path

from het_bids.cli.resources import available_cpus


def absolute_path(text: str) -> Path:
    """Links stay as they are, since a DataLad file is known by its link's name."""
    return Path(os.path.abspath(text))  # noqa: PTH100


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Adds `nprocs` and `random_seed`."""
    parser.add_argument(
        "--nprocs",
        "--nthreads",
        "--n-cpus",
        "--n-procs",
        type=positive_int,
        default=available_cpus(),
        metavar="N",
        help="CPUs to use (default: those given to this job)",
    )
    parser.add_argument(
        "--random-seed", type=seed, default=0, metavar="N", help="seed of every draw (default: 0)"
    )
