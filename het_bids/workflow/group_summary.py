"""What a run prints when it is done."""

import logging

from het_bids.score.cohort import COMBINED
from het_bids.score.model import IN_SAMPLE
from het_bids.score.wording import listed
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.group_tables import het_table, performance_table, weights_table

log = logging.getLogger(__name__)

MAX_LINES = 12


def log_summary(result: GroupResult) -> None:
    _log_exclusions(result)
    _log_flags(result)
    weights = weights_table(result)
    for row in performance_table(result).itertuples():
        scores = result.scores[row.modality]
        parts = [f"{scores['het'].count()} of {len(scores)} visits scored"]
        if n_seen := (scores["scored_by"] == IN_SAMPLE).sum():
            parts.append(f"{n_seen} in-sample")
        if row.n_msa and row.n_pd:
            parts.append(f"held-out AUC {row.auc_het:.2f} ({row.n_msa} MSA, {row.n_pd} PD)")
        if result.trainings and row.modality != COMBINED:
            heaviest = weights.loc[weights["modality"] == row.modality, "region"].head(3)
            parts.append(f"heaviest regions {listed(heaviest)}")
        log.info("%s: %s.", row.modality, "; ".join(parts))
    log.info("p_msa assumes that %g%% of patients have MSA.", 100 * result.model.prevalence)


def _log_exclusions(result: GroupResult) -> None:
    excluded = result.excluded
    subject = excluded["participant_id"].where(excluded["region"].isna(), excluded["region"])
    subject = subject.where(subject.notna(), excluded["modality"])
    cause = excluded["reason"].str.replace(
        r"^(weight coverage) \S+ (is .*?):.*", r"\1 \2", regex=True
    )
    kinds = list(subject.groupby([excluded["effect"], cause]))
    for (effect, reason), names in kinds[:MAX_LINES]:
        log.warning("%s, %s: %s", effect.capitalize(), reason, listed(names.unique(), 5))
    if kinds:
        log.warning("excluded.tsv lists all %d exclusions.", len(excluded))


def _log_flags(result: GroupResult) -> None:
    flags = het_table(result).set_index("participant_id")["flags"].dropna().astype(str)
    flags = flags.str.split("; ").explode()
    for flag in flags.unique()[:MAX_LINES]:
        log.warning("Flagged, %s: %s", flag, listed(flags.index[flags == flag].unique(), 5))
