"""The anatomical stage of one visit: paths in, paths out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.anatomy.pipeline import Anatomy, segment_t1w
from het_bids.dataset.derivatives import VOLUMES_STEM, scanner_of, write_volumes
from het_bids.dataset.inheritance import entities_of, metadata_of
from het_bids.errors import InputError
from het_bids.files.images import read_grid, read_volume, write_image
from het_bids.regions.table import APARCASEG_NAMES
from het_bids.regions.template import template_brain

STEPS = [
    "brain extraction",
    "N4 bias correction and contrast normalisation",
    "segmentation by a hierarchical patch network",
    "registration to the MNI 2009c template (ANTs affine, then demons)",
    "naming of the Desikan-Killiany regions",
    "division of the brainstem at the pontine notches",
]
CUT_MEDULLA_STEP = "estimation of the part of the medulla that the scan cut off"


def process_t1w(
    root: Path,
    candidates: Sequence[Path],
    out_prefix: Path,
    segmenter: Segmenter,
    n_threads: int,
    provenance: Mapping[str, Any],
) -> None:
    """Write the labels and volumes of the best of a visit's T1w scans."""
    path, anatomy = _best_segmentation(candidates, segmenter, n_threads)
    is_cut = anatomy.quality.measures["MedullaShareCutOff"] > 0
    sidecar = {
        **provenance,
        "Sources": [f"bids:raw:{path.relative_to(root).as_posix()}"],
        "UnusedRuns": [other.name for other in candidates if other != path],
        "Scanner": scanner_of(metadata_of(root, path)),
        "TotalIntracranialVolume": anatomy.intracranial_mm3 and round(anatomy.intracranial_mm3),
        "AffineHeadSize": round(anatomy.affine_head_size_mm3),
        "SkullStripped": anatomy.intracranial_mm3 is None,
        "Steps": [*STEPS, CUT_MEDULLA_STEP] if is_cut else STEPS,
        "Quality": anatomy.quality.measures,
        "QualityFlags": anatomy.quality.flags,
    }
    volumes_mm3 = {label: round(volume, 1) for label, volume in anatomy.volumes_mm3.items()}
    write_image(Path(f"{out_prefix}{VOLUMES_STEM}.nii.gz"), anatomy.labels)
    write_volumes(out_prefix, APARCASEG_NAMES, volumes_mm3, sidecar)


def _best_segmentation(
    candidates: Sequence[Path], segmenter: Segmenter, n_threads: int
) -> tuple[Path, Anatomy]:
    """The first scan that is not flagged: without contrast agent, finest, then latest.

    A scan is usually repeated because the earlier one was poor.
    """

    def preference(path: Path) -> tuple[bool, float]:
        return "ce" in entities_of(path.name), round(read_grid(path).voxel_volume_mm3, 1)

    def segment(path: Path) -> tuple[Path, Anatomy]:
        t1w = read_volume(path)
        try:
            return path, segment_t1w(t1w, segmenter, n_threads)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    latest_first = candidates[::-1]
    first, *others = sorted(latest_first, key=preference)
    best = segment(first)
    for path in others:
        if not best[1].quality.flags:
            break
        with suppress(InputError):
            best = min(best, segment(path), key=lambda pair: len(pair[1].quality.flags))
    return best


def template_labels_path() -> Path:
    """Our labels of the template, which stand in for a visit without a T1w. They are made once."""
    name = f"template-{version('het_bids')}-{Segmenter.open().name}.nii.gz"
    path = platformdirs.user_cache_path("het_bids") / name
    if not path.exists():
        write_image(path, segment_t1w(template_brain()).labels)
    return path
