"""What each column of the tables in `group/` means, for their sidecars."""

from het_bids.score.metrics import METRICS

_SHARED = {
    "participant_id": "The person",
    "session_id": "The visit",
    "diagnosis": "CON, PD, MSA, MSA-C or MSA-P; any other as it was typed",
    "modality": "volume, fa, md, fw (free water), or combined over those that the visit has",
    "region": "The region",
    "het": "HET score. Lower is more MSA-like for volume, fa and combined; higher for md and fw",
    "p_msa": "Probability of MSA rather than PD, where the share of MSA is AssumedPrevalence",
}
_METRIC_NAMES = ("F1, weighted over both classes,", "Balanced accuracy", "AUC", "Brier score")

_OWN: dict[str, dict[str, str]] = {
    "het": {
        "weight_coverage": "Measured share of the absolute weight; under 0.9 there is no score",
        "scored_by": (
            "cross-validation: by models that never saw this person. final-model: by the saved "
            "model, which did not learn from this visit's diagnosis. in-sample: the model was "
            "trained on this visit, so keep it out of statistics"
        ),
        "het_published": (
            "The paper's Eq. 1-3. It reads the diagnosis, and separates groups that do not differ"
        ),
        "p_msa_c": "Leaning to MSA-C (1) rather than MSA-P (0), supposing that this is MSA",
        "call": "het against the threshold of performance.tsv: MSA-like, PD-like or indeterminate",
        "flags": "Reasons to doubt this score",
        "combined_from": "The modalities in a combined score",
    },
    "regional_het": {
        "het": "Weight times z (Eq. 2); for a training patient, with out-of-fold weights",
        "z": "Deviation from controls, adjusted for age and site but in the paper's protocol",
        "value": "The measure: a fraction of head size, FA, MD in 1e-6 mm2/s, or as in your table",
        "het_published": "The paper's Eq. 2, with the weights of this person's own diagnosis",
    },
    "weights": {
        "weight": (
            "Mean SHAP value over MSA patients (Eq. 1), floored at 0, signed, and scaled so that "
            "HET has SD 1 in controls. Positive where MSA moves the region as it moves HET"
        ),
        "ci_low": "2.5th percentile of 200 bootstrap resamples of people, conditional on the model",
        "ci_high": "97.5th percentile of the same resamples",
    },
    "shap": {
        "region": "The region, or age",
        "shap": "SHAP value of P(MSA) under the final model, in probability units, at baseline",
        "base_value": "Mean prediction over the background visits",
        "prediction": "base_value plus this visit's SHAP values. In-sample, so not p_msa",
    },
    "seed_scores": {
        "seed": "The repeat of cross-validation, from 0",
        "fold": "The fold that held this person out, from 0",
    },
    "model_comparison": {
        "protocol": (
            "default: chosen on inner folds, with each person weighing the same. paper: each "
            "seed's best draw, chosen on the folds that judge it. paper-winner: the best of those"
        ),
        "family": "The kind of classifier",
        "split": "The visits that it was fitted to (train), or the held-out ones (test)",
        **{
            key: f"{name} as a mean over folds"
            for key, name in zip(METRICS, _METRIC_NAMES, strict=True)
        },
        **{f"{key}_sd": f"SD of {key} over folds" for key in METRICS},
        "n_folds": "Folds in which this family learnt anything",
    },
    "performance": {
        "n_msa": "MSA patients with a score from models that never saw them",
        "n_pd": "PD patients with such a score",
        "auc_het": "AUC of het for MSA against PD, at each patient's first scored visit",
        "auc_p_msa": "The same for p_msa",
        "brier": "Mean squared error of p_msa at those visits, weighted to the prevalence",
        "prevalence": "The share of MSA that p_msa assumes",
        "threshold": "The cut-off on het, from the training cohort's out-of-fold baseline scores",
        "zone_low": "Lower end of the indeterminate zone of het",
        "zone_high": "Upper end of that zone",
        "sensitivity": "Of the threshold in the training cohort, cross-validated",
        "specificity": "Of the threshold in the training cohort, cross-validated",
        "indeterminate_share": "Share of the training patients in the zone",
    },
    "visits": {
        "group": "What the person counts as in training and statistics",
        "age": "Age at the visit",
        "sex": "M, F or O",
        "site": "The site",
        "scanner": "The scanner, where a table names it",
        "acq_time": "When the visit was scanned",
        "visit_order": "1 at the person's first visit",
        "ordered_by": "What ordered this person's visits: acq_time, age or name",
    },
    "excluded": {
        "effect": "not scored, not trained on, or (of a region) not used",
        "reason": "Why",
    },
}
_UNITS = {
    **dict.fromkeys(["het", "z", "threshold", "zone_low", "zone_high"], "control SD"),
    **dict.fromkeys(["p_msa", "p_msa_c", "shap", "base_value", "prediction"], "probability"),
    "age": "year",
}


def column_descriptions(table_name: str) -> dict[str, dict[str, str]]:
    return {
        name: {"Description": text} | ({"Units": _UNITS[name]} if name in _UNITS else {})
        for name, text in (_SHARED | _OWN[table_name]).items()
    }
