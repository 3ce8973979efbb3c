"""The charts of discrimination and of the model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from het_bids.report import colours
from het_bids.report.panels import panel_grid, short
from het_bids.report.words import contrast_label, timepoint_label
from het_bids.stats.study import Marker

N_REGIONS_SHOWN = 15
MAX_VECTOR_DOTS = 2000
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
_LINE_COLOURS = (colours.BLUE, colours.VERMILION, colours.GREEN, colours.PURPLE, colours.ORANGE)


def roc_figure(roc: pd.DataFrame, auc: pd.DataFrame, markers: Sequence[Marker]) -> Figure:
    """A panel per timepoint and contrast. The first marker is drawn boldly."""
    aucs = auc.set_index(["timepoint", "contrast", "marker"])["auc"].to_dict()
    own = auc[auc["marker"] == markers[0].name]
    timepoints, contrasts = (own[name].unique() for name in ("timepoint", "contrast"))
    curves = dict(list(roc.groupby(["timepoint", "contrast", "marker"])))
    figure, grid = panel_grid((len(timepoints), len(contrasts)), (2.55, 2.3), (0.45, 0.55), 0.55)
    for (row, column), axes in np.ndenumerate(grid):
        panel = timepoints[row], contrasts[column]
        if (*panel, markers[0].name) not in curves:
            axes.remove()
            continue
        axes.plot([0, 1], [0, 1], color=colours.PALE, lw=0.8)
        for n, marker in enumerate(markers):
            if (key := (*panel, marker.name)) in curves:
                look = {"color": colours.INK, "lw": 2, "zorder": 3} if n == 0 else _line(n - 1)
                points = curves[key][["false_positive_rate", "sensitivity"]].to_numpy().T
                axes.plot(*points, label=f"{marker.label}  {aucs[key]:.2f}", **look)
        axes.legend(
            loc="lower right", fontsize=6.5, markerfirst=False, frameon=True, edgecolor="none",
            borderaxespad=0.2, labelspacing=0.3,
        )  # fmt: skip
        title = f"{contrast_label(panel[1])}, {timepoint_label(panel[0]).lower()}"
        axes.set(
            xlim=(-0.02, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], title=title
        )
        axes.set_ylabel("Sensitivity" if column == 0 else "")
        axes.set_xlabel("1 \N{MINUS SIGN} specificity" if row == len(grid) - 1 else "")
    return figure


def calibration_figure(calibration: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    figure, ((axes,),) = panel_grid((1, 1), (2.4, 2.4), right=1.4, top=0.15)
    axes.plot([0, 1], [0, 1], color=colours.PALE)
    for n, (marker, bins) in enumerate(calibration.groupby("marker", sort=False)):
        look = _line(n)
        axes.vlines(bins["predicted"], bins["ci_low"], bins["ci_high"], look["color"], lw=0.5)
        axes.plot(bins["predicted"], bins["observed"], marker="o", label=labels[marker], **look)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set(xlabel="Predicted probability of MSA", ylabel="Observed share with MSA")
    return figure


def weights_figure(weights: pd.DataFrame, shap: pd.DataFrame | None, z: pd.DataFrame) -> Figure:
    """The heaviest regions with their intervals, and beside them each patient's SHAP value."""
    shown = weights.head(N_REGIONS_SHOWN)
    names = [*shown["region"], *([] if shap is None else ["age"])]
    figure, (row,) = panel_grid(
        (1, 1 if shap is None else 2), (2.7, 0.19 * len(names) + 0.3), (0.4, 0), left=2.3
    )
    places = np.arange(len(shown))
    row[0].hlines(places, shown["ci_low"], shown["ci_high"], colours.INK, lw=1)
    row[0].plot(shown["weight"], places, "o", color=colours.INK)
    row[0].set(title="Weight in HET", xlabel="Weight, with 95% interval given the model")
    row[0].set_yticks(range(len(names)), map(short, names))
    if shap is not None:
        _shap_swarm(row[1], shap[names], z.reindex(index=shap.index, columns=names))
    for axes in row:
        axes.axvline(0, color=colours.PALE, zorder=0)
        axes.set_ylim(len(names) - 0.3, -0.7)
        axes.tick_params(axis="y", length=0)
    return figure


def _shap_swarm(axes: Axes, shap: pd.DataFrame, z: pd.DataFrame) -> None:
    values, ranks = shap.to_numpy(), z.rank(pct=True).fillna(0.5).to_numpy()
    heights = np.arange(shap.shape[1]) + np.random.default_rng(0).uniform(-0.3, 0.3, shap.shape)
    thirds = (
        ("middle third", abs(ranks - 0.5) <= 1 / 6, colours.GREY),
        ("lowest third", ranks < 1 / 3, colours.BLUE),
        ("highest third", ranks > 2 / 3, colours.VERMILION),
    )
    for label, chosen, colour in thirds:
        look = {"ms": 2.5, "mew": 0, "alpha": 0.75, "rasterized": values.size > MAX_VECTOR_DOTS}
        axes.plot(values[chosen], heights[chosen], "o", color=colour, label=label, **look)
    axes.legend(loc="lower right", title="Region's value", fontsize=7, markerscale=2)
    axes.set(title="SHAP value of each patient", xlabel="Change in P(MSA)", yticks=[])


def _line(number: int) -> dict[str, object]:
    return {"color": _LINE_COLOURS[number % 5], "ls": _DASHES[number % 4]}
