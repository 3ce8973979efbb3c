"""The training loop. Every draw is seeded by its step, so resuming changes nothing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from het_bids.anatomy.patchwork.pyramid import LEVEL_VOXEL_MM
from het_bids.errors import InputError
from het_bids.files.atomic import atomic_path
from het_bids.training.muon import Muon, is_hidden_kernel

log = logging.getLogger(__name__)

Parts = dict[str, nn.Module | torch.optim.Optimizer]

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
STEPS_PER_CHECKPOINT = 100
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


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They are slow. The setting is the whole process's, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def optimise(
    networks: nn.Module,
    backpropagate: Callable[[int], list[float]],
    recipe: Recipe,
    checkpoint: Path,
    is_trained: bool,
) -> None:
    """In place, from `checkpoint` if it exists. `backpropagate` takes a step and gives losses."""
    networks.to(DEVICE, memory_format=torch.channels_last_3d)
    optimisers = _optimisers(networks, recipe)
    saved_parts: Parts = {"networks": networks, **optimisers}
    first_step = _resume(checkpoint, recipe, saved_parts)
    steps = range(first_step, recipe.n_steps)
    progress = tqdm(steps, "Training", recipe.n_steps, initial=first_step, disable=None)
    recent_losses = []
    for step in progress:
        remaining = 1 - step / recipe.n_steps
        rate = min((step + 1) / WARM_UP_STEPS, remaining / DECAY_SHARE, 1)
        networks.train(not is_trained and remaining > FROZEN_NORM_SHARE)
        recent_losses.append(backpropagate(step))
        for optimiser in optimisers.values():
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
            optimiser.step()
        networks.zero_grad()
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == recipe.n_steps:
            _save(checkpoint, recipe, saved_parts, step + 1)
            log.info("Step %d: loss by network %s", step + 1, np.mean(recent_losses, 0).round(3))
            recent_losses.clear()
    networks.eval().cpu()


def _optimisers(networks: nn.Module, recipe: Recipe) -> dict[str, torch.optim.Optimizer]:
    kernels = [one for one in networks.parameters() if recipe.uses_muon and is_hidden_kernel(one)]
    others = [one for one in networks.parameters() if one not in set(kernels)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    return {"optimiser": adam, **({"muon": Muon(kernels, WEIGHT_DECAY)} if kernels else {})}


def batch(arrays: list[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(arrays)).to(DEVICE, memory_format=torch.channels_last_3d)


def quick_precision() -> torch.autocast:
    """bfloat16 where the processor has it. Emulated, it is slower than float32."""
    if DEVICE.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_native)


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
