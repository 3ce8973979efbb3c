"""The group level in memory: visits and measures in, one `GroupResult` out."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from het_bids.dataset.measures import Measures
from het_bids.errors import InputError
from het_bids.score.cohort import COMBINED, MSA_DIRECTION, MSA_GROUPS, PATIENT_GROUPS, Cohort
from het_bids.score.combine import combine
from het_bids.score.model import (
    CROSS_VALIDATION,
    IN_SAMPLE,
    SEEN_PERSON,
    Scored,
    add_flag,
    with_calls,
)
from het_bids.score.model_file import SavedModel
from het_bids.score.scorer import EVEN_PREVALENCE, MIN_COVERAGE
from het_bids.score.threshold import fit_threshold
from het_bids.score.wording import listed
from het_bids.workflow.group_cohorts import NOT_SCORED, NOT_USED, Exclusions, build_cohorts
from het_bids.workflow.group_settings import GroupSettings

if TYPE_CHECKING:
    from het_bids.score.training import Training

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GroupResult:
    """Everything that `group/` is written from. Mappings are by modality.

    Attributes
    ----------
    visits
        Indexed by `VISIT_KEY`, in order of person and time: `VISIT_COLUMNS`, and then the
        clinical columns.
    cohorts
        The raw features and covariates that were scored. `train` refits from one of these.
    scored
        Scores, z-scores and regional HET.
    scores
        The tables of `scored`, and `combined` when there are several.
    trainings
        SHAP values, the comparison of families and each seed's scores. Empty with a saved model.
    """

    settings: GroupSettings
    visits: pd.DataFrame
    cohorts: dict[str, Cohort]
    scored: dict[str, Scored]
    scores: dict[str, pd.DataFrame]
    trainings: dict[str, "Training"]
    model: SavedModel
    excluded: pd.DataFrame

    def held_out(self, modality: str) -> pd.DataFrame:
        """The visits that statistics may use, with their scores: no model saw these people."""
        scores = self.scores[modality].dropna(subset="het")
        seen = (scores["scored_by"] == IN_SAMPLE) | scores["flags"].str.contains(SEEN_PERSON)
        return scores[~seen].join(self.visits, rsuffix="_as_given")


def analyse(
    visits: pd.DataFrame, measures: Measures, settings: GroupSettings, saved: SavedModel | None
) -> GroupResult:
    """Train on the measures, or score them with `saved`."""
    exclusions = Exclusions()
    cohorts = build_cohorts(visits, measures, settings.exclude_visits, not saved, exclusions)
    if not cohorts:
        raise InputError("no visit is left with any measure. Check the values and the exclusions.")
    prevalence = settings.prevalence or (saved.prevalence if saved else EVEN_PREVALENCE)
    if saved:
        trainings = {}
        model = replace(
            _adapted(saved, cohorts, measures, settings, exclusions), prevalence=prevalence
        )
        scored = {
            name: model.models[name].score(cohort, prevalence)
            for name, cohort in cohorts.items()
            if name in model.models
        }
    else:
        trainings = _train_each(cohorts, settings, prevalence, exclusions)
        models = {name: training.model for name, training in trainings.items()}
        provenance = {name: measures.provenance.get(name, {}) for name in models}
        model = SavedModel(models, provenance, None, prevalence)
        scored = {name: training.scored for name, training in trainings.items()}
    for name, each in scored.items():
        each.table["flags"] = add_flag(each.table["flags"], cohorts[name].visits["quality_flags"])
        exclusions.add_visits(NOT_SCORED, _reasons_unscored(name, each, model), modality=name)
    scores = {name: each.table for name, each in scored.items()}
    if len(model.models) > 1:
        combined = combine(scores)
        combined = combined.reindex(visits.index[visits.index.isin(combined.index)])
        if not saved:
            model = _with_combined_threshold(model, combined, visits)
        scores[COMBINED] = with_calls(combined, model.combined_threshold, COMBINED)
    cohorts = {name: cohorts[name] for name in scored}
    return GroupResult(
        settings, visits, cohorts, scored, scores, trainings, model, exclusions.table()
    )


def _train_each(
    cohorts: dict[str, Cohort], settings: GroupSettings, prevalence: float, exclusions: Exclusions
) -> dict[str, "Training"]:
    """A modality with too few people is left out, unless all of them are."""
    # Scoring with a saved model needs none of the training libraries, which are slow to import.
    from het_bids.score.training import TooFewError, TrainingOptions, train

    options = TrainingOptions(
        random_seed=settings.random_seed,
        n_seeds=settings.cv_seeds,
        prevalence=prevalence,
        published=settings.protocol == "paper",
        n_draws=settings.search_draws,
        autogluon=settings.autogluon,
        n_jobs=settings.nprocs,
    )
    trainings, failures = {}, []
    for modality, cohort in cohorts.items():
        try:
            trainings[modality] = train(cohort, options)
        except TooFewError as error:
            failures.append(error)
            exclusions.add(NOT_SCORED, str(error), modality=modality)
            continue
        for region, reason in trainings[modality].dropped_regions.items():
            exclusions.add(NOT_USED, reason, modality=modality, region=region)
    if not trainings:
        reasons = exclusions.table().dropna(subset="participant_id")["reason"].unique()
        hint = f" Left out: {listed(reasons, 4)}." if len(reasons) else ""
        raise InputError(f"{failures[0]}{hint}")
    return trainings


def _adapted(
    saved: SavedModel,
    cohorts: dict[str, Cohort],
    measures: Measures,
    settings: GroupSettings,
    exclusions: Exclusions,
) -> SavedModel:
    """The saved model, checked against these measures and re-centred if that was asked for."""
    if not set(cohorts) & set(saved.models):
        raise InputError(
            f"the model scores {listed(saved.models)}, and these data have {listed(cohorts)}. "
            "Use a model of the same modality."
        )
    models = dict(saved.models)
    for modality, cohort in cohorts.items():
        if modality not in models:
            exclusions.add(NOT_SCORED, "the saved model lacks this modality", modality=modality)
            continue
        saved.check_comparable(modality, measures.provenance.get(modality, {}))
        if settings.recentre:
            models[modality] = models[modality].recentred(cohort)
    return replace(saved, models=models)


def _reasons_unscored(modality: str, scored: Scored, model: SavedModel) -> pd.Series:
    fitted = model.models[modality]
    by_weight = (
        pd.Series(fitted.scorer.weights.value, fitted.regions).abs().sort_values(ascending=False)
    )
    coverage = scored.table.loc[scored.table["het"].isna(), "weight_coverage"]
    missing = scored.z.loc[coverage.index, by_weight.index].isna().to_numpy()
    reasons = [
        f"weight coverage {int(share * 100 + 1e-9) / 100:.2f} is under {MIN_COVERAGE}: "
        f"{listed(by_weight.index[row], 4)} not measured"
        for share, row in zip(coverage, missing, strict=True)
    ]
    return pd.Series(reasons, coverage.index, object)


def _with_combined_threshold(
    model: SavedModel, combined: pd.DataFrame, visits: pd.DataFrame
) -> SavedModel:
    rows = combined.join(visits["group"])
    rows = rows[rows["group"].isin(PATIENT_GROUPS) & (rows["scored_by"] == CROSS_VALIDATION)]
    baseline = rows.groupby(level=0).head(1)
    is_msa = baseline["group"].isin(MSA_GROUPS).to_numpy()
    threshold = fit_threshold(baseline["het"].to_numpy(), is_msa, MSA_DIRECTION[COMBINED])
    return replace(model, combined_threshold=threshold)
