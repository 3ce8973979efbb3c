"""Sets up .venv from the lock file with nothing but Python, then runs the demo or the tests.

python3 bootstrap.py demo [OUT]
python3 bootstrap.py test [PYTEST OPTIONS]
python3 bootstrap.py setup [EXTRA ...]
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / "bin"
OLDEST_PYTHON = (3, 11)


def main(command: str = "", *arguments: str) -> None:
    if command not in ("demo", "test", "setup"):
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("error: het_bids needs Python 3.11 or later. Run this with a newer python3.")
    install({"demo": (), "test": ("dev",)}.get(command, arguments))
    if command == "demo":
        run("het", "demo", *(arguments or ["het-demo"]))
    elif command == "test":
        run("pytest", "--numprocesses=2", "--dist=loadfile", *arguments, folder=ROOT)


def install(extras: "tuple[str, ...]") -> None:
    print("Setting up .venv; the first time takes a few minutes.", flush=True)
    if not (PROGRAMS / "pip").exists():
        venv.create(PROGRAMS.parent, with_pip=True)
    project = f".[{','.join(extras)}]" if extras else "."
    run("pip", "install", "--quiet", "-c", "requirements.lock", "-e", project, folder=ROOT)

    from het_bids.cli.environment import require_openmp
    from het_bids.errors import InputError

    try:
        if sys.platform == "linux":  # elsewhere the check needs .venv, and `het` makes it
            require_openmp()
    except InputError as error:
        sys.exit(f"error: {error}")


def run(program: str, *arguments: str, folder: "Path | None" = None) -> None:
    if exit_code := subprocess.call([PROGRAMS / program, *arguments], cwd=folder):
        sys.exit(exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
