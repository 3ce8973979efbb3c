"""The U-Net that each level of the hierarchy has one of, and the one for a whole putamen."""

import torch
from torch import nn

from het_bids.anatomy.patchwork.classes import CLASSES, PUTAMEN

WIDTHS = (8, 32, 48, 96)
OUTPUT_WIDTH = 16
CLOSE_UP_WIDTHS = (16, 32, 64, 96)
PARENT_DOUBT = 0.005

Features = tuple[torch.Tensor, ...]


def _normed(convolution: nn.Module) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU(True))


def _same(n_in: int, n_out: int) -> nn.Sequential:
    return _normed(nn.Conv3d(n_in, n_out, 3, padding=1, bias=False))


def _down(n_in: int, n_out: int) -> nn.Sequential:
    return _normed(nn.Conv3d(n_in, n_out, 2, stride=2, bias=False))


def _up(n_in: int, n_out: int) -> nn.ConvTranspose3d:
    layer = nn.ConvTranspose3d(n_in, n_out, 2, stride=2, bias=False)
    # Equal weights within a block, or training begins by unlearning a chequerboard.
    layer.weight.data[:] = torch.randn(n_in, n_out, 1, 1, 1) / n_in**0.5
    return layer


class UNet(nn.Module):
    """Class probabilities from a patch (n, 1, 32, 32, 32) and its parent's at half that size.

    Nearly all the work is done at half resolution, where a CPU's convolutions are efficient.
    """

    def __init__(self) -> None:
        super().__init__()
        full, half, quarter, eighth = WIDTHS
        self.stem = _same(1, full)
        self.to_half = nn.Conv3d(full, half, 2, stride=2, bias=False)
        self.context = nn.Linear(len(CLASSES), half, bias=False)
        self.encode_half = nn.Sequential(nn.BatchNorm3d(half), nn.ReLU(True), _same(half, half))
        self.encode_quarter = nn.Sequential(_down(half, quarter), _same(quarter, quarter))
        self.bottom = nn.Sequential(
            _down(quarter, eighth), _same(eighth, eighth), _up(eighth, quarter)
        )
        self.decode_quarter = nn.Sequential(_same(quarter, quarter), _up(quarter, half))
        self.decode_half = _same(half, half)
        self.to_full = _up(half, OUTPUT_WIDTH)
        self.detail = nn.Linear(full, OUTPUT_WIDTH)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(OUTPUT_WIDTH, len(CLASSES)))
        self.trust_in_parent = nn.Parameter(torch.tensor(0.8))
        nn.init.normal_(self.context.weight, std=0.5)

    def features(self, patch: torch.Tensor, context: torch.Tensor) -> Features:
        """Ours and the parent's, channels last: there, linear layers need no copies."""
        full = self.stem(patch - 0.6)
        entry = self.to_half(full) + self.context(context.movedim(1, 4)).movedim(4, 1)
        half = self.encode_half(entry)
        quarter = self.encode_quarter(half)
        quarter = quarter + self.bottom(quarter)
        half = self.decode_half(half + self.decode_quarter(quarter)) + entry
        own = self.to_full(half).movedim(1, 4) + self.detail(full.movedim(1, 4))
        inherited = (context + PARENT_DOUBT).log()
        inherited = nn.functional.interpolate(inherited, scale_factor=2, mode="trilinear")
        return own, inherited.movedim(1, 4)

    def logits(self, own: torch.Tensor, inherited: torch.Tensor) -> torch.Tensor:
        """A correction of the parent's answer, so that a level is as good from its first step."""
        return self.head(own) + self.trust_in_parent * inherited

    def probabilities(self, features: Features) -> torch.Tensor:
        # Spelt out, because ONNX Runtime's softmax takes a third of its time on so few classes.
        logits = self.logits(*features).movedim(4, 1)
        odds = (logits - logits.amax(1, keepdim=True)).clamp(min=-30).exp()
        return odds / odds.sum(1, keepdim=True)

    def forward(self, patch: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return self.probabilities(self.features(patch, context))


class CloseUp(nn.Module):
    """The probability of putamen in a box around one. It has no parent, and so errs in its own way.

    It learns every class, since the neighbours show where the putamen ends.
    """

    def __init__(self) -> None:
        super().__init__()
        full, half, quarter, eighth = CLOSE_UP_WIDTHS
        self.encode_full = _same(1, full)
        self.encode_half = nn.Sequential(_down(full, half), _same(half, half))
        self.encode_quarter = nn.Sequential(_down(half, quarter), _same(quarter, quarter))
        self.bottom = nn.Sequential(
            _down(quarter, eighth),
            _same(eighth, eighth),
            _same(eighth, eighth),
            _up(eighth, quarter),
        )
        self.decode_quarter = nn.Sequential(_same(quarter, quarter), _up(quarter, half))
        self.decode_half = nn.Sequential(_same(half, half), _up(half, full))
        self.decode_full = _same(full, full)
        self.logits = nn.Linear(full, len(CLASSES))

    def features(self, box: torch.Tensor) -> Features:
        full = self.encode_full(box)
        half = self.encode_half(full)
        quarter = self.encode_quarter(half)
        half = half + self.decode_quarter(quarter + self.bottom(quarter))
        return (self.decode_full(full + self.decode_half(half)).movedim(1, 4),)

    def forward(self, box: torch.Tensor) -> torch.Tensor:
        return self.logits(*self.features(box)).softmax(4)[..., PUTAMEN]
