"""The findings as tables of text, laid out as a manuscript would have them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from het_bids.report.html import MISSING, Table, fixed, interval, p_value, span
from het_bids.report.run import ModelTables
from het_bids.report.words import contrast_label, modality_label, timepoint_label
from het_bids.stats.demographics import PEOPLE
from het_bids.stats.separation import ALL_SITES
from het_bids.stats.study import BASELINE
from het_bids.stats.two_groups import ALPHA, MANN_WHITNEY, T_TEST

MAX_REGIONS_LISTED, MAX_PER_ARM = 12, 10_000
_TEST_MARKS = {T_TEST: "t", MANN_WHITNEY: "U", "Fisher": "F"}
Labels = Mapping[str, str]


def finding_tables(found: Mapping[str, pd.DataFrame], labels: Labels) -> dict[str, Table]:
    """By the name of the TSV. `labels` gives each marker's."""
    makers = {
        "demographics": _demographics,
        "demographics_tests": _demographics_tests,
        "regional_tests": _significant_regions,
        "auc": lambda table: _by_contrast(table, labels, "auc"),
        "auc_comparisons": lambda table: _comparisons(table, labels),
        "auc_sites": lambda table: _sites(table, labels),
        "effect_sizes": lambda table: _by_contrast(table, labels, "d"),
        "correlations": lambda table: _correlations(table, labels),
        "annual_change": lambda table: _annual_change(table, labels),
        "trial_size": lambda table: _trial_sizes(table, labels),
    }
    return {name: make(found[name]) for name, make in makers.items() if name in found}


def model_tables(model: ModelTables) -> dict[str, Table]:
    tables = {"performance": _performance(model.performance)}
    if model.comparison is not None:
        tables["model_comparison"] = _families(model.comparison)
    return tables


def _crossed(
    table: pd.DataFrame,
    corner: list[str],
    row: Callable[[Any], tuple[str, ...]],
    column: Callable[[Any], str],
    cell: Callable[[Any], str],
) -> Table:
    """Each of the table's rows becomes a cell. Rows and columns come in their order there."""
    cells = {(row(one), column(one)): cell(one) for one in table.itertuples()}
    rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    body = [[*names, *(cells.get((names, name), MISSING) for name in columns)] for names in rows]
    return Table([*corner, *columns], body, len(corner))


def _demographics(table: pd.DataFrame) -> Table:
    sizes = table[table["variable"] == PEOPLE].set_index("group")["n"]

    def cell(one: Any) -> str:
        if one.n == 0 or one.variable == PEOPLE:
            return str(one.n or MISSING)
        known = f" [n = {one.n}]" if one.n < sizes[one.group] else ""
        if math.isnan(one.mean):
            return f"{one.how_many:.0f} ({one.how_many / one.n:.0%}){known}"
        return f"{fixed(one.mean, 1)} ({fixed(one.sd, 1)}){known}"

    table = table.rename(columns={"count": "how_many"})
    return _crossed(table, [""], lambda one: (one.variable,), lambda one: one.group, cell)


def _demographics_tests(table: pd.DataFrame) -> Table:
    return _crossed(
        table,
        [""],
        lambda one: (one.variable,),
        lambda one: contrast_label(one.contrast),
        lambda one: f"{p_value(one.p)} {_TEST_MARKS[one.test]}",
    )


def _significant_regions(table: pd.DataFrame) -> Table:
    rows = []
    for (modality, when, contrast), tests in table.groupby(
        ["modality", "timepoint", "contrast"], sort=False
    ):
        found = tests[tests["q"] < ALPHA].sort_values("d", key=abs, ascending=False, kind="stable")
        names = [
            f"{one.region} {fixed(one.d, 1)}{'' if one.q_adjusted < ALPHA else '†'}"
            for one in found.head(MAX_REGIONS_LISTED).itertuples()
        ]
        rest = f", and {len(found) - len(names)} more" if len(found) > len(names) else ""
        panel = f"{contrast_label(contrast)}, {timepoint_label(when).lower()}"
        listed = f"{len(found)} of {tests['p'].count()}{': ' if names else ''}{', '.join(names)}"
        rows.append([modality_label(modality), panel, listed + rest])
    return Table(["Measure", "Comparison", "Regions with q < 0.05, and Cohen's d"], rows, 3)


def _by_contrast(table: pd.DataFrame, labels: Labels, statistic: str) -> Table:
    return _crossed(
        table.sort_values("timepoint", key=lambda when: when != BASELINE, kind="stable"),
        ["Visit", "Marker"],
        lambda one: (timepoint_label(one.timepoint), labels[one.marker]),
        lambda one: contrast_label(one.contrast),
        lambda one: interval(getattr(one, statistic), one.ci_low, one.ci_high),
    )


def _comparisons(table: pd.DataFrame, labels: Labels) -> Table:
    return _crossed(
        table[table["timepoint"] == table["timepoint"].iloc[0]],
        ["Score", "Less"],
        lambda one: (labels[one.marker], labels[one.against]),
        lambda one: contrast_label(one.contrast),
        lambda one: interval(one.difference, one.ci_low, one.ci_high),
    )


def _sites(table: pd.DataFrame, labels: Labels) -> Table:
    pooled = table[
        (table["site"] == ALL_SITES) & (table["timepoint"] == table["timepoint"].iloc[0])
    ]
    return _crossed(
        pooled,
        ["Design", "Marker"],
        lambda one: (one.design, labels[one.marker]),
        lambda one: contrast_label(one.contrast),
        lambda one: interval(one.auc, one.ci_low, one.ci_high),
    )


def _correlations(table: pd.DataFrame, labels: Labels) -> Table:
    return _crossed(
        table,
        ["Change in"],
        lambda one: (labels[one.marker],),
        lambda one: one.scope[0].upper() + one.scope[1:],
        lambda one: f"{interval(one.rho, one.ci_low, one.ci_high)}, p {p_value(one.p)}, n {one.n}",
    )


def _annual_change(table: pd.DataFrame, labels: Labels) -> Table:
    """Each marker's rates are multiplied by one power of 1000, which its row names."""
    largest = table[["ci_low", "ci_high"]].abs().max(axis=1).groupby(table["marker"]).max()
    powers = {name: 3 * (math.floor(math.log10(size) + 1) // 3) for name, size in largest.items()}

    def name(one: Any) -> tuple[str]:
        power = powers[one.marker]
        return (
            labels[one.marker] + (f" \N{MULTIPLICATION SIGN} {10.0**-power:,g}" if power else ""),
        )

    def cell(one: Any) -> str:
        unit = 10.0 ** powers[one.marker]
        decimals = 2 if largest[one.marker] / unit < 5 else 1
        return interval(one.annual_change / unit, one.ci_low / unit, one.ci_high / unit, decimals)

    return _crossed(table, ["Marker"], name, lambda one: one.group, cell)


def _trial_sizes(table: pd.DataFrame, labels: Labels) -> Table:
    def count(patients: float) -> str:
        if math.isinf(patients):
            return "no limit"
        return fixed(patients, 0) if patients <= MAX_PER_ARM else f"over {fixed(MAX_PER_ARM, 0)}"

    def cell(one: Any) -> str:
        if math.isinf(one.n_per_arm):
            return "does not worsen"
        best, low, high = map(count, (one.n_per_arm, one.ci_low, one.ci_high))
        return f"{best} {span(low, high)}"

    sizes = table.groupby("group")["n"].max()
    return _crossed(
        table,
        ["Outcome"],
        lambda one: (labels[one.marker],),
        lambda one: f"{one.group} (from {sizes[one.group]} patients)",
        cell,
    )


def _families(table: pd.DataFrame) -> Table:
    metrics = {"f1": "F1", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
    parts = [
        table.assign(heading=f"{label}, " + table["split"], value=table[key], sd=table[f"{key}_sd"])
        for key, label in metrics.items()
    ]
    return _crossed(
        pd.concat(parts),
        ["Measure", "Classifier"],
        lambda one: (
            modality_label(one.modality),
            one.family + ("" if one.protocol == "default" else f" ({one.protocol})"),
        ),
        lambda one: one.heading,
        lambda one: f"{fixed(one.value)} ({fixed(one.sd)})",
    )


def _performance(table: pd.DataFrame) -> Table:
    columns = ["threshold", "zone_low", "zone_high", "sensitivity", "specificity"]
    table = table.reindex(columns=["modality", "brier", *columns, "indeterminate_share"])
    rows = [
        [
            modality_label(one.modality),
            fixed(one.threshold),
            f"{fixed(one.zone_low)} to {fixed(one.zone_high)}",
            *map(fixed, (one.indeterminate_share, one.sensitivity, one.specificity)),
            fixed(one.brier, 3),
        ]
        for one in table.itertuples()
    ]
    header = ["Measure", "Threshold", "Indeterminate zone", "Share in it", "Sensitivity"]
    return Table([*header, "Specificity", "Brier score of P(MSA)"], rows)
