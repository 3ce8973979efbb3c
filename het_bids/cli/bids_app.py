"""Regional volumes, FA and MD from a BIDS dataset (participant), and HET scores that tell
multiple system atrophy from Parkinson's disease (group). Research software, not a medical device.
"""

import argparse
import re
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from het_bids.cli.environment import prepare_process, require_openmp
from het_bids.cli.group_options import add_group_options, group_settings
from het_bids.cli.options import absolute_path, add_run_options, positive_int
from het_bids.cli.resources import available_memory_mb
from het_bids.errors import ExitCode, InputError
from het_bids.workflow.settings import Settings

LEVELS = ("participant", "group")
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bids_dir", type=absolute_path, help="the dataset; it is only read")
    parser.add_argument("out_dir", type=absolute_path, help="the folder for the results")
    parser.add_argument("level", metavar="{participant,group}", help="run participant first")
    parser.add_argument("--version", action="version", version=version("het_bids"))
    add_run_options(parser)
    _add_selection(parser.add_argument_group("what to process"))
    _add_participant_options(parser.add_argument_group("participant level"))
    add_group_options(parser)
    parser.add_argument_group("group level: the measures").add_argument(
        "--source",
        dest="sources",
        metavar="NAME",
        help="whose results to use if there are several, such as patchwork or freesurfer7",
        **_SEVERAL,
    )


def run(args: argparse.Namespace) -> None:
    if args.level not in LEVELS:
        raise InputError(
            f"'{args.level}' is no analysis level. Use participant or group.",
            ExitCode.UNKNOWN_LEVEL,
        )
    given = {field.name: getattr(args, field.name) for field in fields(Settings)}
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    settings = Settings(**given)
    prepare_process(settings.out_dir)
    if args.level == "participant":
        from het_bids.workflow.participant import run_participant

        run_participant(settings)
    else:
        require_openmp()
        from het_bids.workflow.bids_group import run_bids_group

        run_bids_group(settings, group_settings(args))


def _add_selection(options: argparse._ArgumentGroup) -> None:
    options.add_argument(
        "--participant-label",
        "--participant-labels",
        dest="participant_labels",
        metavar="LABEL",
        help="people, with or without sub- (default: all)",
        **_SEVERAL,
    )
    options.add_argument(
        "--session-label",
        "--session-id",
        dest="session_labels",
        metavar="LABEL",
        help="sessions, with or without ses- (default: all)",
        **_SEVERAL,
    )
    options.add_argument("--anat-only", action="store_true", help="leave out diffusion")
    options.add_argument(
        "--bids-filter-file",
        type=absolute_path,
        metavar="FILE",
        help='JSON that chooses scans, such as {"t1w": {"acquisition": "mprage"}}',
    )
    options.add_argument(
        "--skip-bids-validation",
        "--skip-bids-validator",
        action="store_true",
        help="do not run the BIDS validator",
    )


def _add_participant_options(options: argparse._ArgumentGroup) -> None:
    options.add_argument(
        "-d",
        "--derivatives",
        type=lambda text: absolute_path(re.sub(r"^\w+=", "", text)),
        metavar="DIR",
        help="take volumes from FreeSurfer, FastSurfer or SynthSeg, or DWI from QSIPrep",
        **_SEVERAL,
    )
    options.add_argument(
        "--segmenter",
        dest="segmenter_dir",
        type=absolute_path,
        metavar="DIR",
        help="a segmenter from 'het train-segmenter' (default: the shipped one)",
    )
    options.add_argument(
        "--atlas-dir",
        type=absolute_path,
        metavar="DIR",
        help="the Eve atlas (default: where 'het fetch-atlas' put it, if it did)",
    )
    options.add_argument(
        "--b0-threshold",
        type=positive_int,
        default=Settings.b0_threshold,
        metavar="B",
        help="highest b-value that counts as b = 0 (default: %(default)s)",
    )
    options.add_argument(
        "--mem",
        "--mem-mb",
        dest="mem_mb",
        type=_megabytes,
        default=available_memory_mb(),
        metavar="SIZE",
        help="memory to plan for, as 8000 (MB) or 8G; a visit needs 3G (default: the job's)",
    )
    options.add_argument(
        "--mem-gb", dest="mem_mb", type=lambda text: _megabytes(text + "G"), help=argparse.SUPPRESS
    )
    options.add_argument(
        "-w",
        "--work-dir",
        type=absolute_path,
        metavar="DIR",
        help="folder for scratch files (default: inside the output folder)",
    )
    options.add_argument(
        "--use-plugin",
        dest="plugin",
        type=_plugin,
        default={"plugin": "Linear"},
        metavar="FILE",
        help="YAML with nipype's plugin and plugin_args, for each visit's workflow",
    )


def _megabytes(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+\.?\d*) *([MGT]?)I?B?", text.upper())):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size, such as 8000 or 8G")
    return int(float(found[1]) * {"G": 2**10, "T": 2**20}.get(found[2], 1))


def _plugin(text: str) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(Path(text).read_bytes())
        return {"plugin": content["plugin"], "plugin_args": content.get("plugin_args", {})}
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise argparse.ArgumentTypeError(f"{text} is not YAML with a 'plugin' entry") from error
