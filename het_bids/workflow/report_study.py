"""Turns the group level's result into the study that the statistics take."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from het_bids.score.cohort import COMBINED, MSA_DIRECTION, MSA_GROUPS
from het_bids.score.patients import N_FOLDS
from het_bids.stats import comparators
from het_bids.stats.clinical import UMSARS
from het_bids.stats.discrimination import training_variance_factor
from het_bids.stats.findings import Findings
from het_bids.stats.study import MODALITY_LABELS, Kind, Marker, Regions, Study
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.report_columns import clinical_columns, timed_visits


def build_study(result: GroupResult, findings: Findings) -> Study:
    """Of the visits with a held-out score and no quality flag. Notes the markers that it lacks."""
    usable = {name: _usable_visits(result, name) for name in result.scored}
    kept = pd.concat([index.to_frame() for index in usable.values()]).index
    visits = result.visits[result.visits.index.isin(kept)]
    visits = timed_visits(visits, result.visits.index, result.settings)
    usable = {name: visits.index[visits.index.isin(index)] for name, index in usable.items()}
    regions = {name: _regions(result, name, index) for name, index in usable.items()}
    hets = het_markers(result, usable, visits.index)
    factors = {name: _variance_factor(result, name) for name in usable}
    markers = [
        replace(het, variance_factor=max(factors[name] for name in het.modalities))
        for het in hets.values()
    ]
    markers += _simple_markers(regions, visits, findings)
    clinical = clinical_columns(visits)
    if UMSARS in clinical:
        scores = clinical[UMSARS].dropna()
        markers.append(Marker("umsars_total", UMSARS, "points", Kind.CLINICAL, 1, scores))
    p_msa = {
        het.name: result.scores[name]["p_msa"].reindex(het.values.index).reindex(visits.index)
        for name, het in hets.items()
    }
    return Study(visits, clinical, regions, markers, pd.DataFrame(p_msa), result.model.prevalence)


def het_markers(
    result: GroupResult, chosen: Mapping[str, pd.Index], order: pd.Index
) -> dict[str, Marker]:
    """By modality, at its `chosen` visits. A combined score counts if all of its parts do."""
    markers = {}
    for name, scores in result.scores.items():
        modalities = tuple(chosen) if name == COMBINED else (name,)
        het, parts = scores["het"].reindex(order).dropna(), {}
        for modality in modalities:
            unwanted = result.scores[modality]["het"].dropna().index.difference(chosen[modality])
            het = het[~het.index.isin(unwanted)]
            regional = result.scored[modality].regional.reindex(
                result.scores[modality]["het"].dropna().index
            )
            parts[modality] = regional * MSA_DIRECTION[modality] * MSA_DIRECTION[name]
        label = f"HET {MODALITY_LABELS.get(name, name)}"
        markers[name] = Marker(
            f"het_{name}",
            label,
            "control SD",
            Kind.HET,
            MSA_DIRECTION[name],
            het,
            modalities,
            parts,
        )
    return markers


def _usable_visits(result: GroupResult, modality: str) -> pd.Index:
    held_out = result.held_out(modality).index
    return held_out[result.cohorts[modality].visits["trainable"].reindex(held_out).to_numpy(bool)]


def _regions(result: GroupResult, modality: str, visits: pd.Index) -> Regions:
    scored, cohort = result.scored[modality], result.cohorts[modality]
    training = result.trainings.get(modality)
    # The model's own spelling, since a table may name its regions in another letter case.
    spelling = {name.casefold(): name for name in scored.z}
    values = cohort.features.rename(columns=lambda name: spelling.get(name.casefold(), name))
    return Regions(
        direction=MSA_DIRECTION[modality],
        values=values.reindex(visits),
        z=scored.z.reindex(visits),
        het=scored.regional.reindex(visits),
        scanner=cohort.visits["scanner"],
        published_het=training.published_regional if training else None,
    )


def _variance_factor(result: GroupResult, modality: str) -> float:
    """1 with a saved model, which these people did not help to make."""
    if modality not in result.trainings:
        return 1
    scores = result.trainings[modality].seed_scores.dropna(subset="het")
    first = scores.groupby(["participant_id", "seed"])["het"].first().unstack().dropna()
    groups = result.visits["group"].groupby(level=0).first()
    return training_variance_factor(first, groups[first.index].isin(MSA_GROUPS).to_numpy(), N_FOLDS)


def _simple_markers(
    regions: Mapping[str, Regions], visits: pd.DataFrame, findings: Findings
) -> list[Marker]:
    wanted = [
        ("cerebellar_wm", "Cerebellar WM", comparators.CEREBELLAR_WHITE, name) for name in regions
    ]
    wanted += [("putamen", "Putamen", "Putamen", "volume")] if "volume" in regions else []
    markers = []
    for name, label, region, modality in wanted:
        with findings.unless_left_out(f"{label} {MODALITY_LABELS[modality]}"):
            markers.append(
                comparators.region_marker(name, label, region, modality, regions[modality])
            )
    if "volume" in regions:
        with findings.unless_left_out("The MSA atrophy index"):
            markers.append(comparators.atrophy_index(regions["volume"].values, visits))
    with findings.unless_left_out("Age alone"):
        markers.append(comparators.age_marker(visits))
    return markers
