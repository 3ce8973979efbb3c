"""Whether a probability of MSA means what it says."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import binomtest

from het_bids.stats.study import MIN_PEOPLE, Study, table_of

PEOPLE_PER_BIN, MAX_BINS = 8, 10


def calibration_table(study: Study) -> pd.DataFrame:
    """MSA and PD at baseline, in bins of equal size, with Wilson's interval on the share of MSA.

    `p_msa` is first moved from the prevalence that it assumes to the one in these patients.
    """
    rows, everybody = [], study.contrasts()[0].is_msa
    for marker, column in study.p_msa.items():
        p_msa = column.reindex(everybody.index).dropna()
        is_msa = everybody[p_msa.index]
        if min(is_msa.sum(), (~is_msa).sum()) < MIN_PEOPLE:
            continue
        predicted = expit(logit(p_msa) + logit(is_msa.mean()) - logit(study.prevalence))
        n_bins = np.clip(len(p_msa) // PEOPLE_PER_BIN, 2, MAX_BINS)
        # Equal probabilities share a bin, or the order of the rows would sort them.
        bins = (predicted.rank(method="min") - 1) * n_bins // len(p_msa)
        for _, members in is_msa.groupby(bins):
            share = binomtest(int(members.sum()), len(members))
            low, high = share.proportion_ci(method="wilson")
            rows.append(
                {"marker": marker, "n": len(members), "predicted": predicted[members.index].mean()}
                | {"observed": share.statistic, "ci_low": low, "ci_high": high}
            )
    return table_of(rows, f"fewer than {MIN_PEOPLE} MSA or PD patients have a probability")
