"""Lays out figures by fixed margins in inches, which spares matplotlib a drawing pass."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MARKER_OF_GROUP = {"CON": "v", "PD": "o", "MSA": "D", "MSA-C": "s", "MSA-P": "^"}
MAX_LABEL_LETTERS = 34


def panel_grid(
    shape: tuple[int, int],
    size: tuple[float, float],
    gap: tuple[float, float] = (0.7, 0.65),
    left: float = 0.7,
    right: float = 0.15,
    top: float = 0.3,
    bottom: float = 0.45,
) -> tuple[Figure, np.ndarray]:
    """`shape` is (rows, columns); `size` and `gap` are (across, down)."""
    width = left + shape[1] * (size[0] + gap[0]) - gap[0] + right
    height = top + shape[0] * (size[1] + gap[1]) - gap[1] + bottom
    figure = Figure((width, height))
    layout = {"left": left / width, "right": 1 - right / width, "wspace": gap[0] / size[0]}
    layout |= {"bottom": bottom / height, "top": 1 - top / height, "hspace": gap[1] / size[1]}
    grid = figure.subplots(*shape, squeeze=False, gridspec_kw=layout)
    for axes in grid.flat:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, grid


def panel_list(
    n_panels: int, size: tuple[float, float], top: float = 0.3, down: float = 0.75
) -> tuple[Figure, list]:
    """In rows of at most four."""
    n_rows = -(-n_panels // 4)
    n_columns = -(-n_panels // n_rows)
    figure, grid = panel_grid((n_rows, n_columns), size, (0.8, down), left=0.8, right=0.3, top=top)
    for spare in grid.flat[n_panels:]:
        spare.remove()
    return figure, list(grid.flat[:n_panels])


def short(name: str) -> str:
    """A user's name for a region, as a label. SVG cannot hold control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    half = MAX_LABEL_LETTERS // 2
    return text if len(text) <= MAX_LABEL_LETTERS else f"{text[: half - 1]}…{text[-half:]}"
