"""Summaries of segmentations against reference labels, as in the Patchwork putamen paper.

`measures` has a row per method, scan and structure, with `dice`, `hd95_mm`, `volume_ml`,
`reference_ml` and, if known, `group`.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from het_bids.stats.delong import Z_95, auc_interval, delong_test

REFERENCE = "reference"
MIN_PER_GROUP = 2


def summarise(measures: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Dice, distance and Bland-Altman's bias and limits of agreement."""
    differences = measures.assign(difference=measures["volume_ml"] - measures["reference_ml"])
    summary = differences.groupby(by, sort=False).agg(
        n=("dice", "size"),
        dice_mean=("dice", "mean"),
        dice_sd=("dice", "std"),
        dice_min=("dice", "min"),
        hd95_mean_mm=("hd95_mm", "mean"),
        bias_ml=("difference", "mean"),
        spread=("difference", "std"),
    )
    margin = Z_95 * summary.pop("spread")
    limits = {
        "limit_low_ml": summary["bias_ml"] - margin,
        "limit_high_ml": summary["bias_ml"] + margin,
    }
    return summary.assign(**limits).reset_index()


def putamen_volumes(measures: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Who has MSA, and volumes by method: each person's first scan, of MSA, PD and controls."""
    rows = measures[measures["structure"].eq("Putamen") & measures["group"].notna()]
    scans = rows.drop_duplicates("participant_id").set_index("scan")
    volumes = rows.pivot(index="scan", columns="method", values="volume_ml").loc[scans.index]
    volumes[REFERENCE] = scans["reference_ml"]
    return scans["group"].str.startswith("MSA").to_numpy(bool), volumes


def discrimination(has_msa: np.ndarray, volumes: pd.DataFrame) -> pd.DataFrame:
    """Per method, the AUC of a small putamen for MSA, and the cut-off by Youden's index."""
    rows = []
    for method, column in volumes.items():
        values = column.to_numpy()
        distinct = np.unique(values)
        cuts = np.append((distinct[:-1] + distinct[1:]) / 2, np.inf)
        sensitivity = (values[has_msa, None] < cuts).mean(axis=0)
        specificity = (values[~has_msa, None] >= cuts).mean(axis=0)
        best = np.argmax(sensitivity + specificity)
        at_best = cuts[best], sensitivity[best], specificity[best]
        rows.append((method, *auc_interval(has_msa, -values), *at_best))
    names = ["method", "auc", "ci_low", "ci_high", "cut_off_ml", "sensitivity", "specificity"]
    return pd.DataFrame(rows, columns=names)


def comparisons(has_msa: np.ndarray, volumes: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (a, b, delong_test(has_msa, -volumes[a], -volumes[b])) for a, b in combinations(volumes, 2)
    ]
    return pd.DataFrame(rows, columns=["method", "other_method", "p_value"])
