"""AutoGluon as one more family. It exists only as pickles, so it is never part of a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from het_bids.score.patients import Patients

AUTOGLUON = "AutoGluon"


def autogluon_installed() -> bool:
    return bool(find_spec("autogluon") and find_spec("autogluon.tabular"))


@dataclass(frozen=True)
class AutoGluonClassifier:
    predictor: Any

    def probability(self, inputs: np.ndarray) -> np.ndarray:
        return self.predictor.predict_proba(_frame(inputs))[1].to_numpy(float)


@contextmanager
def fitted_autogluon(patients: Patients, seed: int) -> Iterator[AutoGluonClassifier]:
    """With the paper's preset and metric. Its tuning rows are whole people, not its own draw."""
    from autogluon.tabular import TabularPredictor

    table = _frame(patients.inputs).assign(msa=patients.is_msa.astype(int))
    tuning = next(patients.folds(np.random.default_rng(seed)))
    with TemporaryDirectory() as folder:
        predictor = TabularPredictor("msa", "binary", "f1", path=f"{folder}/models", verbosity=0)
        predictor.fit(table[~tuning], table[tuning], presets="medium_quality", num_cpus=1)
        predictor.persist()
        yield AutoGluonClassifier(predictor)


def _frame(inputs: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(inputs).add_prefix("input_")
