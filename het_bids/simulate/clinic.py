"""Clinical scores and visit dates for a simulated cohort."""

import numpy as np
import pandas as pd

from het_bids.score.cohort import CONTROL, MSA_GROUPS, PD

# Mean and SD of the UMSARS total at baseline, and then of its yearly change.
UMSARS = {
    CONTROL: (1, 1, 0, 0),
    PD: (16, 6, 1.5, 2),
    **dict.fromkeys(MSA_GROUPS, (34, 9, 12, 7)),
}
RATING_SD = 2
DATE_SD_DAYS = 20


def with_clinic(cohort: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Adds `date` and `umsars_total`. Within a disease, these say nothing about the brain."""
    rng, person = np.random.default_rng([2, seed]), pd.factorize(cohort["ID"])[0]
    days = (cohort["visit"] - 1) * 365 + rng.normal(0, DATE_SD_DAYS, len(cohort)).round()
    start, start_sd, rate, rate_sd = np.array([UMSARS[name] for name in cohort["dx"]]).T
    own_start, own_rate = rng.normal(size=(2, person.max() + 1))[:, person]
    umsars = start + start_sd * own_start + (rate + rate_sd * own_rate) * days / 365.25
    return cohort.assign(
        date=(pd.Timestamp("2020-03-02") + pd.to_timedelta(days, "D")).dt.strftime("%Y-%m-%d"),
        umsars_total=np.maximum(umsars + rng.normal(0, RATING_SD, len(cohort)), 0).round(),
    )
