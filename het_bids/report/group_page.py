"""Assembles `group/report.html`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from het_bids.dataset.measures import VISIT_KEY
from het_bids.report import tables
from het_bids.report.figures import Picture
from het_bids.report.html import fixed, joined, render, significant
from het_bids.report.methods import methods_paragraphs
from het_bids.report.run import Run
from het_bids.report.visit_summary import OVERVIEW
from het_bids.report.words import contrast_label, modality_label
from het_bids.stats.findings import Findings
from het_bids.stats.separation import BETTER, WORSE
from het_bids.stats.study import BASELINE, FOLLOW_UP, MSA, PD, Kind, Study

_ORDERS = {
    "acq_time": "date (acq_time)",
    "age": "age",
    "name": "the natural order of their names",
    "time column": "the time column",
}


def group_page(
    study: Study, found: Findings, run: Run, pictures: Mapping[str, Sequence[Picture]]
) -> str:
    labels = {marker.name: marker.label for marker in study.markers}
    changes = found.tables.get("markers", pd.DataFrame(columns=[*VISIT_KEY, "scanner_changed"]))
    measures, visit_rows = _visit_rows(run, found.tables.get("quality"))
    return render(
        "group.html",
        title=run.title,
        run=run,
        pictures=pictures,
        tables=tables.finding_tables(found.tables, labels) | tables.model_tables(run.model),
        left_out=found.left_out,
        cohort=_cohort(study, run),
        headlines=_headlines(study, found),
        verdicts=_verdicts(found, labels),
        n_new_scanners=changes[changes["scanner_changed"].astype(bool)]["participant_id"].nunique(),
        measures=measures,
        visit_rows=visit_rows,
        statuses=Counter(summary.status for summary in run.summaries),
        excluded=run.excluded.to_dict("records"),
        methods=methods_paragraphs(study, found, run),
        prevalence=study.prevalence,
    )


def _cohort(study: Study, run: Run) -> dict[str, Any]:
    visits = study.visits
    later = visits[visits["timepoint"] != BASELINE]
    ordered_by = later["ordered_by"].groupby(level=0).first().map(_ORDERS).value_counts()
    return {
        "n_people": len(visits) - len(later),
        "n_visits": len(visits),
        "n_left_out": len(run.visits) - len(visits),
        "groups": visits.loc[visits["timepoint"] == BASELINE, "group"]
        .fillna("other")
        .value_counts(),
        "ordered_by": ordered_by.to_dict(),
        "timed_by": later["timed_by"].value_counts().to_dict(),
        "n_untimed": later["years"].isna().sum(),
        "n_followed_up": (visits["timepoint"] == FOLLOW_UP).sum(),
    }


def _headlines(study: Study, found: Findings) -> list[dict[str, Any]]:
    if "auc" not in found.tables:
        return []
    auc = found.tables["auc"]
    main = auc[(auc["contrast"] == f"{MSA}_vs_{PD}") & (auc["timepoint"] == BASELINE)]
    rows = {row["marker"]: row for row in main.to_dict("records")}
    return [
        rows[one.name] | {"label": one.label} for one in study.of_kind(Kind.HET) if one.name in rows
    ]


def _verdicts(found: Findings, labels: Mapping[str, str]) -> list[dict[str, Any]]:
    """Per HET and contrast at baseline, a sentence on the simple markers that it does not beat."""
    if "auc_comparisons" not in found.tables:
        return []
    table, verdicts = found.tables["auc_comparisons"], []
    baseline = table[table["timepoint"] == BASELINE]
    for (marker, contrast), rows in baseline.groupby(["marker", "contrast"], sort=False):
        rows = rows.sort_values("auc_against", ascending=False, kind="stable")
        named = rows["against"].map(labels) + " (" + rows["auc_against"].map(fixed) + ")"
        is_worse, is_ahead = rows["verdict"] == WORSE, rows["difference"] > 0
        kinds = {
            "is outdone by": is_worse,
            "does no better than": ~is_worse & ~is_ahead,
            "is not shown to beat": is_ahead & (rows["verdict"] != BETTER),
        }
        phrases = [f"{verb} {joined(list(named[of]))}" for verb, of in kinds.items() if of.any()]
        verdicts.append(
            {"contrast": contrast_label(contrast), "is_main": contrast == f"{MSA}_vs_{PD}"}
            | {"text": f"{labels[marker]} {'; it '.join(phrases) or 'beats every simple marker'}."}
        )
    return verdicts


def _visit_rows(run: Run, quality: pd.DataFrame | None) -> tuple[list[str], list[dict[str, Any]]]:
    """The headings of the numbers, and a row for each visit, scored or not."""
    scores, numbers = run.model.scores.set_index(VISIT_KEY), {}
    for modality, own in scores.groupby("modality", sort=False):
        numbers[f"HET {modality_label(modality)}"] = own["het"].map(fixed)
    # The last is the combined score, where there is one.
    last = scores.groupby(level=[0, 1]).tail(1)
    numbers["P(MSA)"] = last["p_msa"].map(fixed)
    notes = [scores["flags"].dropna().astype(str).str.split("; ").explode()]
    if quality is not None:
        quality = quality.set_index(VISIT_KEY)
        for column, heading, _ in OVERVIEW.values():
            if quality[column].notna().any():
                numbers[heading] = quality[column].map(significant)
        notes.append(quality["problems"].dropna())
    by_visit: dict[tuple[str, str], list[str]] = {}
    for visit, note in (item for part in reversed(notes) for item in part.items()):
        if not any(note in earlier for earlier in by_visit.setdefault(visit, [])):
            by_visit[visit].append(note)
    cells = {heading: column.to_dict() for heading, column in numbers.items()}
    calls, scored_by = last["call"].to_dict(), last["scored_by"].to_dict()
    rows = [
        {"person": visit[0], "session": visit[1], "diagnosis": diagnosis}
        | {"numbers": [column.get(visit) for column in cells.values()], "call": calls.get(visit)}
        | {"scored_by": scored_by.get(visit), "notes": "; ".join(by_visit.get(visit, []))}
        for visit, diagnosis in run.visits["diagnosis"].items()
    ]
    return list(numbers), rows
