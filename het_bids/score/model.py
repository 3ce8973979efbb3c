"""One modality's fitted model, which scores any visit without its diagnosis."""

import hashlib
import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from het_bids.errors import InputError
from het_bids.score.cohort import CONTROL, MSA_DIRECTION, Cohort
from het_bids.score.normalise import MIN_CONTROLS, Normaliser
from het_bids.score.novelty import FAR_PATTERN, Familiar
from het_bids.score.patients import classifier_inputs
from het_bids.score.scorer import Scorer, Scores
from het_bids.score.threshold import Threshold
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

CROSS_VALIDATION, FINAL_MODEL, IN_SAMPLE = "cross-validation", "final-model", "in-sample"
SEEN_PERSON = "another visit of this person was trained on"


@dataclass(frozen=True)
class Scored:
    """Indexed like the cohort. `z` and `regional` (Eq. 2) are visits by regions.

    `table` has `het`, `p_msa`, `p_msa_c`, `weight_coverage`, `scored_by`, `call` and `flags`.
    """

    table: pd.DataFrame
    regional: pd.DataFrame
    z: pd.DataFrame


@dataclass(frozen=True)
class HetModel:
    modality: str
    regions: list[str]
    normaliser: Normaliser
    scorer: Scorer
    threshold: Threshold | None
    familiar: Familiar
    training_hashes: list[str]

    def score(self, cohort: Cohort, prevalence: float) -> Scored:
        """Each visit's scores depend on its own values, age and site, and on nothing else."""
        cohort = self.aligned(cohort)
        z = self.normaliser.z_scores(cohort)
        seen = np.isin(visit_hashes(cohort), self.training_hashes)
        scores = self.scorer.scores(classifier_inputs(z, cohort))
        scored = self.tabulate(cohort, scores, np.where(seen, IN_SAMPLE, FINAL_MODEL), prevalence)
        related = np.isin(cohort.person, cohort.person[seen]) & ~seen
        scored.table.loc[related, "flags"] = add_flag(scored.table["flags"][related], SEEN_PERSON)
        return scored

    def tabulate(
        self, cohort: Cohort, scores: Scores, scored_by: np.ndarray, prevalence: float
    ) -> Scored:
        index, z = cohort.features.index, self.normaliser.z_scores(cohort)
        table = scores.table(index, prevalence).assign(
            scored_by=scored_by, flags=self.familiar.flags(cohort, z)
        )
        return Scored(
            table=with_calls(table, self.threshold, self.modality),
            regional=pd.DataFrame(scores.regional, index, self.regions),
            z=pd.DataFrame(z, index, self.regions),
        )

    def aligned(self, cohort: Cohort) -> Cohort:
        """The cohort with just this model's regions, in any letter case, in the model's order."""
        spelling = {region.casefold(): region for region in self.regions}
        features = cohort.features.rename(columns=lambda name: spelling.get(name.casefold(), name))
        if absent := [region for region in self.regions if region not in features]:
            raise InputError(
                f"the {self.modality} model was trained on another region set: these data lack "
                f"{listed(absent)}. Measure the same regions, or train a model on yours."
            )
        return replace(cohort, features=features[self.regions])

    def recentred(self, cohort: Cohort) -> Self:
        """Centred, at each site of `cohort` that has enough controls, on those controls."""
        controls = self.aligned(cohort).trainable(CONTROL).baseline()
        names, counts = np.unique(controls.site, return_counts=True)
        sites, normaliser = names[counts >= MIN_CONTROLS].tolist(), self.normaliser
        if not sites:
            raise InputError(
                f"--recentre needs {MIN_CONTROLS} controls with {self.modality} at one site, and "
                f"the most is {counts.max(initial=0)}. Add controls, or drop the option."
            )
        for site in sites:
            at_site = controls.rows(controls.site == site)
            normaliser = normaliser.recentred(site, at_site)
            log.info("%s: centred on %d controls %s", self.modality, len(at_site.person), site)
        familiar = replace(self.familiar, sites=sorted({*self.familiar.sites, *sites}))
        return replace(self, normaliser=normaliser, familiar=familiar)


def with_calls(table: pd.DataFrame, threshold: Threshold | None, modality: str) -> pd.DataFrame:
    """Adds `call`. A visit far from both diseases is not said to be like either."""
    het = table["het"].mask(table["flags"].str.contains(FAR_PATTERN)).to_numpy()
    return table.assign(call=threshold.calls(het, MSA_DIRECTION[modality]) if threshold else None)


def add_flag(flags: pd.Series, flag: pd.Series | str) -> pd.Series:
    return (flags + "; " + flag).str.strip("; ")


def visit_hashes(cohort: Cohort) -> list[str]:
    """One-way, and to six digits, so that a table saved again is still recognised."""
    texts = (" ".join(f"{value:.5e}" for value in row) for row in cohort.values.tolist())
    return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]
