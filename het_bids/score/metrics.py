"""Weighted measures of a classifier. scikit-learn's would cost more than the fits they judge."""

import numpy as np
import pandas as pd

METRICS = ("f1", "balanced_accuracy", "auc", "brier")


def auc(is_msa: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The chance that an MSA visit outscores a PD visit; a tie counts half."""
    weight = np.ones(len(score)) if weight is None else weight
    _, rank = np.unique(score, return_inverse=True)
    of_msa, of_pd = np.bincount(rank, weight * is_msa), np.bincount(rank, weight * ~is_msa)
    return float((of_msa * (of_pd.cumsum() - of_pd / 2)).sum() / (of_msa.sum() * of_pd.sum()))


def brier(is_msa: np.ndarray, p_msa: np.ndarray, prevalence: float) -> float:
    """The mean squared error of `p_msa`, in a population with this share of MSA."""
    errors = (p_msa - is_msa) ** 2
    return float(prevalence * errors[is_msa].mean() + (1 - prevalence) * errors[~is_msa].mean())


def classification_metrics(
    is_msa: np.ndarray, p_msa: np.ndarray, weight: np.ndarray
) -> dict[str, float]:
    """`METRICS`. F1 is the mean over both classes by their size, as in the paper's scripts."""
    truth, called = is_msa.astype(int), (p_msa > 0.5).astype(int)
    sizes, calls = np.bincount(truth, weight, 2), np.bincount(called, weight, 2)
    hits = np.bincount(truth, weight * (truth == called), 2)
    return {
        "f1": float(np.average(2 * hits / (sizes + calls), weights=sizes)),
        "balanced_accuracy": float((hits / sizes).mean()),
        "auc": auc(is_msa, p_msa, weight),
        "brier": float(np.average((p_msa - truth) ** 2, weights=weight)),
    }


def summarise_folds(folds: pd.DataFrame) -> pd.DataFrame:
    """Rows of `family`, `split` and `METRICS` become their mean and SD: the paper's Table 2."""
    grouped = folds.groupby(["family", "split"], sort=False)[list(METRICS)]
    summary = grouped.mean().join(grouped.std().add_suffix("_sd"))
    ordered = [name + suffix for name in METRICS for suffix in ("", "_sd")]
    return summary[ordered].assign(n_folds=grouped.size()).reset_index()
