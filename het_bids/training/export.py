"""Between PyTorch networks and a segmenter folder."""

import io
import warnings
from dataclasses import asdict
from pathlib import Path

import onnx
import torch
from torch import nn

from het_bids.anatomy.patchwork import segmenter
from het_bids.anatomy.patchwork.classes import CLASSES
from het_bids.anatomy.patchwork.pyramid import CONTEXT_VOXELS, PATCH_VOXELS
from het_bids.files.atomic import atomic_path, write_json
from het_bids.training.fit import Recipe
from het_bids.training.network import UNet


def save_segmenter(
    networks: nn.ModuleList,
    recipe: Recipe,
    folder: Path,
    stripper: segmenter.Segmenter | None = None,
) -> None:
    if stripper:
        _copy(stripper, folder / segmenter.STRIPPER_FOLDER)
    for network, voxel_mm in zip(networks, recipe.voxel_sizes_mm, strict=True):
        with atomic_path(segmenter.network_path(folder, voxel_mm)) as partial:
            partial.write_bytes(_as_onnx(network))
    description = {
        "FormatVersion": segmenter.FORMAT_VERSION,
        "VoxelSizes": recipe.voxel_sizes_mm,
        "RefinesPutamen": recipe.voxel_sizes_mm[-1] == 1,
        "HasStripper": stripper is not None,
        "Classes": list(CLASSES),
        "SHA256": segmenter.weights_digest(folder, recipe.voxel_sizes_mm),
        "Recipe": asdict(recipe),
    }
    write_json(folder / segmenter.DESCRIPTION_FILE, description)


def load_networks(trained: segmenter.Segmenter) -> nn.ModuleList:
    """The networks of a saved segmenter, to train further."""
    networks = nn.ModuleList(UNet() for _ in trained.voxel_sizes_mm)
    for network, voxel_mm in zip(networks, trained.voxel_sizes_mm, strict=True):
        graph = onnx.load(segmenter.network_path(trained.folder, voxel_mm)).graph
        saved = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
        for name, tensor in network.state_dict().items():
            if not name.endswith("num_batches_tracked"):
                tensor.copy_(torch.tensor(saved[name]))
    return networks


def _copy(source: segmenter.Segmenter, folder: Path) -> None:
    """A copy, so that new shipped weights do not change what a lab's segmenter gives."""
    networks = (segmenter.network_path(source.folder, size) for size in source.voxel_sizes_mm)
    for path in (*networks, source.folder / segmenter.DESCRIPTION_FILE):
        with atomic_path(folder / path.name) as partial:
            partial.write_bytes(path.read_bytes())


def _as_onnx(network: nn.Module) -> bytes:
    example = (
        torch.zeros(1, 1, *(PATCH_VOXELS,) * 3),
        torch.zeros(1, len(CLASSES), *(CONTEXT_VOXELS,) * 3),
    )
    content = io.BytesIO()
    # The older exporter, unfolded, keeps each weight under its own name for `load_networks`.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            example,
            content,
            input_names=["patch", "context"],
            opset_version=17,
            do_constant_folding=False,
            keep_initializers_as_inputs=False,
            dynamo=False,
        )
    return content.getvalue()
