"""The training loop. Every draw is seeded by its step, so resuming changes nothing."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from het_bids.anatomy.patchwork.classes import CLASSES
from het_bids.anatomy.patchwork.pyramid import CONTEXT_VOXELS, LEVEL_VOXEL_MM, cut_context
from het_bids.errors import InputError
from het_bids.files.atomic import atomic_path
from het_bids.training.augment import Example
from het_bids.training.loss import segmentation_loss
from het_bids.training.muon import Muon, is_hidden_kernel
from het_bids.training.network import UNet
from het_bids.training.patches import Patch, Pyramid, draw_child, draw_root

log = logging.getLogger(__name__)

Source = Callable[[np.random.Generator], Example]
Parts = dict[str, nn.Module | torch.optim.Optimizer]

POOL_HEADS = 16
STEPS_PER_CHECKPOINT = 100
# Neighbouring voxels teach nearly the same, and the loss costs as much as a convolution.
# The stride is odd, so that every position within a 2x2x2 block is met.
LOSS_STRIDE_VOXELS = 3
WARM_UP_STEPS = 40
DECAY_SHARE = 0.6
WEIGHT_DECAY = 0.02
# Batches are small, so the last steps run with the statistics that prediction will use.
FROZEN_NORM_SHARE = 0.15


@dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are those of the shipped weights.

    Attributes
    ----------
    data
        Names what is learnt from.
    patches
        The batch size of each level.
    steps_per_head
        Drawing a head costs more than a step, so each serves many.
    parent_odds_sd
        How much a parent is made to err. At 0.6, its outlines move by about half a millimetre.
    focus
        A class that gets most of the patches and more of the loss.
    uses_muon
        Whether the convolutions learn by Muon. Everything else learns by AdamW.
    """

    n_steps: int
    learning_rate: float
    seed: int = 0
    data: str = ""
    voxel_sizes_mm: tuple[int, ...] = LEVEL_VOXEL_MM
    patches: tuple[int, ...] = (3, 6, 6)
    steps_per_head: int = 6
    parent_odds_sd: float = 0.6
    focus: int | None = None
    uses_muon: bool = False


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
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    networks = initial or nn.ModuleList(UNet() for _ in recipe.voxel_sizes_mm)
    networks.to(device, memory_format=torch.channels_last_3d)
    optimisers = _optimisers(networks, recipe)
    saved_parts: Parts = {"networks": networks, **optimisers}
    first_step = _resume(checkpoint, recipe, saved_parts)

    @lru_cache(POOL_HEADS + 4)
    def head(number: int) -> Pyramid:
        rng = np.random.default_rng([recipe.seed, 0, number])
        example = sources[number % len(sources)](rng)
        return Pyramid(example, recipe.voxel_sizes_mm, recipe.focus, rng)

    steps = range(first_step, recipe.n_steps)
    progress = tqdm(steps, "Training", recipe.n_steps, initial=first_step, disable=None)
    recent_losses = []
    for step in progress:
        remaining = 1 - step / recipe.n_steps
        rate = min((step + 1) / WARM_UP_STEPS, remaining / DECAY_SHARE, 1)
        networks.train(initial is None and remaining > FROZEN_NORM_SHARE)
        rng = np.random.default_rng([recipe.seed, 1, step])
        in_pool = rng.choice(POOL_HEADS, recipe.patches[0], replace=False)
        heads = [head(step // recipe.steps_per_head + number) for number in in_pool.tolist()]
        recent_losses.append(_backpropagate(networks, heads, recipe, rng, device))
        for optimiser in optimisers.values():
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
            optimiser.step()
        networks.zero_grad()
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == recipe.n_steps:
            _save(checkpoint, recipe, saved_parts, step + 1)
            log.info("Step %d: loss by level %s", step + 1, np.mean(recent_losses, 0).round(3))
            recent_losses.clear()
    return networks.eval().cpu()


def _optimisers(networks: nn.Module, recipe: Recipe) -> dict[str, torch.optim.Optimizer]:
    kernels = [one for one in networks.parameters() if recipe.uses_muon and is_hidden_kernel(one)]
    others = [one for one in networks.parameters() if one not in set(kernels)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    return {"optimiser": adam, **({"muon": Muon(kernels, WEIGHT_DECAY)} if kernels else {})}


def _backpropagate(
    networks: nn.ModuleList,
    heads: list[Pyramid],
    recipe: Recipe,
    rng: np.random.Generator,
    device: torch.device,
) -> list[float]:
    """Run one nested batch down the levels. Each level learns from its own loss alone."""
    patches = [draw_root(head, recipe.voxel_sizes_mm[0], rng) for head in heads]
    contexts = [np.zeros((len(CLASSES), *(CONTEXT_VOXELS,) * 3), np.float32)] * len(patches)
    losses = []
    for level, network in enumerate(networks):
        t1w = _batch([patch.t1w[None] for patch in patches], device)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            features = network.features(t1w, _batch(contexts, device))
        features = tuple(part.float() for part in features)
        logits = network.logits(*(part.flatten(0, 3)[::LOSS_STRIDE_VOXELS] for part in features))
        truth = np.ravel([patch.classes for patch in patches])[::LOSS_STRIDE_VOXELS]
        classes = torch.tensor(truth, dtype=torch.long, device=device)
        loss = segmentation_loss(logits, classes, recipe.focus)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        losses.append(loss.item())
        if level + 1 < len(networks):
            with torch.no_grad():
                outputs = network.probabilities(features).cpu().numpy()
            parents = np.arange(recipe.patches[level + 1]) % len(patches)
            voxel_mm = recipe.voxel_sizes_mm[level + 1]
            children = [_child(patches[i], outputs[i], voxel_mm, recipe, rng) for i in parents]
            patches, contexts = map(list, zip(*children, strict=True))
    return losses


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


def _batch(arrays: list[np.ndarray], device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.stack(arrays)).to(device, memory_format=torch.channels_last_3d)


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _save(path: Path, recipe: Recipe, parts: Parts, step: int) -> None:
    state = {name: part.state_dict() for name, part in parts.items()}
    with atomic_path(path) as partial:
        torch.save({"recipe": asdict(recipe), "step": step, **state}, partial)


def _resume(path: Path, recipe: Recipe, parts: Parts) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    if replace(Recipe(**state["recipe"]), n_steps=recipe.n_steps) != recipe:
        raise InputError(
            f"{path} comes from a run with other data or settings. Choose another output folder."
        )
    for name, part in parts.items():
        part.load_state_dict(state[name])
    log.info("Resuming after step %d.", state["step"])
    return state["step"]
