"""z-scores against controls, free of their trend with age and their offset by site."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from het_bids.score.cohort import Cohort

MIN_CONTROLS = 3
# A lone control's offset would be that person's measurements, and a saved model holds none.
MIN_CONTROLS_PER_SITE = 2
MAX_LEAVE_OUT_FOLDS = 50

# Starting guesses, in control SDs, which the data then revise.
SLOPE_PRIOR_SD_PER_YEAR = 0.04
SITE_PRIOR_SD = 0.5


@dataclass(frozen=True)
class Normaliser:
    """What is expected of a control. Arrays have one value per region, in the features' units."""

    mean: np.ndarray
    sd: np.ndarray
    reference_age: float
    slope_per_year: np.ndarray
    site_offsets: dict[str, np.ndarray]

    def z_scores(self, cohort: Cohort) -> np.ndarray:
        """Visits by regions. A missing age or an unknown site gets no adjustment."""
        years = np.nan_to_num(cohort.age - self.reference_age)
        expected = self.mean + np.outer(years, self.slope_per_year)
        sites = cohort.site
        for site, offset in self.site_offsets.items():
            expected[sites == site] += offset
        return (cohort.values - expected) / self.sd

    def recentred(self, site: str, controls: Cohort) -> Self:
        """Centred on one site's controls, with the offset shrunk to its mean over regions."""
        z = np.ma.masked_invalid(self.z_scores(controls))
        shift, noise = z.mean(axis=0), 1 / np.maximum(z.count(axis=0), 1)
        spread = max(shift.var() - noise.mean(), 0)
        shrunk = shift.mean() + ((shift - shift.mean()) * spread / (spread + noise)).filled(0)
        offset = self.site_offsets.get(site, 0) + shrunk * self.sd
        return replace(self, site_offsets={**self.site_offsets, site: offset})


def unusable_regions(controls: Cohort) -> dict[str, str]:
    """The regions that these controls cannot z-score, with the reason."""
    features = controls.features
    constant = dict.fromkeys(features.columns[features.nunique() == 1], "constant in controls")
    scarce = features.columns[features.count() < MIN_CONTROLS]
    return constant | dict.fromkeys(scarce, f"measured in fewer than {MIN_CONTROLS} controls")


def fit_plain_normaliser(controls: Cohort) -> Normaliser:
    """The published z-scoring: the controls' mean and SD."""
    features = controls.features
    # Rounding can leave a constant region with an SD just above 0.
    sd = features.std().where(features.max() > features.min()).to_numpy()
    return Normaliser(features.mean().to_numpy(), sd, 0.0, np.zeros_like(sd), {})


def fit_normaliser(controls: Cohort) -> Normaliser:
    """From one visit per control.

    A few controls say little about one region, but much about what all regions share. So the
    shared trend is fitted first, and then each region's departure from it.
    """
    plain = fit_plain_normaliser(controls)
    z = np.ma.masked_invalid(plain.z_scores(controls))
    ages = controls.age
    reference_age = float(np.nanmean(ages)) if np.isfinite(ages).any() else 0.0
    names, counts = np.unique(controls.site, return_counts=True)
    sites = names[(counts >= MIN_CONTROLS_PER_SITE) & (len(names) > 1)]
    design = np.column_stack(
        [np.ones(len(z)), np.nan_to_num(ages - reference_age), controls.site[:, None] == sites]
    )
    shared, _ = _shrunk_regression(design, z.mean(axis=1, keepdims=True))
    own, residual_sd = _shrunk_regression(design, z - design @ shared)
    intercept, slope, *offsets = (shared + own) * plain.sd
    return Normaliser(
        mean=plain.mean + intercept,
        sd=plain.sd * residual_sd,
        reference_age=reference_age,
        slope_per_year=slope,
        site_offsets=dict(zip(sites.tolist(), offsets, strict=True)),
    )


def left_out_z_scores(controls: Cohort, adjusted: bool) -> np.ndarray:
    """Each control's z-scores against the others, as a new control would get them; 0 if unknown."""
    fit = fit_normaliser if adjusted else fit_plain_normaliser
    folds = np.unique(controls.person, return_inverse=True)[1] % MAX_LEAVE_OUT_FOLDS
    z = np.empty(controls.features.shape)
    for fold in np.unique(folds):
        held = folds == fold
        z[held] = fit(controls.rows(~held)).z_scores(controls.rows(held))
    return np.nan_to_num(z)


def _shrunk_regression(design: np.ndarray, z: np.ma.MaskedArray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge coefficients (terms, regions) and residual SDs, by MacKay's evidence updates.

    The terms are an intercept, age, and then the sites.
    """
    seen, values = ~np.ma.getmaskarray(z), z.filled(0)
    n_terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    gram = (seen.T @ products).reshape(-1, n_terms, n_terms)
    moments = values.T @ design
    guess = np.array([1e3, SLOPE_PRIOR_SD_PER_YEAR, *[SITE_PRIOR_SD] * (n_terms - 2)]) ** 2
    prior, total = guess.copy(), np.maximum(z.var(axis=0).filled(1), 1e-6)
    noise = total
    for _ in range(8):
        inverse = np.linalg.inv(gram + noise[:, None, None] * np.diag(1 / prior))
        coefficients = np.einsum("rkl,rl->kr", inverse, moments)
        determined = np.einsum("rkl,rlk->kr", inverse, gram)
        squares = (((values - design @ coefficients) * seen) ** 2).sum(axis=0)
        freedom = np.maximum(seen.sum(axis=0) - determined.sum(axis=0), 1)
        # One imaginary observation of each variance keeps a tiny cohort from fitting itself.
        noise = (squares + total) / (freedom + 1)
        for terms in (slice(1, 2), slice(2, None)):
            evidence = (coefficients[terms] ** 2).sum() + guess[terms]
            prior[terms] = evidence / (determined[terms].sum() + 1)
    return coefficients, np.sqrt(np.maximum(squares / freedom, 1e-12))
