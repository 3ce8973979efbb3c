"""The charts of markers by group and over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from het_bids.report.colours import INK, OF_GROUP, PALE
from het_bids.report.html import fixed, p_value
from het_bids.report.panels import MARKER_OF_GROUP, panel_list
from het_bids.stats.change import POOLED, WITHIN_MSA
from het_bids.stats.study import BASELINE, GROUPS, Marker

WINSOR_PERCENT = 2.5
# Up to this many points are drawn at full strength; more are drawn fainter.
UNCROWDED = 200
_PANEL, _KEY_HEIGHT = (1.75, 1.75), 0.3
_RING: dict[str, Any] = {
    "marker": "o",
    "ms": 6,
    "mfc": "none",
    "mec": INK,
    "mew": 0.5,
    "ls": "none",
}
_SCOPES = {WITHIN_MSA: "within MSA", POOLED: "pooled"}


def trajectory_figure(
    followed: pd.DataFrame, effects: pd.DataFrame | None, markers: Sequence[Marker]
) -> Figure:
    """A line per person, over years if any are known, and else over the order of visits."""
    figure, panels = panel_list(len(markers), _PANEL, top=0.45 + _KEY_HEIGHT, down=0.9)
    is_timed = followed["years"].max() > 0
    for axes, marker in zip(panels, markers, strict=True):
        rows = followed[followed["marker"] == marker.name]
        rows = rows.assign(time=rows["years"] if is_timed else rows["visit_order"])
        strength = min(1, (UNCROWDED / len(rows)) ** 0.5)
        for group, own in _by_group(rows.dropna(subset="time")):
            starts = np.flatnonzero(~own["participant_id"].duplicated())
            x, y = (
                np.insert(own[name].to_numpy(float), starts, np.nan) for name in ("time", "value")
            )
            look = _dots(group, 2.6 * strength) | {"ls": "-", "lw": 0.7 * strength, "alpha": 0.8}
            axes.plot(x, y, **look)
        _ring(axes, rows.loc[rows["scanner_changed"], ["time", "value"]])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        _label(axes, marker, "Years from baseline" if is_timed else "Visit, in order")
        if effects is not None:
            _subtitle(axes, marker, [_effect_sizes(effects, marker)])
    _key(figure, followed)
    return figure


def baseline_figure(followed: pd.DataFrame, markers: Sequence[Marker]) -> Figure:
    """For a study with one visit each: a dot per person, and each group's median."""
    figure, panels = panel_list(len(markers), _PANEL)
    for axes, marker in zip(panels, markers, strict=True):
        groups = _by_group(followed[followed["marker"] == marker.name])
        for place, (group, own) in enumerate(groups):
            across = place + np.random.default_rng(0).uniform(-0.25, 0.25, len(own))
            axes.plot(across, own["value"], **_dots(group, 3 if len(own) < 60 else 2), alpha=0.7)
            axes.plot([place - 0.35, place + 0.35], [own["value"].median()] * 2, color=INK)
        axes.set_xticks(range(len(groups)), [group for group, _ in groups], size=7)
        _label(axes, marker, "")
    return figure


def correlation_figure(
    pairs: Mapping[str, pd.DataFrame], correlations: pd.DataFrame, markers: Sequence[Marker]
) -> Figure:
    figure, panels = panel_list(len(markers), _PANEL, top=0.62 + _KEY_HEIGHT, down=1.05)
    for axes, marker in zip(panels, markers, strict=True):
        rows = pairs[marker.name]
        rows = rows.assign(umsars=winsorised(rows["umsars"]), marker=winsorised(rows["marker"]))
        axes.axhline(0, color=PALE, lw=0.8)
        for group, own in _by_group(rows):
            size = 3.8 if len(rows) < UNCROWDED / 2 else 2.2
            axes.plot(own["umsars"], own["marker"], **_dots(group, size), alpha=0.8)
        _ring(axes, rows.loc[rows["scanner_changed"], ["umsars", "marker"]])
        found = correlations[correlations["marker"] == marker.name]
        lines = [
            f"{_SCOPES[one.scope]} \N{GREEK SMALL LETTER RHO} {fixed(one.rho)}, p {p_value(one.p)}"
            for one in found.itertuples()
        ]
        _subtitle(axes, marker, lines)
        axes.set(xlabel="UMSARS change per year", ylabel="Change per year")
        _compact_numbers(axes)
    _key(figure, pd.concat(pairs.values()).reset_index())
    return figure


def winsorised(values: pd.Series) -> pd.Series:
    return values.clip(*np.percentile(values, [WINSOR_PERCENT, 100 - WINSOR_PERCENT]))


def _effect_sizes(effects: pd.DataFrame, marker: Marker) -> str:
    """Of the subtypes, or of MSA if there are none."""
    own = effects[(effects["marker"] == marker.name) & (effects["timepoint"] == BASELINE)]
    sizes = [f"{one.contrast.partition('_')[0]} {fixed(one.d, 1)}" for one in own.itertuples()]
    return f"d: {', '.join(sizes[1:] or sizes)}" if sizes else ""


def _subtitle(axes: Axes, marker: Marker, lines: Sequence[str]) -> None:
    axes.text(0.5, 1.03, "\n".join(lines), transform=axes.transAxes, ha="center", size=7)
    axes.set_title(marker.label, y=1.02 + 0.075 * len(lines))


def _by_group(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(name, own) for name in GROUPS if len(own := rows[rows["group"] == name])]


def _dots(group: str, size: float) -> dict[str, Any]:
    shape = MARKER_OF_GROUP[group]
    return {"color": OF_GROUP[group], "marker": shape, "ms": size, "mew": 0, "ls": "none"}


def _ring(axes: Axes, points: pd.DataFrame) -> None:
    if len(points):
        axes.plot(*points.to_numpy(float).T, **_RING)


def _label(axes: Axes, marker: Marker, across: str) -> None:
    axes.set(title=marker.label, xlabel=across, ylabel=marker.units)
    _compact_numbers(axes)


def _compact_numbers(axes: Axes) -> None:
    """A shared power of ten would sit above the axes, where the title is."""
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:z.4g}".replace("-", "\N{MINUS SIGN}"))
    axes.tick_params(labelsize=7, pad=2)


def _key(figure: Figure, rows: pd.DataFrame) -> None:
    handles = [
        Line2D([], [], label=f"{group} ({own['participant_id'].nunique()})", **_dots(group, 5))
        for group, own in _by_group(rows)
    ]
    if rows["scanner_changed"].any():
        handles.append(Line2D([], [], label="new scanner", **_RING))
    figure.legend(handles=handles, loc="upper center", ncols=6, handletextpad=0, columnspacing=0.6)
