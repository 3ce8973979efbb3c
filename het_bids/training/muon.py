"""Muon (Jordan et al. 2024): momentum, orthogonalised so that rare features learn as fast as any.

PyTorch's own takes no convolutions, and its bfloat16 doubles the time of a step on most CPUs.
"""

from collections.abc import Iterable

import torch
from torch import nn

MOMENTUM = 0.95
# A polynomial that draws singular values towards 1.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315
N_ITERATIONS = 5
# As large as AdamW's usual update, so that one learning rate serves both.
UPDATE_RMS = 0.2


def is_hidden_kernel(parameter: nn.Parameter) -> bool:
    return parameter.ndim == 5 and min(parameter.shape[:2]) > 1


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[nn.Parameter], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            update = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            size = group["lr"] * UPDATE_RMS * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update.view(kernel.shape), alpha=size)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(N_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = LINEAR * matrix + (CUBIC * gram + QUINTIC * gram @ gram) @ matrix
    return matrix
