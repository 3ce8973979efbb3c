"""Simulate a small study, then run both levels on it."""

import argparse

from het_bids.cli.environment import prepare_process, require_openmp
from het_bids.cli.options import absolute_path, add_run_options
from het_bids.cli.resources import available_memory_mb
from het_bids.workflow.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "out_dir", type=absolute_path, help="a folder for the study and its results"
    )
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    prepare_process(args.out_dir)
    require_openmp()
    from het_bids.workflow.demo import run_demo

    settings = Settings(
        args.out_dir / "bids",
        args.out_dir / "derivatives",
        nprocs=args.nprocs,
        mem_mb=available_memory_mb(),
        random_seed=args.random_seed,
    )
    run_demo(settings)
