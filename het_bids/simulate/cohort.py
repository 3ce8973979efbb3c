"""Tables of regional features with known truth, in the layout that `het table` reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from het_bids.regions.table import REGIONS
from het_bids.score.cohort import CONTROL, MSA_C, MSA_DIRECTION, MSA_P, PD, Cohort

REGION_NAMES = [region.name for region in REGIONS["aparcaseg"]]

# Mean damage at baseline, in control SDs. Cerebellar white matter is near the paper's effect sizes.
DAMAGE_SD = {
    CONTROL: {},
    PD: {"Putamen": 0.2},
    MSA_C: {
        "Cerebellum-White-Matter": 3.4, "Pons": 3.0, "Brain-Stem": 2.6, "Cerebellum-Cortex": 1.8,
        "Medulla": 1.2, "Midbrain": 1.0, "Putamen": 0.9, "Striatum": 0.7, "Pallidum": 0.5,
    },
    MSA_P: {
        "Putamen": 2.0, "Striatum": 1.6, "Pallidum": 1.0, "Pons": 1.2, "Brain-Stem": 1.1,
        "Cerebellum-White-Matter": 1.1, "Cerebellum-Cortex": 0.7, "Midbrain": 0.5,
    },
}  # fmt: skip
PLANTED_REGIONS = sorted({*DAMAGE_SD[MSA_C], *DAMAGE_SD[MSA_P]})

TYPICAL_VALUE = {"volume": 0.005, "fa": 0.45, "md": 750.0, "fw": 0.15}
COEFFICIENT_OF_VARIATION = 0.07
RESCAN_SD = 0.25
SHARED_VARIANCE = 0.25
AGEING_SD_PER_YEAR = 0.04
PROGRESSION_PER_YEAR = 0.2


@dataclass(frozen=True)
class CohortDesign:
    """The defaults are the paper's cohort.

    Attributes
    ----------
    effect
        Multiplies `DAMAGE_SD`. At 0, MSA and PD come from one distribution.
    patient_shift_sd
        Damage in every region of every patient, whatever the disease.
    age_gap_years
        How much older PD is than MSA.
    site_sd
        SD of each site's offset in each region. At 0 there is no site column.
    site_imbalance
        The share of MSA at site A, less that of PD. Half of the controls are there.
    """

    n_controls: int = 17
    n_msa_c: int = 15
    n_msa_p: int = 12
    n_pd: int = 15
    n_visits: int = 3
    modality: str = "volume"
    effect: float = 1.0
    patient_shift_sd: float = 0.0
    age_gap_years: float = 0.0
    site_sd: float = 0.0
    site_imbalance: float = 0.0


def simulate_cohort(design: CohortDesign, seed: int, population: int = 0) -> pd.DataFrame:
    """`ID, visit, dx, age, sex`, perhaps `site`, then 49 regions, at yearly visits.

    `seed` draws the people. Cohorts of one `population` share regional means, ageing and sites.
    """
    n_regions = len(REGION_NAMES)
    world = np.random.default_rng([0, population])
    means = TYPICAL_VALUE[design.modality] * world.uniform(0.7, 1.3, n_regions)
    ageing = AGEING_SD_PER_YEAR * world.uniform(0.25, 1.75, n_regions)
    site_offsets = design.site_sd * world.normal(size=(2, n_regions))

    rng = np.random.default_rng([1, seed])
    sizes = {
        CONTROL: design.n_controls,
        MSA_C: design.n_msa_c,
        MSA_P: design.n_msa_p,
        PD: design.n_pd,
    }
    group = np.repeat(list(sizes), list(sizes.values()))
    n_people = len(group)
    lean = np.select([group == CONTROL, group == PD], [0.0, -0.5], 0.5)
    age = rng.normal(61 - lean * design.age_gap_years, 7)
    place_in_group = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes.values()])
    site = (place_in_group > 0.5 + lean * design.site_imbalance).astype(int)
    shared, own = rng.normal(size=(n_people, 1)), rng.normal(size=(n_people, n_regions))
    anatomy = SHARED_VARIANCE**0.5 * shared + (1 - SHARED_VARIANCE - RESCAN_SD**2) ** 0.5 * own
    pattern = pd.DataFrame(DAMAGE_SD, REGION_NAMES, dtype=float).fillna(0)[group].to_numpy().T
    disease = design.effect * pattern * rng.gamma(8, 1 / 8, (n_people, 1))
    stable = anatomy + site_offsets[site] + design.patient_shift_sd * (group != CONTROL)[:, None]

    people = pd.DataFrame(
        {"ID": [f"P{number:04}" for number in range(1, n_people + 1)], "dx": group}
    )
    people["sex"] = rng.choice(["F", "M"], n_people)
    if design.site_sd:
        people["site"] = np.array(["A", "B"])[site]
    visits = []
    for year in range(design.n_visits):
        damage = stable + disease * (1 + PROGRESSION_PER_YEAR * year)
        damage += np.outer(age + year - 61, ageing) + rng.normal(0, RESCAN_SD, damage.shape)
        values = means * np.exp(MSA_DIRECTION[design.modality] * COEFFICIENT_OF_VARIATION * damage)
        visit = people.join(pd.DataFrame(values, columns=REGION_NAMES))
        visit.insert(1, "visit", year + 1)
        visit.insert(3, "age", (age + year).round(1))
        visits.append(visit)
    return pd.concat(visits).sort_values(["ID", "visit"], ignore_index=True)


def as_cohort(table: pd.DataFrame, modality: str = "volume") -> Cohort:
    """A simulated table, as the score takes it."""
    rows = table.set_index(["ID", "visit"])
    visits = rows[["age"]].assign(group=rows["dx"], site=rows.get("site"), scanner=None)
    return Cohort(modality, rows[REGION_NAMES], visits.assign(trainable=True))
