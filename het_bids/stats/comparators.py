"""The simple markers that HET has to beat."""

import numpy as np
import pandas as pd

from het_bids.stats.region_names import region_values, summed_volume
from het_bids.stats.study import (
    BASELINE,
    CONTROL,
    MODALITY_LABELS,
    MSA,
    PD,
    Kind,
    LeftOutError,
    Marker,
    Regions,
    is_in,
)

AGE, ATROPHY_INDEX = "age", "msa_atrophy_index"
CEREBELLAR_WHITE = "Cerebellum-White-Matter"
INDEX_STRUCTURES = {
    "Lentiform": ("Putamen", "Pallidum"),
    "Brain-Stem": ("Midbrain", "Pons", "Medulla"),
    "Cerebellum": ("Cerebellum-Cortex", CEREBELLAR_WHITE),
}
MIN_RESIDUAL_FREEDOM = 2


def region_marker(name: str, label: str, region: str, modality: str, regions: Regions) -> Marker:
    values = region_values(regions.values, region, modality == "volume")
    if values is None:
        raise LeftOutError(f"no single {MODALITY_LABELS[modality]} feature is named like {region}")
    name, label = f"{name}_{modality}", f"{label} {MODALITY_LABELS[modality]}"
    return Marker(
        name, label, "as measured", Kind.SIMPLE, regions.direction, values.dropna(), (modality,)
    )


def age_marker(visits: pd.DataFrame) -> Marker:
    """Turned the way that suits it in this cohort, which makes it a harder rival."""
    if visits["age"].isna().all():
        raise LeftOutError("the tables give no ages")
    baseline = visits[visits["timepoint"] == BASELINE]
    ranks = baseline["age"].rank()
    of_msa, of_pd = (ranks[is_in(baseline["group"], name)].mean() for name in (MSA, PD))
    direction = 1 if of_msa > of_pd else -1
    return Marker(AGE, "Age alone", "year", Kind.SIMPLE, direction, visits["age"].dropna())


def atrophy_index(volumes: pd.DataFrame, visits: pd.DataFrame) -> Marker:
    """The mean z-score of lentiform nucleus, brainstem and cerebellum.

    Each is the distance from the controls' regression on age and sex at baseline, over the
    controls' SD. A covariate is dropped if the controls are too few to fit it.
    """
    sums = {name: summed_volume(volumes, name, parts) for name, parts in INDEX_STRUCTURES.items()}
    if absent := [name for name, values in sums.items() if values is None]:
        parts = " and ".join(INDEX_STRUCTURES[absent[0]])
        raise LeftOutError(f"no volume is named like {absent[0]}, or like {parts}")
    structures = pd.DataFrame(sums).dropna()
    rows = visits.loc[structures.index]
    is_control = (
        (rows["group"] == CONTROL) & ~rows.index.get_level_values(0).duplicated()
    ).to_numpy()
    controls = structures[is_control]
    if len(controls) <= MIN_RESIDUAL_FREEDOM or not controls.std().gt(0).all():
        raise LeftOutError(f"it needs {MIN_RESIDUAL_FREEDOM + 1} controls with these volumes")
    covariates = pd.DataFrame({"age": rows["age"], "sex": rows["sex"].map({"F": 0.0, "M": 1.0})})
    covariates = covariates.loc[:, covariates[is_control].nunique() > 1]
    covariates = covariates.iloc[:, : len(controls) - 1 - MIN_RESIDUAL_FREEDOM]
    # An unknown age or sex counts as the controls' mean, and so brings no adjustment.
    centred = (covariates - covariates[is_control].mean()).fillna(0)
    design = np.column_stack([np.ones(len(rows)), centred])
    coefficients = np.linalg.lstsq(design[is_control], controls, rcond=None)[0]
    index = ((structures - design @ coefficients) / controls.std()).mean(axis=1)
    return Marker(
        ATROPHY_INDEX,
        "MSA atrophy index",
        "control SD",
        Kind.SIMPLE,
        -1,
        index,
        ("volume",),
        adjusted_for=tuple(covariates),
    )
