"""The one look of every figure, and how a figure becomes bytes."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure

from het_bids.files.atomic import atomic_path
from het_bids.report.colours import GREY, INK, PALETTE

DPI = 150
STYLE = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # spares a measurement of everything else on the axes
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "savefig.dpi": DPI,
    "svg.fonttype": "none",  # text stays text, for editing and for scripts that DejaVu lacks
    "svg.hashsalt": "het_bids",
    "text.color": INK,
    "text.parse_math": False,  # a user's $ is a dollar sign
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
_NO_DATES = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "png": {"Software": None}}


@contextmanager
def figure_style() -> Iterator[None]:
    """Build figures inside this, or decorate with it. It overrules the user's matplotlibrc."""
    defaults = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@figure_style()
def figure_bytes(figure: Figure, kind: str) -> bytes:
    """The figure as `svg` or `png`: the same bytes at every run."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, metadata=_NO_DATES[kind])
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write as SVG or PNG, by the suffix."""
    with atomic_path(path) as partial:
        partial.write_bytes(figure_bytes(figure, path.suffix.removeprefix(".")))
