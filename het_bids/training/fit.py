"""What each network learns from in one step: nested patches, or whole putamina."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from het_bids.anatomy.patchwork.classes import CLASSES, PUTAMEN
from het_bids.anatomy.patchwork.close_up import standardised
from het_bids.anatomy.patchwork.pyramid import CONTEXT_SHAPE, cut_context
from het_bids.training.augment import Example
from het_bids.training.loss import segmentation_loss
from het_bids.training.network import CloseUp, Features, UNet
from het_bids.training.optimise import DEVICE, Recipe, batch, optimise, quick_precision
from het_bids.training.patches import Patch, Pyramid, draw_child, draw_root

Source = Callable[[np.random.Generator], Example]

POOL_HEADS = 16
# Neighbouring voxels teach nearly the same, and the loss costs as much as a convolution.
# The stride is odd, so that every position within a 2x2x2 block is met.
LOSS_STRIDE_VOXELS = 3


def fit(
    sources: Sequence[Source],
    recipe: Recipe,
    checkpoint: Path,
    initial: nn.ModuleList | None = None,
    n_threads: int = 1,
) -> nn.ModuleList:
    """Train one network per level, from `checkpoint` if it exists, else `initial` or scratch."""
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(n_threads)
    networks = initial or nn.ModuleList(UNet() for _ in recipe.voxel_sizes_mm)

    @lru_cache(POOL_HEADS + 4)
    def head(number: int) -> Pyramid:
        rng = np.random.default_rng([recipe.seed, 0, number])
        example = sources[number % len(sources)](rng)
        return Pyramid(example, recipe.voxel_sizes_mm, recipe.focus, rng)

    def backpropagate(step: int) -> list[float]:
        rng = np.random.default_rng([recipe.seed, 1, step])
        in_pool = rng.choice(POOL_HEADS, recipe.patches[0], replace=False)
        heads = [head(step // recipe.steps_per_head + number) for number in in_pool.tolist()]
        return _down_the_levels(networks, heads, recipe, rng)

    optimise(networks, backpropagate, recipe, checkpoint, is_trained=initial is not None)
    return networks


def fit_close_up(
    sources: Sequence[Source],
    recipe: Recipe,
    checkpoint: Path,
    initial: CloseUp | None = None,
    n_threads: int = 1,
) -> CloseUp:
    """Train on boxes that each hold one putamen. They are cheap, so none is seen twice."""
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(n_threads)
    network = initial or CloseUp()

    def backpropagate(step: int) -> list[float]:
        rng = np.random.default_rng([recipe.seed, 2, step])
        boxes = [sources[i](rng) for i in rng.integers(len(sources), size=recipe.patches[0])]
        t1w = batch([standardised(box.t1w ** rng.lognormal(0, 0.2))[None] for box in boxes])
        with quick_precision():
            features = network.features(t1w)
        return [_learn(network, features, [box.classes for box in boxes], PUTAMEN)]

    optimise(network, backpropagate, recipe, checkpoint, is_trained=initial is not None)
    return network


def _down_the_levels(
    networks: nn.ModuleList, heads: list[Pyramid], recipe: Recipe, rng: np.random.Generator
) -> list[float]:
    """Run one nested batch down the levels. Each level learns from its own loss alone."""
    patches = [draw_root(head, recipe.voxel_sizes_mm[0], rng) for head in heads]
    contexts = [np.zeros(CONTEXT_SHAPE, np.float32)] * len(patches)
    losses = []
    for level, network in enumerate(networks):
        t1w = batch([patch.t1w[None] for patch in patches])
        with quick_precision():
            features = network.features(t1w, batch(contexts))
        features = tuple(part.float() for part in features)
        losses.append(_learn(network, features, [one.classes for one in patches], recipe.focus))
        if level + 1 < len(networks):
            with torch.no_grad():
                outputs = network.probabilities(features).cpu().numpy()
            parents = np.arange(recipe.patches[level + 1]) % len(patches)
            voxel_mm = recipe.voxel_sizes_mm[level + 1]
            children = [_child(patches[i], outputs[i], voxel_mm, recipe, rng) for i in parents]
            patches, contexts = map(list, zip(*children, strict=True))
    return losses


def _learn(
    network: nn.Module, features: Features, classes: list[np.ndarray], focus: int | None
) -> float:
    sampled = (part.flatten(0, 3)[::LOSS_STRIDE_VOXELS].float() for part in features)
    truth = torch.tensor(np.ravel(classes)[::LOSS_STRIDE_VOXELS], dtype=torch.long, device=DEVICE)
    loss = segmentation_loss(network.logits(*sampled), truth, focus)
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    return loss.item()


def _child(
    parent: Patch, output: np.ndarray, voxel_mm: int, recipe: Recipe, rng: np.random.Generator
) -> tuple[Patch, np.ndarray]:
    child = draw_child(parent, voxel_mm, rng)
    # A parent errs more on real scans than here: teach the child to trust the image.
    corner_mm = child.corner_mm - parent.corner_mm + rng.normal(0, 0.4 * voxel_mm, 3)
    context = cut_context(output, parent.voxel_mm, corner_mm, voxel_mm)
    odds = rng.lognormal(0, recipe.parent_odds_sd, (len(CLASSES), 1, 1, 1))
    context *= odds.astype(np.float32)
    return child, context / context.sum(axis=0)
