"""Cross-entropy with a top-K term for the hardest voxels and a Dice term for small structures."""

import torch

HARDEST_SHARE = 0.05
# With many classes, top-K alone is lowest for an even guess, and training stalls there.
TOP_K_WEIGHT = 0.05
DICE_WEIGHT = 2
FOCUS_DICE_WEIGHT = 3
DICE_SMOOTHING_VOXELS = 30


def segmentation_loss(logits: torch.Tensor, truth: torch.Tensor, focus: int | None) -> torch.Tensor:
    """From logits (voxels, classes) and each voxel's true class. `focus` counts extra."""
    n_classes = logits.shape[1]
    log_probabilities = logits.float().log_softmax(1)
    log_right = log_probabilities.gather(1, truth[:, None])[:, 0]
    top_k = (-log_right).topk(int(HARDEST_SHARE * len(truth)), sorted=False).values.mean()

    shared = log_right.new_zeros(n_classes).index_add(0, truth, log_right.exp())
    true_sizes = truth.bincount(minlength=n_classes)
    sizes = log_probabilities.exp().sum(0) + true_sizes
    dice = (2 * shared + DICE_SMOOTHING_VOXELS) / (sizes + DICE_SMOOTHING_VOXELS)
    loss = -log_right.mean() + TOP_K_WEIGHT * top_k + DICE_WEIGHT * (1 - dice.mean())
    return loss if focus is None else loss + FOCUS_DICE_WEIGHT * (1 - dice[focus])
