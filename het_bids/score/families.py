"""Fits each family with its own library, and returns it as plain arrays."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import sklearn
import xgboost
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from het_bids.score.classifiers import LEAF, Linear, Trees
from het_bids.score.patients import Patients

XGBOOST, FOREST, LIGHTGBM, CATBOOST = "XGBoost", "RandomForest", "LightGBM", "CatBoost"
LOGISTIC = "LogisticRegression"

# Trees see inputs rounded up to this grid. Some libraries split exactly at a training value,
# which would put that person's measurement into the saved model.
GRID_STEP = 1 / 16

Parameters = Mapping[str, Any]


class _Tree(NamedTuple):
    """One tree, numbered from its own root. Thresholds are in grid steps."""

    feature: Sequence[int] | np.ndarray
    threshold: Sequence[float] | np.ndarray
    left: Sequence[int] | np.ndarray
    right: Sequence[int] | np.ndarray
    value: Sequence[float] | np.ndarray


def fit_family(
    family: str, parameters: Parameters, patients: Patients, seed: int
) -> Linear | Trees:
    """`parameters` are the library's own, with `n_trees` for the number of trees."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        if family == LOGISTIC:
            return fit_logistic(patients.inputs, patients.is_msa, patients.weight, parameters["C"])
        others = {name: value for name, value in parameters.items() if name != "n_trees"}
        return _TREE_FITTERS[family](patients, parameters["n_trees"], others, seed)


def fit_logistic(inputs: np.ndarray, target: np.ndarray, weight: np.ndarray, c: float) -> Linear:
    """Ridge-penalised, on inputs scaled by their spread within the two classes."""
    centres = np.array([inputs[target == side].mean(axis=0) for side in (False, True)])
    within = np.average((inputs - centres[target.astype(int)]) ** 2, axis=0, weights=weight)
    centre, scale = centres.mean(axis=0), np.maximum(np.sqrt(within), 0.5)
    # liblinear penalises the intercept too, unless its scale is large.
    fitted = LogisticRegression(C=c, solver="liblinear", intercept_scaling=30, random_state=0)
    fitted.fit((inputs - centre) / scale, target, sample_weight=weight)
    coefficients = fitted.coef_[0] / scale
    return Linear(coefficients, float(fitted.intercept_[0] - (coefficients * centre).sum()))


def on_grid(inputs: np.ndarray) -> np.ndarray:
    return np.ceil(inputs / GRID_STEP).astype(np.float32)


def from_xgboost(booster: xgboost.Booster, base_probability: float) -> Trees:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = (
        _Tree(
            tree["split_indices"],
            np.ceil(tree["split_conditions"]) - 1,  # XGBoost goes left only when strictly below
            tree["left_children"],
            tree["right_children"],
            tree["split_conditions"],
        )
        for tree in model["trees"]
    )
    return _joined(trees, bias=float(logit(base_probability)))


def from_lightgbm(booster: lightgbm.Booster) -> Trees:
    def flattened(root: dict[str, Any]) -> _Tree:
        nodes, rows = [root], []
        for node in nodes:
            if "leaf_value" in node:
                rows.append((0, 0.0, LEAF, LEAF, node["leaf_value"]))
            else:
                rows.append(
                    (node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0)
                )
                nodes += [node["left_child"], node["right_child"]]
        return _Tree(*zip(*rows, strict=True))

    return _joined(flattened(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])


def from_catboost(booster: catboost.CatBoost) -> Trees:
    def unfolded(tree: dict[str, Any]) -> _Tree:
        # Each level has one split, and the last split gives the top bit of the leaf's number.
        levels = enumerate(reversed(tree["splits"] or []))
        splits = [split for depth, split in levels for _ in range(2**depth)]
        n_splits, n_leaves = len(splits), len(splits) + 1
        return _Tree(
            [split["float_feature_index"] for split in splits] + [0] * n_leaves,
            [split["border"] for split in splits] + [0] * n_leaves,
            [*range(1, 2 * n_splits, 2), *[LEAF] * n_leaves],
            [*range(2, 2 * n_splits + 1, 2), *[LEAF] * n_leaves],
            [0] * n_splits + tree["leaf_values"],
        )

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        booster.save_model(str(path), format="json")
        model = json.loads(path.read_bytes())
    return _joined(map(unfolded, model["oblivious_trees"]), bias=model["scale_and_bias"][1][0])


def from_forest(forest: Sequence[DecisionTreeRegressor]) -> Trees:
    trees = (
        _Tree(
            tree.feature,
            tree.threshold,
            tree.children_left,
            tree.children_right,
            tree.value[:, 0, 0] / len(forest),
        )
        for tree in (member.tree_ for member in forest)
    )
    return _joined(trees, boosted=False)


def _fit_xgboost(patients: Patients, n_trees: int, parameters: Parameters, seed: int) -> Trees:
    share = patients.msa_share
    data = xgboost.DMatrix(
        on_grid(patients.inputs), patients.is_msa, weight=patients.weight, nthread=1
    )
    fixed = {"objective": "binary:logistic", "base_score": share, "nthread": 1, "seed": seed}
    return from_xgboost(xgboost.train({**parameters, **fixed}, data, n_trees), share)


def _fit_lightgbm(patients: Patients, n_trees: int, parameters: Parameters, seed: int) -> Trees:
    data = lightgbm.Dataset(on_grid(patients.inputs), patients.is_msa, weight=patients.weight)
    fixed = {"objective": "binary", "num_threads": 1, "seed": seed, "verbose": -1}
    # The default leaves of 20 rows allow no split at all in a small cohort.
    defaults = {"min_child_samples": max(1, len(patients.person) // 20), "min_data_in_bin": 1}
    settings = {**defaults, **parameters, **fixed, "force_col_wise": True, "deterministic": True}
    return from_lightgbm(lightgbm.train(settings, data, n_trees, keep_training_booster=True))


def _fit_catboost(patients: Patients, n_trees: int, parameters: Parameters, seed: int) -> Trees:
    inputs = on_grid(patients.inputs)
    if (inputs == inputs[0]).all():  # CatBoost raises where the others return a constant
        return _joined([_Tree([0], [0], [LEAF], [LEAF], [0])])
    data = catboost.Pool(
        inputs, patients.is_msa.astype(int), weight=patients.weight, thread_count=1
    )
    fixed = {"loss_function": "Logloss", "iterations": n_trees, "random_seed": seed}
    quiet = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
    return from_catboost(catboost.CatBoost({**parameters, **fixed, **quiet}).fit(data))


def _fit_forest(patients: Patients, n_trees: int, parameters: Parameters, seed: int) -> Trees:
    """Bags people, where scikit-learn's forest would bag visits as if they were independent."""
    inputs, target = on_grid(patients.inputs), patients.is_msa.astype(float)
    _, person, n_visits = np.unique(patients.person, return_inverse=True, return_counts=True)
    state, n_people = np.random.RandomState(seed), len(n_visits)
    bags = state.multinomial(n_people, np.full(n_people, 1 / n_people), n_trees) / n_visits
    # On a target of 0 and 1, squared error is the Gini impurity.
    forest = [
        DecisionTreeRegressor(max_features="sqrt", random_state=state, **parameters).fit(
            inputs, target, sample_weight=bag[person], check_input=False
        )
        for bag in bags
    ]
    return from_forest(forest)


def _joined(trees: Iterable[_Tree], bias: float = 0.0, boosted: bool = True) -> Trees:
    columns = list(zip(*trees, strict=True))
    sizes = [len(part) for part in columns[0]]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, threshold, left, right, value = map(np.concatenate, columns)
    first_node, is_leaf = np.repeat(roots, sizes), left == LEAF
    return Trees(
        roots=roots,
        feature=np.where(is_leaf, 0, feature),
        threshold=np.where(is_leaf, 0.0, np.floor(threshold) * GRID_STEP),
        left=np.where(is_leaf, LEAF, left + first_node),
        right=np.where(is_leaf, LEAF, right + first_node),
        value=np.where(is_leaf, value, 0.0),
        bias=bias,
        boosted=boosted,
    )


_TREE_FITTERS: dict[str, Callable[[Patients, int, Parameters, int], Trees]] = {
    XGBOOST: _fit_xgboost,
    FOREST: _fit_forest,
    LIGHTGBM: _fit_lightgbm,
    CATBOOST: _fit_catboost,
}
