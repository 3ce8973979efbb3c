"""One score over the modalities that a visit has."""

from collections.abc import Mapping

import pandas as pd
from scipy.special import expit

from het_bids.score.classifiers import log_odds
from het_bids.score.cohort import COMBINED, MSA_DIRECTION
from het_bids.score.model import CROSS_VALIDATION, FINAL_MODEL, IN_SAMPLE

# The combined score is as exposed to training as its most exposed part.
EXPOSURE = pd.CategoricalDtype([FINAL_MODEL, CROSS_VALIDATION, IN_SAMPLE], ordered=True)


def combine(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The mean of HET, turned so that lower is MSA-like, and the mean of the log-odds.

    Nothing is fitted: a few dozen patients cannot rank modalities, and what is out of fold in
    the parts stays so. Modalities share most of their evidence, so it is averaged, not added.
    """
    parts = pd.concat(
        table.assign(het=table["het"] * MSA_DIRECTION[name] * MSA_DIRECTION[COMBINED], part=name)
        for name, table in tables.items()
    )
    parts = parts.assign(
        p_msa=log_odds(parts["p_msa"]),
        p_msa_c=log_odds(parts["p_msa_c"]),
        scored_by=parts["scored_by"].astype(EXPOSURE),
    )
    visits = parts.dropna(subset="het").groupby(level=[0, 1], sort=False)
    combined = visits[["het", "p_msa", "p_msa_c", "weight_coverage"]].mean()
    return combined.assign(
        p_msa=expit(combined["p_msa"]),
        p_msa_c=expit(combined["p_msa_c"]),
        scored_by=visits["scored_by"].max().astype(str),
        flags=visits["flags"].agg(_merged_flags).astype(str),
        combined_from=visits["part"].agg("+".join),
    )


def _merged_flags(flags: pd.Series) -> str:
    return "; ".join(dict.fromkeys(flag for text in flags for flag in text.split("; ") if flag))
