"""Interventional SHAP values of P(MSA), in probability units, for every kind of classifier."""

import numba
import numpy as np
from scipy.special import beta, expit

from het_bids.score.classifiers import LEAF, Classifier, Ensemble, Linear, Trees


def shap_values(classifier: Classifier, inputs: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(visits, inputs). A row sums to its prediction, less the mean prediction of `background`.

    Exact for a forest. For a model in log-odds, exact there against each background visit, and
    then scaled to that pair's difference in probability, as the `shap` package does. Sampled
    for any other model.
    """
    if isinstance(classifier, Ensemble):
        parts = [
            classifier.shares[name] * shap_values(member, inputs, background)
            for name, member in classifier.members.items()
        ]
        return np.sum(parts, axis=0)
    if isinstance(classifier, Linear):
        slopes = _pair_slopes(classifier, inputs, background)
        differences = inputs * slopes.sum(axis=1, keepdims=True) - slopes @ background
        return differences * classifier.coefficients
    if isinstance(classifier, Trees):
        return _tree_values(classifier, inputs, background)
    return _sampled_values(classifier, inputs, background)


def _pair_slopes(model: Linear | Trees, inputs: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Probability per unit of margin for each (visit, background visit), over their number."""
    if isinstance(model, Trees) and not model.boosted:
        return np.full((len(inputs), len(background)), 1 / len(background))
    own, other = model.margin(inputs)[:, None], model.margin(background)
    gap = own - other
    tangent = np.broadcast_to(expit(own) * expit(-own), gap.shape).copy()
    slopes = np.divide(expit(own) - expit(other), gap, out=tangent, where=np.abs(gap) > 1e-8)
    return slopes / len(background)


def _tree_values(trees: Trees, inputs: np.ndarray, background: np.ndarray) -> np.ndarray:
    most_splits = np.diff([*trees.roots, len(trees.value)]).max() // 2
    counts = np.arange(min(most_splits, inputs.shape[1]) + 1)
    # (a - 1)! b! / (a + b)!: the share of orders in which one of `a` inputs arrives last of
    # them, and before all of `b` others.
    credit = beta(np.maximum(counts, 1)[:, None], counts + 1)
    return _walk_trees(
        np.ascontiguousarray(inputs),
        np.ascontiguousarray(background),
        _pair_slopes(trees, inputs, background),
        (trees.roots, trees.feature, trees.threshold, trees.left, trees.right, trees.value),
        credit,
    )


@numba.njit(cache=True)
def _walk_trees(
    inputs: np.ndarray,
    background: np.ndarray,
    slopes: np.ndarray,
    trees: tuple[np.ndarray, ...],
    credit: np.ndarray,
) -> np.ndarray:
    """Visits each leaf that some mixture of a visit and a background visit can reach.

    `path` lists the inputs on which the two have parted so far, and `is_own` whose was followed.
    """
    roots, feature, threshold, left, right, value = trees
    values = np.zeros(inputs.shape)
    size = len(credit)
    path, is_own = np.zeros(size, np.int64), np.zeros(size, np.int64)
    pending_node, pending_length = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for visit, other in np.ndindex(slopes.shape):
        for root in roots:
            node, length, n_pending = root, 0, 0
            while True:
                while left[node] != LEAF:
                    column, limit = feature[node], threshold[node]
                    own_way = left[node] if inputs[visit, column] <= limit else right[node]
                    other_way = left[node] if background[other, column] <= limit else right[node]
                    node = own_way
                    if own_way == other_way:
                        continue
                    step = 0
                    while step < length and path[step] != column:
                        step += 1
                    if step == length:
                        path[step], is_own[step] = column, 1
                        length += 1
                        pending_node[n_pending], pending_length[n_pending] = other_way, length
                        n_pending += 1
                    elif not is_own[step]:
                        node = other_way
                n_own = 0
                for step in range(length):
                    n_own += is_own[step]
                worth = value[node] * slopes[visit, other]
                for step in range(length):
                    if is_own[step]:
                        values[visit, path[step]] += worth * credit[n_own, length - n_own]
                    else:
                        values[visit, path[step]] -= worth * credit[length - n_own, n_own]
                if n_pending == 0:
                    break
                n_pending -= 1
                node, length = pending_node[n_pending], pending_length[n_pending]
                is_own[length - 1] = 0
    return values


def _sampled_values(model: Classifier, inputs: np.ndarray, background: np.ndarray) -> np.ndarray:
    import shap  # slow to import, and only AutoGluon needs it

    masker = shap.maskers.Independent(background, max_samples=len(background))
    explainer = shap.PermutationExplainer(model.probability, masker, seed=0)
    return explainer(inputs, max_evals=4 * (2 * inputs.shape[1] + 1), silent=True).values
