"""A number per region, drawn on the brain, or as a grid where the regions are not ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from het_bids.report.brain import BrainViews, labels_of_features
from het_bids.report.panels import panel_grid, short
from het_bids.report.style import DPI

N_GRID_ROWS = 25
# The middle is the grey of an uncoloured brain, so that nothing shows where there is nothing.
COOL_TO_WARM = LinearSegmentedColormap.from_list(
    "cool_to_warm", ["#053061", "#2b7bba", "#dcdcdc", "#e0702b", "#7a1b05"]
)
_LEFT, _TOP, _BOTTOM, _GAP = 34, 34, 84, 22


@dataclass(frozen=True)
class RegionMaps:
    """`values` are regions by (row, column) titles, NaN where a region stays uncoloured.

    `strength` has the same layout, and chooses the regions that a grid has room for.
    """

    values: pd.DataFrame
    strength: pd.DataFrame
    legend: str

    def colour_scale(self) -> ScalarMappable:
        largest = np.nan_to_num(self.values.abs().max(axis=None)) or 1
        return ScalarMappable(Normalize(-largest, largest), COOL_TO_WARM)


def brain_figure(maps: RegionMaps, views: BrainViews) -> Figure:
    """One pixel to a voxel, so that nothing is resampled."""
    rows, columns = (maps.values.columns.unique(level) for level in (0, 1))
    high, wide = views.labels.shape
    width, height = _LEFT + len(columns) * (wide + _GAP), _TOP + len(rows) * (high + 4) + _BOTTOM
    figure = Figure(np.array([width, height]) / DPI, DPI)
    mosaic, scale = np.full((height, width, 3), 255, np.uint8), maps.colour_scale()

    def write(x: float, y: float, text: str, **style: Any) -> None:
        figure.text(x / width, 1 - y / height, text, ha="center", va="center", **style)

    for (row, column), values in maps.values.items():
        x, y = (
            _LEFT + columns.get_loc(column) * (wide + _GAP),
            _TOP + rows.get_loc(row) * (high + 4),
        )
        mosaic[y : y + high, x : x + wide] = painted_brain(values, views, scale)
    for n, row in enumerate(rows):
        write(14, _TOP + n * (high + 4) + high / 2, row, rotation=90, weight="bold")
    for n, column in enumerate(columns):
        write(_LEFT + n * (wide + _GAP) + wide / 2, 16, column, weight="bold", size=9)
    figure.figimage(mosaic, origin="upper", zorder=-1)
    bar = figure.add_axes((0.5 - 150 / width, 58 / height, 300 / width, 12 / height))
    _colour_bar(figure, bar, scale, maps.legend)
    return figure


def painted_brain(values: pd.Series, views: BrainViews, scale: ScalarMappable) -> np.ndarray:
    labels = labels_of_features(values.index, views.parcellation)
    shown = values[values.index.isin(list(labels))].dropna()
    colours = zip(shown.index, scale.to_rgba(shown.to_numpy()), strict=True)
    return views.painted({label: colour for name, colour in colours for label in labels[name]})


def grid_figure(maps: RegionMaps) -> Figure:
    strongest = maps.strength.abs().max(axis=1).nlargest(N_GRID_ROWS).index
    values, scale = maps.values.loc[strongest], maps.colour_scale()
    size = (max(0.9 * values.shape[1], 2.2), 0.17 * len(values))
    figure, ((axes,),) = panel_grid((1, 1), size, left=2.4, right=0.3, top=0.45, bottom=0.7)
    axes.pcolormesh(values.to_numpy(), norm=scale.norm, cmap=scale.cmap, edgecolors="#eee", lw=0.5)
    axes.set_xticks(np.arange(values.shape[1]) + 0.5, ["\n".join(pair) for pair in values])
    axes.set_yticks(np.arange(len(values)) + 0.5, map(short, values.index))
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=7)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    width, height = figure.get_size_inches()
    bar = figure.add_axes(((1.4 + size[0] / 2) / width, 0.42 / height, 2 / width, 0.09 / height))
    _colour_bar(figure, bar, scale, maps.legend)
    return figure


def _colour_bar(figure: Figure, axes: Axes, scale: ScalarMappable, legend: str) -> None:
    ticks = MaxNLocator(4, symmetric=True)
    figure.colorbar(scale, axes, orientation="horizontal", label=legend, ticks=ticks)
