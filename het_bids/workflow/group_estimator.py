"""`het table` for DataFrames, as a scikit-learn style estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from het_bids.dataset.clinical import match_keys
from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY
from het_bids.files.cells import UserTable
from het_bids.score.cohort import MSA, MSA_DIRECTION, MSA_GROUPS, PATIENT_GROUPS, PD
from het_bids.score.metrics import auc
from het_bids.score.model_file import SavedModel, load_model, save_model
from het_bids.workflow import group_tables
from het_bids.workflow.group_analysis import GroupResult, analyse
from het_bids.workflow.group_inputs import table_inputs, vocabulary
from het_bids.workflow.group_settings import GroupSettings, TableSettings


class HetEstimator(ClassifierMixin, BaseEstimator):
    """The HET score of one modality.

    A table has a row per visit: `ID`, optionally `visit`, `age`, `sex` and `site`, the regional
    features, and for `fit` a `dx` column. Results have the table's own index.

    Parameters
    ----------
    modality
        `volume`, `fa`, `md` or `fw`.
    columns
        Your names for any of `id`, `visit`, `diagnosis`, `age`, `sex` and `site`.
    group_labels
        Our groups by your labels, such as `{0: "CON", 1: "PD", 2: "MSA"}`.
    feature_columns, protocol, prevalence, cv_seeds, random_state, n_jobs
        As the options of `het table`; the last two are `--random-seed` and `--nprocs`.

    Attributes
    ----------
    scores_
        The columns of `het.tsv` for the training table, out of fold for its patients.
    weights_, shap_, comparison_, performance_, excluded_
        As the tables of `group/`.
    """

    classes_ = np.array([MSA, PD])

    def __init__(
        self,
        modality: str = "volume",
        *,
        columns: Mapping[str, str] | None = None,
        group_labels: Mapping[object, str] | None = None,
        feature_columns: Sequence[str] = (),
        protocol: str = "default",
        prevalence: float | None = None,
        cv_seeds: int = 10,
        random_state: int = 0,
        n_jobs: int = 1,
    ) -> None:
        self.modality = modality
        self.columns = columns
        self.group_labels = group_labels
        self.feature_columns = feature_columns
        self.protocol = protocol
        self.prevalence = prevalence
        self.cv_seeds = cv_seeds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """`y` holds the diagnoses, controls included, if `X` has no column of them."""
        if y is not None:
            X = X.assign(**{self._settings()[1].diagnosis_column or "diagnosis": np.asarray(y)})
        result = self._analyse(X, None)
        self.model_ = result.model
        self.scores_ = self._in_rows_of(X, result.scores[self.modality])
        self.weights_ = group_tables.weights_table(result)
        self.shap_ = group_tables.shap_table(result)
        self.comparison_ = group_tables.comparison_table(result)
        self.performance_ = group_tables.performance_table(result)
        self.excluded_ = result.excluded
        return self

    def fit_transform(self, X: pd.DataFrame, y: ArrayLike | None = None) -> pd.DataFrame:
        """Out-of-fold scores, where `fit(X).transform(X)` gives in-sample ones."""
        return self.fit(X, y).scores_

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The columns of `het.tsv`, from the final model. No diagnosis is needed."""
        return self._in_rows_of(X, self._analyse(X, self._fitted()).scores[self.modality])

    def regional(self, X: pd.DataFrame) -> pd.DataFrame:
        """Regional HET (Eq. 2), as visits by regions."""
        return self._in_rows_of(X, self._analyse(X, self._fitted()).scored[self.modality].regional)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """(visits, `classes_`): the probability of MSA, and then that of PD."""
        p_msa = self.transform(X)["p_msa"].to_numpy()
        return np.column_stack([p_msa, 1 - p_msa])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """The likelier of `MSA` and `PD`, or None for a visit with no score."""
        p_msa = self.predict_proba(X)[:, 0]
        return np.where(np.isnan(p_msa), np.array(None), np.where(p_msa > 0.5, MSA, PD))

    def score(self, X: pd.DataFrame, y: ArrayLike) -> float:
        """The AUC of HET for MSA against PD, over the scored visits of those two groups."""
        het = self.transform(X)["het"].to_numpy() * MSA_DIRECTION[self.modality]
        typed = UserTable("y", pd.DataFrame({"dx": np.asarray(y)})).text("dx")
        groups = self._vocabulary().diagnoses(typed)
        counted = groups.isin(PATIENT_GROUPS).to_numpy() & np.isfinite(het)
        return auc(groups.isin(MSA_GROUPS).to_numpy()[counted], het[counted])

    def recentre(self, X: pd.DataFrame) -> Self:
        """Centre the model on the controls in `X`, site by site."""
        saved = self._fitted()
        cohort = self._analyse(X, saved).cohorts[self.modality]
        recentred = saved.models[self.modality].recentred(cohort)
        self.model_ = replace(saved, models=saved.models | {self.modality: recentred})
        return self

    def save(self, folder: Path | str) -> None:
        """Write a folder that `--model` and `load` take."""
        save_model(Path(folder), self._fitted())

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        saved = load_model(Path(folder))
        estimator = cls(next(iter(saved.models)))
        estimator.model_ = saved
        return estimator

    def _fitted(self) -> SavedModel:
        check_is_fitted(self, "model_")
        return self.model_

    def _settings(self) -> tuple[TableSettings, GroupSettings]:
        named = {f"{role}_column": name for role, name in (self.columns or {}).items()}
        table = TableSettings(
            modality=self.modality,
            id_column=named.pop("id_column", None),
            visit_column=named.pop("visit_column", None),
            feature_columns=tuple(self.feature_columns),
        )
        settings = GroupSettings(
            nprocs=self.n_jobs,
            random_seed=self.random_state,
            protocol=self.protocol,
            cv_seeds=self.cv_seeds,
            prevalence=self.prevalence,
            group_labels=tuple((str(k), ours) for k, ours in (self.group_labels or {}).items()),
        )
        return table, replace(settings, **named)  # type: ignore[arg-type]

    def _vocabulary(self) -> Vocabulary:
        table, settings = self._settings()
        return vocabulary(settings, None, table)

    def _analyse(self, X: pd.DataFrame, saved: SavedModel | None) -> GroupResult:
        table, settings = self._settings()
        visits, measures = table_inputs([_user_table(X)], None, table, settings, saved)
        return analyse(visits, measures, settings, saved)

    def _in_rows_of(self, X: pd.DataFrame, by_visit: pd.DataFrame) -> pd.DataFrame:
        table = _user_table(X)
        roles = self._vocabulary().roles(table)
        typed = pd.DataFrame({"participant_id": table.typed(roles["participant_id"])})
        typed["session_id"] = table.text(roles["session_id"]) if "session_id" in roles else None
        rows = by_visit.set_axis(match_keys(by_visit.index.to_frame(), VISIT_KEY))
        return rows.reindex(match_keys(typed.fillna(NO_SESSION), VISIT_KEY)).set_axis(X.index)


def _user_table(X: pd.DataFrame) -> UserTable:
    """Messages give a row's position."""
    return UserTable("the DataFrame", X.rename(columns=str).reset_index(drop=True).astype(object))
