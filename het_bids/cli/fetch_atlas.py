"""Download the JHU Eve white-matter atlas, and check it."""

import argparse
from pathlib import Path

from het_bids.regions import eve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--atlas-dir",
        type=Path,
        metavar="DIR",
        help="where to put it (default: your data folder, where het-bids finds it by itself)",
    )
    parser.add_argument(
        "--mirror", default=eve.SOURCE_URL, metavar="URL", help="another address of the same files"
    )


def run(args: argparse.Namespace) -> None:
    folder = args.atlas_dir or eve.default_atlas_dir()
    eve.fetch_atlas(folder, args.mirror)
    print(f"The Eve atlas is in {folder}\n{eve.LICENSE}")
    if args.atlas_dir:
        print(f"To use it, give het-bids --atlas-dir {folder}")
