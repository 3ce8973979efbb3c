"""Entry points. Heavy imports wait until the arguments are known to be good."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from het_bids.errors import ExitCode, InputError

# Each is a module of this package with `add_arguments(parser)` and `run(args)`.
COMMANDS = ("demo", "table", "fetch-atlas", "train-segmenter", "evaluate-segmenter")


class Parser(argparse.ArgumentParser):
    """Takes `--an_option` for `--an-option`, and reports misuse as an `InputError`."""

    def _parse_optional(self, arg_string: str) -> tuple | list | None:  # type: ignore[override]
        name, equals, value = arg_string.partition("=")
        if name.startswith("--"):
            arg_string = name.replace("_", "-") + equals + value
        return super()._parse_optional(arg_string)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.", ExitCode.USAGE)


def het_bids(argv: Sequence[str] | None = None) -> int:
    """`het-bids BIDS_DIR OUT participant|group`."""
    return _run(_command_parser("bids-app", lambda **text: Parser("het-bids", **text)), argv)


def het(argv: Sequence[str] | None = None) -> int:
    """`het COMMAND`."""
    parser = Parser("het", description="Tools around het-bids. Research software.")
    parser.add_argument("--version", action="version", version=version("het_bids"))
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in COMMANDS:
        _command_parser(
            name,
            lambda name=name, **text: commands.add_parser(name, help=text["description"], **text),
        )
    return _run(parser, argv)


def _command_parser(name: str, create: Callable[..., Parser]) -> Parser:
    module = import_module(f"het_bids.cli.{name.replace('-', '_')}")
    parser = create(description=module.__doc__, allow_abbrev=False)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def _run(parser: Parser, argv: Sequence[str] | None) -> int:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("het_bids").setLevel(logging.INFO)
    try:
        args = parser.parse_args(argv)
        args.run(args)
    except InputError as error:
        return _fail(str(error), error.exit_code)
    except OSError as error:
        return _fail(f"{error}. Check the path, its permissions and free space.", ExitCode.IO_ERROR)
    except KeyboardInterrupt:
        return _fail("interrupted. Run the same command to go on.", ExitCode.INTERRUPTED)
    return ExitCode.OK


def _fail(message: str, exit_code: ExitCode) -> int:
    print(f"error: {message}", file=sys.stderr)
    return exit_code
