"""Trains one modality: cross-validated scores for the patients, and a final model for the rest."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from het_bids.errors import ExitCode, InputError
from het_bids.score import normalise
from het_bids.score.autogluon import AUTOGLUON, autogluon_installed, fitted_autogluon
from het_bids.score.classifiers import at_prevalence
from het_bids.score.cohort import (
    CONTROL,
    MSA_C,
    MSA_DIRECTION,
    MSA_GROUPS,
    MSA_P,
    PATIENT_GROUPS,
    PD,
    Cohort,
    is_first,
)
from het_bids.score.learn import Explanation, Learner
from het_bids.score.metrics import classification_metrics, summarise_folds
from het_bids.score.model import CROSS_VALIDATION, FINAL_MODEL, HetModel, Scored, visit_hashes
from het_bids.score.novelty import fit_familiar
from het_bids.score.parallel import run_jobs
from het_bids.score.patients import N_FOLDS, Patients, classifier_inputs
from het_bids.score.published import run_published
from het_bids.score.scorer import EVEN_PREVALENCE, Scorer, Scores
from het_bids.score.search import ENSEMBLE, FAMILIES
from het_bids.score.threshold import fit_threshold

log = logging.getLogger(__name__)

# Each use of chance has its own stream, so that none depends on how much another drew.
_FOLDS, _FOLD_FIT, _FINAL_FIT, _FAMILIAR, _PUBLISHED = range(5)


@dataclass(frozen=True)
class TrainingOptions:
    """With `n_seeds=0` only the final model is fitted, and its patients are `in-sample`."""

    random_seed: int = 0
    n_seeds: int = 10
    families: tuple[str, ...] = FAMILIES
    prevalence: float = EVEN_PREVALENCE
    published: bool = False
    n_draws: int = 10
    autogluon: bool = False
    n_jobs: int = 1

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.random_seed, spawn_key=stream))


@dataclass(frozen=True)
class Training:
    """The result of `train`.

    Attributes
    ----------
    shap
        Training patients' baseline visits by regions and `age`, from the final model, with its
        `base_value` and `prediction`.
    comparison
        `protocol`, `family`, `split` and the metrics over folds.
    seed_scores
        The patients' out-of-fold `het` and `p_msa` for each `seed`, with their `fold`.
    dropped_regions
        Reasons by region.
    published_regional
        The published Eq. 2 for the training visits, under the paper's protocol.
    """

    model: HetModel
    scored: Scored
    shap: pd.DataFrame
    comparison: pd.DataFrame
    seed_scores: pd.DataFrame
    dropped_regions: dict[str, str]
    published_regional: pd.DataFrame | None = None


class TooFewError(InputError):
    """This modality has too few people or regions to be trained."""


@dataclass(frozen=True)
class _Fit:
    scorer: Scorer
    explanation: Explanation
    metrics: list[dict[str, object]]


def train(cohort: Cohort, options: TrainingOptions) -> Training:
    """Fit the score to a cohort, and score each visit by models that never saw its diagnosis."""
    if options.autogluon and not autogluon_installed():
        raise InputError(
            "AutoGluon is not installed. Install 'het_bids[autogluon]', or drop --autogluon.",
            ExitCode.USAGE,
        )
    _check_group_sizes(cohort)
    cohort, dropped = _with_usable_regions(cohort)
    controls, training = cohort.trainable(CONTROL), cohort.trainable(*PATIENT_GROUPS)
    if set(training.site[training.is_msa]).isdisjoint(training.site[~training.is_msa]):
        log.warning(
            "%s: no site has both MSA and PD, so the AUC may measure the sites, not the diseases.",
            cohort.modality,
        )
    if options.published:
        normaliser = normalise.fit_plain_normaliser(controls)
    else:
        controls = controls.baseline()
        normaliser = normalise.fit_normaliser(controls)
    inputs = classifier_inputs(normaliser.z_scores(cohort), cohort)
    person = pd.factorize(cohort.person)[0]
    is_training = cohort.features.index.isin(training.features.index)
    patients = Patients(inputs[is_training], training.group, person[is_training], training.site)
    learner = Learner(
        families=options.families,
        control_z=normalise.left_out_z_scores(controls, adjusted=not options.published),
        msa_direction=MSA_DIRECTION[cohort.modality],
        learns_subtypes=all(_count(cohort, subtype) >= N_FOLDS for subtype in (MSA_C, MSA_P)),
    )
    folds = {
        (seed, fold): held
        for seed in range(options.n_seeds)
        for fold, held in enumerate(patients.folds(options.rng(_FOLDS, seed)))
    }
    jobs = [(np.zeros(len(patients.person), bool), options.rng(_FINAL_FIT))]
    jobs += [(held, options.rng(_FOLD_FIT, *key)) for key, held in folds.items()]
    shared = learner, patients, options.autogluon
    final, *fits = run_jobs(_fit, [shared + job for job in jobs], options.n_jobs, cohort.modality)

    scores = final.scorer.scores(inputs)
    repeats, seed_tables = [scores] * options.n_seeds, []
    for ((seed, fold), held), fit in zip(folds.items(), fits, strict=True):
        # A patient's visits that nobody trains on are held out with the others.
        rows = np.isin(person, patients.person[held])
        fold_scores = fit.scorer.scores(inputs[rows])
        repeats[seed] = repeats[seed].replaced(rows, fold_scores)
        table = fold_scores.table(cohort.features.index[rows], options.prevalence)
        seed_tables.append(table[["het", "p_msa"]].assign(seed=seed, fold=fold))

    sites = sorted(normaliser.site_offsets or set(controls.site.tolist()))
    model = HetModel(
        modality=cohort.modality,
        regions=cohort.features.columns.tolist(),
        normaliser=normaliser,
        scorer=final.scorer,
        threshold=None,
        familiar=fit_familiar(training, patients, sites, options.rng(_FAMILIAR)),
        training_hashes=sorted(visit_hashes(training)),
    )
    shap = _shap_table(final.explanation, training.baseline())
    if not fits:
        scored = model.score(cohort, options.prevalence)
        return Training(model, scored, shap, pd.DataFrame(), pd.DataFrame(), dropped)

    is_patient = np.isin(person, patients.person)
    scores = scores.replaced(is_patient, Scores.mean(repeats).rows(is_patient))
    het = scores.table(cohort.features.index, options.prevalence)["het"].to_numpy()[is_training]
    first = is_first(patients.person)
    threshold = fit_threshold(het[first], patients.is_msa[first], learner.msa_direction)
    model = replace(model, threshold=threshold)
    scored_by = np.where(is_patient, CROSS_VALIDATION, FINAL_MODEL)
    metrics = pd.DataFrame([row for fit in fits for row in fit.metrics])
    result = Training(
        model=model,
        scored=model.tabulate(cohort, scores, scored_by, options.prevalence),
        shap=shap,
        comparison=summarise_folds(metrics).assign(protocol="default"),
        seed_scores=pd.concat(seed_tables),
        dropped_regions=dropped,
    )
    return _with_published(result, training, patients, options) if options.published else result


def _fit(
    learner: Learner,
    patients: Patients,
    autogluon: bool,
    held: np.ndarray,
    rng: np.random.Generator,
) -> _Fit:
    """Learn without the `held` visits, and judge every family on them."""
    scorer, explanation = learner.fit(patients.rows(~held), rng)
    if not held.any():
        return _Fit(scorer, explanation, [])
    filled = patients.filled(scorer.fill)
    classifiers = {**scorer.classifier.members, ENSEMBLE: scorer.classifier}
    predictions = {name: each.probability(filled.inputs) for name, each in classifiers.items()}
    if autogluon:
        with fitted_autogluon(filled.rows(~held), int(rng.integers(2**31))) as classifier:
            predictions[AUTOGLUON] = classifier.probability(filled.inputs)
    is_msa, weight, metrics = patients.is_msa, patients.weight, []
    for family, raw in predictions.items():
        p_msa = at_prevalence(raw, scorer.msa_share, EVEN_PREVALENCE)
        for split, part in (("train", ~held), ("test", held)):
            measured = classification_metrics(is_msa[part], p_msa[part], weight[part])
            metrics.append({"family": family, "split": split, **measured})
    return _Fit(scorer, explanation, metrics)


def _with_published(
    result: Training, training: Cohort, patients: Patients, options: TrainingOptions
) -> Training:
    published = run_published(
        patients, options.n_seeds, options.n_draws, options.rng(_PUBLISHED), options.n_jobs
    )
    winner = published.winner
    log.info(
        "%s: the published search chose %s %s", training.modality, winner.family, winner.parameters
    )
    regional = pd.DataFrame(published.regional, training.features.index, result.model.regions)
    table = result.scored.table.assign(het_published=regional.mean(axis=1))
    comparisons = [
        result.comparison,
        published.comparison.assign(protocol="paper"),
        summarise_folds(winner.folds).assign(protocol="paper-winner"),
    ]
    return replace(
        result,
        scored=replace(result.scored, table=table),
        comparison=pd.concat(comparisons, ignore_index=True),
        published_regional=regional.where(training.features.notna()),
    )


def _shap_table(explanation: Explanation, baseline: Cohort) -> pd.DataFrame:
    table = pd.DataFrame(explanation.shap, baseline.features.index, [*baseline.features, "age"])
    return table.assign(base_value=explanation.base_value, prediction=explanation.prediction)


def _count(cohort: Cohort, *groups: str) -> int:
    return len(set(cohort.trainable(*groups).person))


def _check_group_sizes(cohort: Cohort) -> None:
    n_controls, n_msa, n_pd = (
        _count(cohort, CONTROL),
        _count(cohort, *MSA_GROUPS),
        _count(cohort, PD),
    )
    if n_controls < normalise.MIN_CONTROLS or min(n_msa, n_pd) < N_FOLDS:
        cause = "too few people" if n_controls else "no controls"
        raise TooFewError(
            f"{cause} to train on {cohort.modality}: {n_controls} controls, {n_msa} MSA and {n_pd} "
            f"PD, where each group needs {N_FOLDS}. Add people, name your groups with "
            "--diagnosis-column and --group-labels, or score with --model."
        )


def _with_usable_regions(cohort: Cohort) -> tuple[Cohort, dict[str, str]]:
    dropped = normalise.unusable_regions(cohort.trainable(CONTROL).baseline())
    regions = [region for region in cohort.features if region not in dropped]
    if not regions:
        raise TooFewError(
            f"every {cohort.modality} region is constant or missing in controls. Check the values."
        )
    return cohort.with_regions(regions), dropped
