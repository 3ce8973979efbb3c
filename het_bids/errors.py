"""The errors that users see: one line that gives the cause and the remedy, and an exit code."""

from enum import IntEnum


class ExitCode(IntEnum):
    """Exit codes of the BIDS App execution specification."""

    OK = 0
    FAILURE = 1
    INVALID_BIDS = 16
    UNKNOWN_LEVEL = 17
    NOTHING_MATCHED = 18
    USAGE = 64
    BAD_DATA = 65
    MISSING_INPUT = 66
    CANNOT_CREATE = 73
    IO_ERROR = 74
    INTERRUPTED = 130


class InputError(ValueError):
    """A fault that the user can mend. The message names the file, the cause and the remedy."""

    def __init__(self, message: str, exit_code: ExitCode = ExitCode.BAD_DATA) -> None:
        super().__init__(message)
        self.exit_code = exit_code
