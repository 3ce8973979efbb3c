"""Draws each figure that the findings allow, into its own file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from het_bids.report import brain, change_charts, charts
from het_bids.report.maps import RegionMaps, brain_figure, grid_figure
from het_bids.report.run import Run
from het_bids.report.style import figure_style, save_figure
from het_bids.report.words import contrast_label, modality_label, timepoint_label
from het_bids.stats.change import paired_changes
from het_bids.stats.findings import Findings
from het_bids.stats.separation import rivals
from het_bids.stats.study import BASELINE, MSA, SUBTYPES, Kind, Study
from het_bids.stats.two_groups import ALPHA

CSS_PIXELS_PER_INCH = 112
# A figure's place in the report, its title there, its file's name, and itself.
Drawn = tuple[str, str, str, Figure]


@dataclass(frozen=True)
class Picture:
    title: str
    path: Path
    width_pixels: int


@figure_style()
def draw_figures(study: Study, found: Findings, run: Run, folder: Path) -> dict[str, list[Picture]]:
    """By place in the report."""
    pictures = defaultdict(list)
    for drawing in (_maps, _discrimination, _change, _model):
        for place, title, file, figure in drawing(study, found.tables, run):
            save_figure(figure, folder / file)
            width = round(figure.get_figwidth() * CSS_PIXELS_PER_INCH)
            pictures[place].append(Picture(title, folder / file, width))
    return dict(pictures)


def significant_effects(tests: pd.DataFrame) -> RegionMaps:
    """One modality's Cohen's d, where it survives the correction."""
    tests = tests.assign(row=tests["contrast"].map(contrast_label))
    shown = tests.assign(d=tests["d"].where(tests["q"] < ALPHA))
    legend = "Cohen's d, where q < 0.05" if shown["d"].any() else "No region has q < 0.05"
    return RegionMaps(_by_panel(shown, "d"), _by_panel(tests, "d"), legend)


def mean_het(means: pd.DataFrame) -> RegionMaps:
    """One modality's means. MSA as a whole is shown unless its subtypes make it up."""
    sizes = means[means["timepoint"] == BASELINE].groupby("group")["n"].max()
    if sizes.reindex(SUBTYPES).sum() == sizes.get(MSA):
        means = means[means["group"] != MSA]
    values = _by_panel(means.assign(row=means["group"]), "mean_het")
    return RegionMaps(values, values, "Mean regional HET")


def _by_panel(table: pd.DataFrame, column: str) -> pd.DataFrame:
    panels = table.groupby(["row", "timepoint"], sort=False)
    return pd.DataFrame(
        {
            (row, timepoint_label(when)): own.set_index("region")[column]
            for (row, when), own in panels
        }
    )


def _maps(study: Study, tables: dict[str, pd.DataFrame], run: Run) -> Iterator[Drawn]:
    kinds = {
        "regional_tests": significant_effects,
        "regional_het_means": mean_het,
        "regional_het_published": significant_effects,
    }
    for place in (name for name in kinds if name in tables):
        for modality, rows in tables[place].groupby("modality", sort=False):
            maps, title = kinds[place](rows), modality_label(modality)
            regions = maps.values.index
            parcellation = brain.best_parcellation(regions, run.eve_dir is not None)
            n_known = len(brain.labels_of_features(regions, parcellation))
            if n_known:
                views = brain.brain_views(parcellation, run.eve_dir)
                yield place, title, f"{place}_{modality}.png", brain_figure(maps, views)
            if n_known < len(regions):
                title += f", as a grid: {len(regions) - n_known} features are not on our atlas"
                yield place, title, f"{place}_{modality}_grid.svg", grid_figure(maps)


def _discrimination(study: Study, tables: dict[str, pd.DataFrame], run: Run) -> Iterator[Drawn]:
    if "auc" not in tables:
        return
    hets = [one for one in study.of_kind(Kind.HET) if one.name in set(tables["auc"]["marker"])]
    for het in hets:
        is_combined = len(het.modalities) > 1
        others = [one for one in hets if one is not het] if is_combined else rivals(study, het)
        figure = charts.roc_figure(tables["roc"], tables["auc"], [het, *others])
        yield "roc", het.label, f"roc_{het.name}.svg", figure


def _change(study: Study, tables: dict[str, pd.DataFrame], run: Run) -> Iterator[Drawn]:
    if "markers" in tables and len(followed := tables["markers"].dropna(subset="group")):
        imaging = study.of_kind(Kind.HET, Kind.SIMPLE)
        markers = [one for one in imaging if one.name in set(followed["marker"])]
        if followed.duplicated(["marker", "participant_id"]).any():
            figure = change_charts.trajectory_figure(followed, tables.get("effect_sizes"), markers)
            yield "trajectories", "", "trajectories.svg", figure
        else:
            yield "baseline", "", "baseline.svg", change_charts.baseline_figure(followed, markers)
    if (correlations := tables.get("correlations")) is not None:
        markers = [one for one in study.markers if one.name in set(correlations["marker"])]
        pairs = {one.name: paired_changes(study, tables["change"], one) for one in markers}
        figure = change_charts.correlation_figure(pairs, correlations, markers)
        yield "correlations", "", "correlations.svg", figure


def _model(study: Study, tables: dict[str, pd.DataFrame], run: Run) -> Iterator[Drawn]:
    if "calibration" in tables:
        labels = {marker.name: marker.label for marker in study.markers}
        figure = charts.calibration_figure(tables["calibration"], labels)
        yield "calibration", "", "calibration.svg", figure
    for modality, weights in run.model.weights.groupby("modality", sort=False):
        figure = charts.weights_figure(weights, run.model.shap.get(modality), run.model.z[modality])
        yield "weights", modality_label(modality), f"weights_{modality}.svg", figure
