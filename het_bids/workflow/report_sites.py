"""Scores each site's patients with a model that was trained without that site."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from het_bids.errors import InputError
from het_bids.score.cohort import MSA_DIRECTION, Cohort
from het_bids.score.parallel import run_jobs
from het_bids.stats.discrimination import MAX_VARIANCE_FACTOR
from het_bids.stats.study import MSA, PD, Kind, Marker, Study, is_in
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.group_settings import GroupSettings

log = logging.getLogger(__name__)


def site_left_out_markers(result: GroupResult, study: Study) -> list[Marker]:
    """HET markers with new values, at the sites that have both diseases and can be spared."""
    visits = study.visits
    if not result.trainings or visits["site"].nunique() < 2:
        return []
    of_msa, of_pd = (set(visits["site"][is_in(visits["group"], g)].dropna()) for g in (MSA, PD))
    keys = [(modality, site) for modality in result.trainings for site in sorted(of_msa & of_pd)]
    if not keys:
        return []
    log.info("Training again without each of %d sites", len(of_msa & of_pd))
    jobs = [(result.cohorts[modality], site, result.settings) for modality, site in keys]
    # Each site's scores in one direction, so that modalities can be averaged.
    scores = pd.DataFrame(np.nan, result.visits.index, list(result.trainings))
    found = run_jobs(_scores_without, jobs, result.settings.nprocs, "sites")
    for (modality, _), het in zip(keys, found, strict=True):
        scores[modality] = scores[modality].fillna(het * MSA_DIRECTION[modality])
    return [
        replace(
            marker,
            values=marker.direction
            * scores.loc[marker.values.index, list(marker.modalities)].mean(axis=1).dropna(),
            variance_factor=MAX_VARIANCE_FACTOR,  # one fit a site gives no repeats to measure it by
        )
        for marker in study.of_kind(Kind.HET)
    ]


def _scores_without(cohort: Cohort, site: str, settings: GroupSettings) -> pd.Series | float:
    from het_bids.score.training import TrainingOptions, train

    at_site = cohort.site == site
    others = cohort.rows(~np.isin(cohort.person, cohort.person[at_site]))
    options = TrainingOptions(
        settings.random_seed, n_seeds=0, published=settings.protocol == "paper"
    )
    try:
        model = train(others, options).model
    except InputError:  # the other sites have too few people
        return np.nan
    if not at_site.any():
        return np.nan
    return model.score(cohort.rows(at_site), options.prevalence).table["het"]
