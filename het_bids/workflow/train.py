"""Trains a segmenter from label maps, from labelled scans, or from both."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from het_bids.anatomy.patchwork.classes import PUTAMEN
from het_bids.anatomy.patchwork.pyramid import LEVEL_VOXEL_MM
from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.anatomy.prediction import Predictor
from het_bids.anatomy.reference import Numbering
from het_bids.dataset.labelled import LABEL_NAMES, T1W_NAMES, find_images, paired
from het_bids.errors import ExitCode, InputError
from het_bids.files.images import read_labels, read_volume
from het_bids.training.export import load_close_up, load_networks, save_segmenter
from het_bids.training.fit import fit, fit_close_up
from het_bids.training.optimise import Recipe
from het_bids.training.patches import most_attended
from het_bids.training.scans import LabelledScan
from het_bids.training.synthesis import SyntheticHeads
from het_bids.training.tissues import tissues_of

log = logging.getLogger(__name__)

FROM_SCRATCH = Recipe(n_steps=13500, learning_rate=6e-3)
# The coarse levels have little left to learn, and err less on scans like those they learnt from.
FINE_TUNING = Recipe(
    n_steps=8000,
    learning_rate=3e-3,
    patches=(2, 2, 8),
    steps_per_head=20,
    parent_odds_sd=0.3,
    uses_muon=True,
)


@dataclass(frozen=True)
class TrainSettings:
    """Scans fine-tune `start_dir` (default: the shipped weights); label maps alone start afresh."""

    out_dir: Path
    scans_dir: Path | None
    labels_dir: Path | None
    label_maps_dir: Path | None
    numbering: Numbering
    start_dir: Path | None
    from_scratch: bool
    single_level: bool
    n_steps: int | None
    nprocs: int
    random_seed: int


def train_segmenter(settings: TrainSettings) -> None:
    has_start = bool(settings.scans_dir or settings.start_dir)
    afresh = settings.from_scratch or settings.single_level or not has_start
    start = Segmenter.open(settings.start_dir) if has_start else None
    to_tune = None if afresh else start
    scans: list[LabelledScan] = []
    heads: list[SyntheticHeads] = []
    files: list[Path] = []
    if settings.scans_dir and start:
        labels = find_images(settings.labels_dir or settings.scans_dir, LABEL_NAMES)
        pairs = paired(labels, find_images(settings.scans_dir, T1W_NAMES), settings.scans_dir)
        predictor = Predictor(start, settings.nprocs)
        for label_path, t1w_path in tqdm(pairs.values(), "Reading scans", disable=None):
            scans.append(_labelled_scan(t1w_path, label_path, settings.numbering, predictor))
            files += [t1w_path, label_path]
    if settings.label_maps_dir:
        for path in tqdm(_label_maps(settings.label_maps_dir), "Reading label maps", disable=None):
            heads.append(_synthetic_heads(path))
            files.append(path)
    sources: list[LabelledScan | SyntheticHeads] = [*scans, *heads]
    drawn_classes = {index for scan in scans for index in scan.drawn_classes}
    # Weights that meet no skull soon take scalp for cortex.
    meets_skulls = bool(heads) or not all(scan.is_stripped for scan in scans)
    stripper = None if meets_skulls or not start else start.stripper or start

    digest = hashlib.sha256(repr(settings.numbering).encode())
    for path in files:
        digest.update(path.read_bytes())
    origin = to_tune.name if to_tune else "scratch"
    recipe = FROM_SCRATCH if afresh else FINE_TUNING
    if settings.single_level or (to_tune and to_tune.voxel_sizes_mm != LEVEL_VOXEL_MM):
        recipe = replace(recipe, voxel_sizes_mm=(2,), patches=(15,))
    recipe = replace(
        recipe,
        n_steps=settings.n_steps or recipe.n_steps,
        seed=settings.random_seed,
        data=f"{len(sources)} heads ({digest.hexdigest()[:8]}), from {origin}",
        focus=most_attended(drawn_classes) if drawn_classes else None,
    )
    initial = load_networks(to_tune) if to_tune else None
    networks = fit(sources, recipe, settings.out_dir / "checkpoint.pt", initial, settings.nprocs)

    close_up = load_close_up(to_tune) if to_tune else None
    if recipe.voxel_sizes_mm == LEVEL_VOXEL_MM and (heads or PUTAMEN in drawn_classes):
        log.info("Now the close-up of the putamen.")
        if to_tune and not close_up:  # fine-tuning may be too short to learn one from nothing
            close_up = load_close_up(Segmenter.open())
        boxes, checkpoint = [one.close_up for one in sources], settings.out_dir / "close-up.pt"
        close_up = fit_close_up(boxes, _for_close_up(recipe), checkpoint, close_up, settings.nprocs)
    save_segmenter(networks, recipe, settings.out_dir, stripper, close_up)
    log.info(
        "Done. Use it with: het-bids BIDS_DIR OUT participant --segmenter %s", settings.out_dir
    )


def _for_close_up(recipe: Recipe) -> Recipe:
    return replace(recipe, n_steps=(recipe.n_steps + 1) // 2, patches=(2,), uses_muon=True)


def _labelled_scan(
    t1w: Path, labels: Path, numbering: Numbering, predictor: Predictor
) -> LabelledScan:
    image, drawn = read_volume(t1w), read_labels(labels)
    classes = drawn.with_data(numbering.classes(drawn.data))
    try:
        return LabelledScan(image, classes, predictor)
    except InputError as error:
        raise InputError(f"{labels} with {t1w.name}: {error}") from error


def _label_maps(folder: Path) -> list[Path]:
    if not (paths := sorted([*folder.glob("*.nii*"), *folder.glob("*.mgz")])):
        raise InputError(f"{folder} has no label maps. Check --label-maps.", ExitCode.MISSING_INPUT)
    return paths


def _synthetic_heads(path: Path) -> SyntheticHeads:
    label_map = read_labels(path)
    try:
        return SyntheticHeads(tissues_of(label_map))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
