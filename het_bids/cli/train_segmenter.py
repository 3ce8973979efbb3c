"""Fine-tune the segmenter on your own scans and labels, or train one afresh."""

import argparse
from dataclasses import fields
from importlib.util import find_spec

from het_bids.cli.environment import prepare_process
from het_bids.cli.numbering import add_numbering_options, numbering_from
from het_bids.cli.options import absolute_path, add_run_options, positive_int
from het_bids.errors import ExitCode, InputError

_FOLDERS = {
    "scans": "T1w scans named ID_T1w.nii.gz, with labels named ID_labels.nii.gz or ID_dseg.nii.gz",
    "labels": "the labels, if they are not beside the scans",
    "label-maps": "whole-head label maps to synthesise images from, as for the shipped weights",
    "start": "the segmenter to fine-tune (default: the shipped one)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out_dir", type=absolute_path, help="its folder; run again to resume")
    for name, meaning in _FOLDERS.items():
        dest = f"{name.replace('-', '_')}_dir"
        parser.add_argument(f"--{name}", dest=dest, type=absolute_path, metavar="DIR", help=meaning)
    add_numbering_options(parser)
    parser.add_argument("--from-scratch", action="store_true", help="start from random weights")
    parser.add_argument(
        "--single-level",
        action="store_true",
        help="one U-Net at 2 mm, from scratch, to compare with",
    )
    parser.add_argument(
        "--steps",
        dest="n_steps",
        type=positive_int,
        metavar="N",
        help="under a CPU second each (default: 8000 to fine-tune, 13500 from scratch). "
        "The putamen's close-up takes half as many more",
    )
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    if not (args.scans_dir or args.label_maps_dir):
        raise InputError("nothing to learn from. Give --scans or --label-maps.", ExitCode.USAGE)
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(
            "training needs PyTorch. In the source folder, run: pip install '.[train]'",
            ExitCode.FAILURE,
        )
    prepare_process(args.out_dir)
    from het_bids.workflow.train import TrainSettings, train_segmenter

    given = {field.name: getattr(args, field.name) for field in fields(TrainSettings)}
    train_segmenter(TrainSettings(**{**given, "numbering": numbering_from(args)}))
