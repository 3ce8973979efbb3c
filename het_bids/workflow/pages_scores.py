"""Adds the group level's scores to the people's pages, without reading an image."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from het_bids.dataset.measures import NO_SESSION
from het_bids.dataset.scans import Visit
from het_bids.files.atomic import write_json
from het_bids.report.person_scores import ScoreScale, drivers_of, scores_section
from het_bids.report.visit_summary import VisitSummary
from het_bids.score.cohort import COMBINED
from het_bids.stats.change import marker_table
from het_bids.stats.study import BASELINE, MIN_PEOPLE, MSA, SUBTYPES, Marker, Study
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.pages import (
    forget_scores,
    refresh_page,
    results_digests,
    scores_path,
    visit_records,
)
from het_bids.workflow.report_columns import timed_visits
from het_bids.workflow.report_study import het_markers

PERCENTILES = (5, 25, 50, 75, 95)


def add_scores_to_pages(
    result: GroupResult, study: Study, out_dir: Path, title: str
) -> list[VisitSummary]:
    """Returns the visits' summaries, without their pictures."""
    visits = timed_visits(result.visits, result.visits.index, result.settings)
    everything = {name: scored.table.index for name, scored in result.scored.items()}
    markers = het_markers(result, everything, visits.index)
    scales = {name: _scale(result, study, name, marker) for name, marker in markers.items()}
    scores = _scores_by_person(result, replace(study, visits=visits), markers)
    reasons = dict(list(result.excluded.groupby("participant_id")))
    people, summaries = visits.groupby(level=0, sort=False), []
    for person, own in people:
        if not (records := visit_records(out_dir, person)):
            continue
        rows = scores.get(person, [])
        latest = {
            row["modality"]: row["session_id"]
            for row in rows
            if row["modality"] != COMBINED and np.isfinite(row["het"])
        }
        section = scores_section(
            diagnoses=own["diagnosis"].dropna().unique().tolist(),
            rows=rows,
            scales=scales,
            drivers={
                name: drivers_of(
                    session,
                    result.scored[name].regional.loc[(person, session)],
                    result.scored[name].z.loc[(person, session)],
                )
                for name, session in latest.items()
            },
            excluded=reasons[person].to_dict("records") if person in reasons else [],
            prevalence=study.prevalence,
        )
        order = [str(Visit(p, None if s == NO_SESSION else s)) for p, s in own.index]
        note = {"Results": results_digests(records), "Order": order, "Html": section}
        write_json(scores_path(out_dir, person), note)
        summaries += [replace(one, overlays=[]) for one in refresh_page(out_dir, person, title)]
    forget_scores(out_dir, title, but=people.groups)
    return summaries


def _scale(result: GroupResult, study: Study, modality: str, marker: Marker) -> ScoreScale:
    (held_out,) = (one.values for one in study.markers if one.name == marker.name)
    groups = {name: held_out.reindex(study.at(BASELINE, name)).dropna() for name in study.groups()}
    groups = {name: values for name, values in groups.items() if len(values) >= MIN_PEOPLE}
    if sum(len(groups.get(name, ())) for name in SUBTYPES) == len(groups.get(MSA, ())):
        groups.pop(MSA, None)
    model = result.model
    cut = model.combined_threshold if modality == COMBINED else model.models[modality].threshold
    return ScoreScale(
        label=marker.label,
        direction=marker.direction,
        groups={
            name: (len(values), np.percentile(values, PERCENTILES).tolist())
            for name, values in groups.items()
        },
        zone=(cut.zone_low, cut.value, cut.zone_high) if cut else None,
    )


def _scores_by_person(
    result: GroupResult, study: Study, markers: dict[str, Marker]
) -> dict[str, list[dict]]:
    """A row per modality and visit, in order of time."""
    by_person: dict[str, list[dict]] = {}
    for modality, marker in markers.items():
        table = result.scores[modality]
        rows = table.reindex(study.visits.index[study.visits.index.isin(table.index)])
        rows = rows.assign(modality=modality, years=study.visits["years"])
        changes = pd.DataFrame(index=rows.index, columns=["change", "scanner_changed"], dtype=float)
        if len(marker.values):
            followed = marker_table(replace(study, markers=[marker]))
            changes = followed.set_index(rows.index.names)[changes.columns]
        for row in rows.join(changes).reset_index().to_dict("records"):
            by_person.setdefault(row["participant_id"], []).append(row)
    return by_person
