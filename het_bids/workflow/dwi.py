"""The diffusion stage of one visit: paths in, paths out."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from het_bids.dataset.derivatives import STEMS
from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.chain import Scan, Step, clean_run, merge_and_fit
from het_bids.diffusion.eve import eve
from het_bids.diffusion.medians import on_grid, pooled, regional_medians
from het_bids.diffusion.parcellation import Parcellation, Placement
from het_bids.diffusion.placement import place
from het_bids.diffusion.quality import measure_quality, quality_flags
from het_bids.diffusion.wmparc import wmparc
from het_bids.errors import InputError
from het_bids.files.atomic import write_json
from het_bids.files.geometry import Grid, Image
from het_bids.files.images import read_labels, write_image
from het_bids.files.tsv import write_table
from het_bids.workflow.dwi_runs import Run, fittable_groups, read_run
from het_bids.workflow.t1w import template_labels_path

MAPS = {
    "fa": ("tensor", {"Description": "Fractional anisotropy"}),
    "md": ("tensor", {"Description": "Mean diffusivity", "Units": "mm^2/s"}),
    "fw": ("freewater", {"Description": "Share of the b0 signal from free water"}),
}
COLUMNS = {
    "n_voxels": {"Description": "Voxels of the region with MD from 7e-5 to 2e-3 mm^2/s"},
    "fa_median": {"Description": "Median fractional anisotropy of those voxels"},
    "md_median": {"Description": "Median mean diffusivity of those voxels", "Units": "um^2/s"},
    "fw_median": {"Description": "Median free-water fraction of those voxels"},
}


def process_dwi(
    runs: Sequence[DwiFiles],
    own_labels: Path | None,
    out_prefix: Path,
    *,
    atlas_dir: Path | None,
    n_threads: int,
    seed: int,
    preprocessed: bool = False,
    b0_threshold: float = 50,
    provenance: Mapping[str, Any],
) -> list[Path]:
    """Write a visit's maps, labels and regional tables, and return their paths.

    `own_labels` are the aparcaseg labels of the visit's T1w; without them the template's stand in.
    `preprocessed` runs are fitted as they are.
    """
    with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
        # Decompression takes one core, so the labels are prepared beside it.
        preparing = pool.submit(_parcellations, own_labels, atlas_dir)
        reading = [
            pool.submit(read_run, one, b0_threshold, preprocessed, n_threads) for one in runs
        ]
        groups, unused = fittable_groups([reading.pop(0).result() for _ in runs])
        parcellations, stored = preparing.result(), groups[0][0].stored
        steps = () if preprocessed else tuple(Step)
        # Popped, so that each uncropped series is freed once it has been cleaned.
        scans = [_fitted(groups.pop(0), steps, n_threads) for _ in range(len(groups))]
        targets = [scan.target() for scan in scans]
        # The atlas takes longest, so it starts first, and the maps fill the cores that it leaves.
        placing = [[pool.submit(place, one, to, seed) for to in targets] for one in parcellations]
        maps = [pool.submit(scan.maps, n_threads).result() for scan in scans]
        writing = [
            pool.submit(_write_map, out_prefix, name, image, stored, provenance)
            for name, image in maps[0].items()
        ]
        placements = [[future.result() for future in futures] for futures in placing]

        def write_regions(placed: Sequence[Placement]) -> list[Path]:
            quality = measure_quality(scans, placed)
            sidecar = {
                **provenance,
                "Steps": _steps(scans, maps, placed[0], own_labels is not None),
                "Quality": quality,
                "QualityFlags": quality_flags(quality),
                "SeparateFits": len(scans),
                "UnusedRuns": [run.files.image.name for run in unused],
            }
            tables = list(map(regional_medians, placed, maps))
            table = pooled(tables, [len(scan.signals) for scan in scans])
            stem = f"{out_prefix}{STEMS[placed[0].name]}"
            paths = [Path(stem + suffix) for suffix in (".nii.gz", ".tsv", ".json")]
            write_image(paths[0], on_grid(placed[0].layers[0], stored))
            write_table(paths[1], table, COLUMNS, sidecar)
            return paths

        writing += [pool.submit(write_regions, placed) for placed in placements]
        return [path for future in writing for path in future.result()]


def _parcellations(own_labels: Path | None, atlas_dir: Path | None) -> list[Parcellation]:
    labels = read_labels(own_labels or template_labels_path())
    if not labels.data.any():
        raise InputError(f"{own_labels} has no labels. Check that the T1w shows a head.")
    atlases = [] if atlas_dir is None else [eve(atlas_dir)]
    return [*atlases, wmparc(labels, is_own=own_labels is not None)]


def _fitted(group: Sequence[Run], steps: Sequence[Step], n_threads: int) -> Scan:
    cleaned = [clean_run(run.series, str(run.files.image), steps, n_threads) for run in group]
    return merge_and_fit(cleaned, n_threads)


def _write_map(
    prefix: Path, name: str, image: Image, stored: Grid, provenance: Mapping[str, Any]
) -> list[Path]:
    model, description = MAPS[name]
    stem = f"{prefix}_model-{model}_param-{name}_dwimap"
    image_path, sidecar_path = Path(f"{stem}.nii.gz"), Path(f"{stem}.json")
    write_image(image_path, on_grid(image, stored))
    write_json(sidecar_path, {**description, "SkullStripped": True, **provenance})
    return [image_path, sidecar_path]


def _steps(
    scans: Sequence[Scan], maps: Sequence[Mapping[str, Image]], placed: Placement, has_t1w: bool
) -> list[str]:
    ran = {step for scan in scans for run in scan.runs for step in run.steps}
    source = "the person's anatomical labels" if has_t1w else "the template's labels"
    source = "the Eve atlas" if placed.name == "Eve" else source
    phrases = {
        "brain masking": True,
        **{step.value: step in ran for step in Step},
        "alignment and merging of runs": any(len(scan.runs) > 1 for scan in scans),
        "a non-linear least-squares tensor fit on all shells": True,
        "a two-compartment free-water fit": any("fw" in one for one in maps),
        f"non-linear registration of {source} to the scan (ANTs, then demons)": True,
        "pooling of regional medians over encodings that were fitted apart": len(scans) > 1,
    }
    return [phrase for phrase, applies in phrases.items() if applies]
