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
from het_bids.anatomy.patchwork.close_up import BOX_VOXELS
from het_bids.anatomy.patchwork.pyramid import CONTEXT_SHAPE, PATCH_SHAPE
from het_bids.files.atomic import atomic_path, write_json
from het_bids.training.network import CloseUp, UNet
from het_bids.training.optimise import Recipe


def save_segmenter(
    networks: nn.ModuleList,
    recipe: Recipe,
    folder: Path,
    stripper: segmenter.Segmenter | None = None,
    close_up: CloseUp | None = None,
) -> None:
    if stripper:
        _copy(stripper, folder / segmenter.STRIPPER_FOLDER)
    for network, voxel_mm in zip(networks, recipe.voxel_sizes_mm, strict=True):
        path = segmenter.network_path(folder, voxel_mm)
        _write(network, path, patch=(1, *PATCH_SHAPE), context=CONTEXT_SHAPE)
    if close_up:
        _write(close_up, folder / segmenter.CLOSE_UP_FILE, box=(1, *BOX_VOXELS))
    written = segmenter.network_paths(folder, recipe.voxel_sizes_mm, close_up is not None)
    description = {
        "FormatVersion": segmenter.FORMAT_VERSION,
        "VoxelSizes": recipe.voxel_sizes_mm,
        "RefinesPutamen": recipe.voxel_sizes_mm[-1] == 1,
        "HasCloseUp": close_up is not None,
        "HasStripper": stripper is not None,
        "Classes": list(CLASSES),
        "SHA256": segmenter.weights_digest(written),
        "Recipe": asdict(recipe),
    }
    write_json(folder / segmenter.DESCRIPTION_FILE, description)


def load_networks(trained: segmenter.Segmenter) -> nn.ModuleList:
    """The networks of a saved segmenter, to train further."""
    networks = nn.ModuleList(UNet() for _ in trained.voxel_sizes_mm)
    for network, voxel_mm in zip(networks, trained.voxel_sizes_mm, strict=True):
        _read(network, segmenter.network_path(trained.folder, voxel_mm))
    return networks


def load_close_up(trained: segmenter.Segmenter) -> CloseUp | None:
    if not trained.has_close_up:
        return None
    _read(network := CloseUp(), trained.folder / segmenter.CLOSE_UP_FILE)
    return network


def _read(network: nn.Module, path: Path) -> None:
    graph = onnx.load(path).graph
    saved = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
    for name, tensor in network.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            tensor.copy_(torch.tensor(saved[name]))


def _copy(source: segmenter.Segmenter, folder: Path) -> None:
    """A copy, so that new shipped weights do not change what a lab's segmenter gives."""
    networks = segmenter.network_paths(source.folder, source.voxel_sizes_mm, source.has_close_up)
    for path in (*networks, source.folder / segmenter.DESCRIPTION_FILE):
        with atomic_path(folder / path.name) as partial:
            partial.write_bytes(path.read_bytes())


def _write(network: nn.Module, path: Path, **input_shapes: tuple[int, ...]) -> None:
    content = io.BytesIO()
    # The older exporter, unfolded, keeps each weight under its own name for `load_networks`.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            tuple(torch.zeros(1, *shape) for shape in input_shapes.values()),
            content,
            input_names=list(input_shapes),
            opset_version=17,
            do_constant_folding=False,
            keep_initializers_as_inputs=False,
            dynamo=False,
        )
    with atomic_path(path) as partial:
        partial.write_bytes(content.getvalue())
