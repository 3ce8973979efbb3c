"""The paper's Table 1: the groups at baseline, and tests between them."""

import pandas as pd
from scipy.stats import fisher_exact

from het_bids.stats.study import (
    BASELINE,
    CONTROL,
    MIN_PEOPLE,
    MSA,
    PD,
    SUBTYPES,
    Study,
    table_of,
)
from het_bids.stats.two_groups import compare_columns

PEOPLE, VISITS, WOMEN = "People", "Visits per person", "Women"
PAIRS = (
    *((group, CONTROL) for group in (PD, MSA, *SUBTYPES)),
    *((group, PD) for group in (MSA, *SUBTYPES)),
)


def describe_groups(study: Study) -> pd.DataFrame:
    """Per variable and group: `n`, and then `mean` and `sd`, or a `count`."""
    n_visits, rows = study.visits.groupby(level=0).size(), []
    for group, people in _baselines(study).items():
        rows.append({"variable": PEOPLE, "group": group, "n": len(people), "count": len(people)})
        seen = n_visits[people.index.get_level_values(0)].to_numpy()
        for name, values in people.assign(**{VISITS: seen}).items():
            summary = {"mean": values.mean(), "sd": values.std()}
            if name == WOMEN:
                summary = {"count": values.sum(min_count=1)}
            rows.append({"variable": name, "group": group, "n": values.count(), **summary})
    table = table_of(rows, "nobody is labelled as a control, PD or MSA")
    return table.reindex(columns=["variable", "group", "n", "count", "mean", "sd"])


def compare_groups(study: Study) -> pd.DataFrame:
    """Uncorrected tests, as in the paper. Sex takes Fisher's exact test."""
    groups, rows = _baselines(study), []
    for first, second in PAIRS:
        if first not in groups or second not in groups:
            continue
        pair, contrast = (groups[first], groups[second]), f"{first}_vs_{second}"
        tests = compare_columns(*(one.drop(columns=WOMEN, errors="ignore") for one in pair))
        rows += [
            {"variable": one.Index, "contrast": contrast, "test": one.test, "p": one.p}
            for one in tests.dropna(subset="p").itertuples()
        ]
        if all(WOMEN in one and one[WOMEN].count() >= MIN_PEOPLE for one in pair):
            counts = [[(one[WOMEN] == sex).sum() for sex in (0, 1)] for one in pair]
            p = fisher_exact(counts).pvalue
            rows.append({"variable": WOMEN, "contrast": contrast, "test": "Fisher", "p": p})
    return table_of(rows, f"no two groups have {MIN_PEOPLE} people with an age, sex or score")


def _baselines(study: Study) -> dict[str, pd.DataFrame]:
    visits = study.visits
    is_woman = (visits["sex"] == "F").astype(float).where(visits["sex"].notna())
    variables = pd.DataFrame({WOMEN: is_woman, "Age, years": visits["age"]}).join(study.clinical)
    variables = variables.dropna(axis=1, how="all")
    return {group: variables.loc[study.at(BASELINE, group)] for group in study.groups()}
