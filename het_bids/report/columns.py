"""What each column of the statistics' tables means, for their sidecars."""

from het_bids.report.visit_summary import OVERVIEW

_SHARED = {
    "participant_id": "The person",
    "session_id": "The visit",
    "group": "CON, PD, MSA-C, MSA-P, or MSA, which in a summary includes both subtypes",
    "modality": "volume, fa, md or fw (free water)",
    "region": "The region",
    "marker": "The score or measure; Markers gives its label, units and sign in MSA",
    "contrast": "The two groups that are compared",
    "timepoint": "baseline: the person's first usable visit. 12-month: the nearest in the window",
    "ci_low": "Lower end of the 95% interval",
    "ci_high": "Upper end of the 95% interval",
    "n": "People",
    "n_msa": "People with MSA, or with the subtype",
    "n_pd": "People with PD",
    "test": "t-test (Welch) if both groups pass Shapiro-Wilk, else Mann-Whitney; Fisher for counts",
    "p": "Two-sided p-value, not corrected",
    "q": "Benjamini-Hochberg q-value, over the regions of this modality, contrast and timepoint",
    "d": "Cohen's d: the mean in MSA less that in PD, over the pooled SD",
    "auc": "Area under the ROC curve, with the marker turned by its sign in MSA",
    "variance_factor": "What the variance was multiplied by, since these people trained the score",
    "years": "Time since baseline",
    "change": "Since the person's first visit with this marker, over the regions that both have",
    "scanner_changed": "Whether the scanner or the site differs from that first visit's",
    "n_scanner_changed": "How many of the people changed scanner or site",
    "variable": "What is described, at baseline",
    "sd": "Standard deviation between people",
}
_OWN: dict[str, dict[str, str]] = {
    "demographics": {"count": "People, or women", "mean": "Mean", "n": "People with a value"},
    "regional_tests": {
        "d_adjusted": "d of the z-scores in regional_het.tsv, which allow for age and site",
        "q_adjusted": "q of those z-scores",
    },
    "regional_het_means": {"mean_het": "Mean regional HET. No test of it would be valid"},
    "regional_het_published": {
        "q": "As published, and not valid: the weights were chosen by each person's diagnosis"
    },
    "roc": {"false_positive_rate": "1 - specificity, at a corner", "sensitivity": "At that corner"},
    "auc_comparisons": {
        "against": "The simple marker",
        "auc": "AUC of HET, in the people who have both markers",
        "auc_against": "AUC of the simple marker in the same people",
        "difference": "auc less auc_against",
        "verdict": "Whether the 95% interval of the difference lies above, around or below 0",
    },
    "auc_sites": {
        "design": "within-site: the usual scores. leave-one-site-out: trained without the site",
        "site": "The site, or 'all sites' for every pair of patients who share one",
    },
    "calibration": {
        "predicted": "Mean p_msa in this bin, moved to the share of MSA among these patients",
        "observed": "Share of the bin with MSA",
    },
    "markers": {"visit_order": "1 at the person's first visit", "value": "In the marker's units"},
    "change": {"change_per_year": "change over years"},
    "annual_change": {
        "n": "People with at least two visits at known times",
        "n_visits": "Visits in the model",
        "annual_change": "Mean slope per year in the marker's units, from a mixed model",
    },
    "correlations": {
        "scope": "within MSA; or pooled with PD, where the group difference alone can correlate",
        "rho": "Spearman's correlation of yearly change with that of the UMSARS total",
    },
    "trial_size": {
        "mean_change": "Mean change per year, from baseline to the 12-month visit",
        "sd_change": "Its SD between patients",
        "n_per_arm": (
            "Patients per arm to detect 30% slowing over one year, with 80% power, two-sided 5% "
            "and no dropout. n/a if the marker does not worsen"
        ),
        "ci_low": "Lower end of the 95% bootstrap interval",
        "ci_high": "Upper end of that interval; n/a where it has none",
    },
    "quality": {
        "status": "passed, flagged, failed or no results",
        "problems": "The failures and quality flags",
        **{column: description for column, _, description in OVERVIEW.values()},
    },
}
_UNITS = {"years": "year", "dwi_motion_mm": "mm", "mean_het": "control SD"}


def column_descriptions(table_name: str) -> dict[str, dict[str, str]]:
    return {
        name: {"Description": text} | ({"Units": _UNITS[name]} if name in _UNITS else {})
        for name, text in (_SHARED | _OWN.get(table_name, {})).items()
    }
