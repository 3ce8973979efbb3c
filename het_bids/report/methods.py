"""A methods section, from the steps and analyses that ran."""

from collections import Counter
from importlib.metadata import version

from het_bids.report.html import joined
from het_bids.report.run import Run
from het_bids.report.words import modality_label
from het_bids.score.patients import N_FOLDS
from het_bids.score.weights import N_BOOTSTRAPS
from het_bids.stats import trial
from het_bids.stats.comparators import ATROPHY_INDEX
from het_bids.stats.findings import Findings
from het_bids.stats.separation import SITE_LEFT_OUT
from het_bids.stats.study import Study

_SCANS = {"anat": "T1-weighted images", "dwi": "Diffusion images"}
_HEAD_SIZES = {
    "intracranial": "Volumes were divided by intracranial volume.",
    "intracranial volume": "Volumes were divided by intracranial volume.",
    "affine": "Volumes were divided by a head size from affine registration.",
}
_ANALYSES = {
    "demographics_tests": (
        "Groups were compared at baseline with Welch's t-test where both passed the Shapiro-Wilk "
        "test and with the Mann-Whitney U test otherwise; proportions took Fisher's exact test."
    ),
    "regional_tests": (
        "Regional values were compared by the t-test or U test, as Shapiro-Wilk chose, with "
        "Benjamini-Hochberg correction over the regions of each map, and sized by Cohen's d."
    ),
    "auc": (
        "AUCs have 95% score intervals on the larger of DeLong's and Hanley and McNeil's variance."
    ),
    "annual_change": (
        "Annual change came from a linear mixed model per group, with a random intercept and "
        "slope per person (REML), over the regions measured at both visits."
    ),
    "correlations": (
        "Annualised 12-month change was related to that of the UMSARS total by Spearman's "
        "correlation, primarily within MSA."
    ),
    "trial_size": (
        f"Sample sizes are for detecting {trial.SLOWING:.0%} slowing of 12-month change with "
        f"{trial.POWER:.0%} power at a two-sided 5% level "
        f"({trial.N_BOOTSTRAPS} bootstrap resamples)."
    ),
}


def methods_paragraphs(study: Study, found: Findings, run: Run) -> list[str]:
    paragraphs = (_measures(study, run), _score(study, run), _statistics(study, found, run))
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if sentences]


def _measures(study: Study, run: Run) -> list[str]:
    sentences = [f"Data were analysed with het_bids {version('het_bids')}."]
    for stage, scans in _SCANS.items():
        origins = [run.provenance.get(name, {}) for name in _modalities(study, stage)]
        sources = {origin.get("source") for origin in origins}
        visits = [
            dict.fromkeys(step for one in used for step in one.steps)
            for summary in run.summaries
            if (used := [one for one in summary.of_stage(stage) if one.source in sources])
        ]
        steps = [
            step + ("" if count == len(visits) else f" (in {count} of {len(visits)} visits)")
            for step, count in Counter(step for steps in visits for step in steps).items()
        ]
        sentences.append(f"{scans} were processed as follows: {'; '.join(steps)}." if steps else "")
    counts = [
        f"{regions.z.shape[1]} for {modality_label(name)} ({_origin(run, name)})"
        for name, regions in study.regions.items()
    ]
    sentences.append(f"The regional measures numbered {joined(counts)}.")
    return [*sentences, _HEAD_SIZES.get(run.provenance.get("volume", {}).get("head_size", ""), "")]


def _modalities(study: Study, stage: str) -> list[str]:
    return [name for name in study.regions if (name == "volume") == (stage == "anat")]


def _origin(run: Run, modality: str) -> str:
    origin = run.provenance.get(modality, {})
    return ", ".join(f"{key}: {origin[key]}" for key in ("source", "parcellation") if key in origin)


def _score(study: Study, run: Run) -> list[str]:
    settings, comparison = run.settings, run.model.comparison
    if comparison is None:
        recentred = ", after centring it on this study's controls" if settings["recentre"] else ""
        return [
            f"HET scores came from a saved model{recentred}; nothing was trained on these data.",
            "People whom that model had seen were kept out of the statistics.",
        ]
    is_published = settings["protocol"] == "paper"
    covariates = {"age": study.visits["age"].nunique(), "site": study.visits["site"].nunique()}
    known = [name for name, n_values in covariates.items() if n_values > 1]
    adjusted = f", adjusted for {joined(known)}" if known and not is_published else ""
    families = comparison.loc[comparison["protocol"] == "default", "family"].unique().tolist()
    return [
        f"Measures were z-scored against the controls{adjusted}.",
        f"Classifiers of MSA against PD ({joined(families)}) were trained per modality in "
        f"{N_FOLDS}-fold cross-validation, stratified and grouped by person, with "
        f"{settings['cv_seeds']} repeat(s) from random seed {settings['random_seed']}.",
        "A region's weight was the ensemble's mean SHAP value over MSA patients at baseline, "
        f"floored at zero, signed, and averaged over {N_BOOTSTRAPS} bootstrap resamples.",
        "HET was the mean over regions of weight times z-score, scaled to an SD of 1 in controls.",
        "One set of weights served both diagnoses, and each patient was scored only by models "
        "that had not seen that patient.",
        "The published search and score were run as well." if is_published else "",
    ]


def _statistics(study: Study, found: Findings, run: Run) -> list[str]:
    sentences = []
    for name in (name for name in _ANALYSES if name in found.tables):
        sentences.append(_ANALYSES[name])
        if name == "auc":
            sentences += _auc_details(study, found)
    if "change" in found.tables:
        window = run.settings["follow_up_window_months"]
        sentences.append(f"The 12-month visit was the nearest within {window:g} months of it.")
    return sentences


def _auc_details(study: Study, found: Findings) -> list[str]:
    sentences = []
    if (factor := max(marker.variance_factor for marker in study.markers)) > 1:
        sentences.append(
            f"For HET that variance was multiplied by up to {factor:.2f}, for the variation "
            "between training sets, in comparisons, effect sizes and rates too."
        )
    for index in (marker for marker in study.markers if marker.name == ATROPHY_INDEX):
        adjusted = (
            f", adjusted for {joined(list(index.adjusted_for))}" if index.adjusted_for else ""
        )
        sentences.append(
            "The MSA atrophy index was the mean z-score of the lentiform nucleus, brainstem and "
            f"cerebellum against this study's controls{adjusted}."
        )
    if (sites := found.tables.get("auc_sites")) is not None:
        refitted = (sites["design"] == SITE_LEFT_OUT).any()
        also = ", and again with models trained without that site" if refitted else ""
        sentences.append(f"AUCs were also taken over pairs of patients from one site{also}.")
    return sentences
