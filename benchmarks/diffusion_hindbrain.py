"""Is a loss of FA in the middle cerebellar peduncles recovered from a shrunken hindbrain?

python benchmarks/diffusion_hindbrain.py WORK_DIR ATLAS_DIR [--seed N]
"""

import argparse
from pathlib import Path

import ants
import numpy as np
import pandas as pd

from het_bids.diffusion.eve import eve
from het_bids.diffusion.wmparc import wmparc
from het_bids.files.geometry import Image, bounding_box
from het_bids.files.images import read_labels, write_image
from het_bids.files.itk import to_ants
from het_bids.regions.table import CSF, EVE_PAIRS, FOURTH_VENTRICLE, MIDDLE_PEDUNCLE, PAIRED, PONS
from het_bids.simulate.atrophy import Atrophy
from het_bids.simulate.dwi import protocol, simulate_dwi
from het_bids.simulate.dwi_phantom import (
    axial_grid,
    displaced,
    distorted,
    phantom_labels,
    true_labels,
    write_run,
)
from het_bids.workflow.dwi import process_dwi

GRID = axial_grid((96, 112, 81), 2.0)
BVALS, BVECS = protocol(3, {1000: 30})
FA_LOSS, DISTORTION_MM = 0.25, 6.0
CEREBELLAR_WHITE = PAIRED["Cerebellum-White-Matter"]
VOLUME_FACTORS = {(PONS,): 0.58, CEREBELLAR_WHITE: 0.65, PAIRED["Cerebellum-Cortex"]: 0.85}


def true_peduncles(labels: Image, atlas_dir: Path) -> np.ndarray:
    """Eve's outline, carried to the phantom by ANTs: by neither of the methods under test."""
    atlas, ours = eve(atlas_dir), wmparc(labels, is_own=True).anatomy.resampled(labels.grid)
    is_white = np.isin(labels.data, [PONS, *CEREBELLAR_WHITE])
    fixed, moving = to_ants(ours), to_ants(atlas.anatomy)
    ants.config.set_ants_deterministic(False, 1)
    rough = ants.registration(
        *(ants.resample_image(i, (3, 3, 3)) for i in (fixed, moving)), "Affine"
    )
    hindbrain = ants.resample_image(to_ants(ours.cropped(bounding_box(is_white, 8))), (2, 2, 2))
    fine = ants.registration(
        hindbrain,
        moving,
        "SyNOnly",
        initial_transform=rough["fwdtransforms"][0],
        syn_metric="meansquares",
        reg_iterations=(40, 20),
    )
    carried = ants.apply_transforms(
        fixed, to_ants(atlas.layers[0]), fine["fwdtransforms"], "nearestNeighbor"
    )
    return np.isin(carried.numpy(), EVE_PAIRS["Middle-Cerebellar-Peduncle"]) & is_white


def brains(atlas_dir: Path) -> dict[str, tuple[Image, Image]]:
    """Per person: the aparcaseg labels, and the same with the peduncles marked."""
    labels = phantom_labels()
    marked = labels.with_data(
        np.where(true_peduncles(labels, atlas_dir), MIDDLE_PEDUNCLE[0], labels.data)
    )
    field = Atrophy(labels, [0, CSF, FOURTH_VENTRICLE]).displacement_mm(VOLUME_FACTORS)
    shrinking = np.array(
        [field.with_data(field.data[..., axis]).resampled(labels.grid).data for axis in range(3)]
    )
    shrunken = (displaced(labels, shrinking), displaced(marked, shrinking))
    return {"healthy": (labels, marked), "shrunken": shrunken, "diseased": shrunken}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("atlas_dir", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    rows = {}
    for name, (labels, marked) in brains(args.atlas_dir).items():
        stem, seen = args.work_dir / name, distorted(marked, DISTORTION_MM)
        loss = {MIDDLE_PEDUNCLE[0]: 1 - FA_LOSS * (name == "diseased")}
        rng = np.random.default_rng(args.seed)
        scan = simulate_dwi(seen, GRID, BVALS, BVECS, rng, fa_factor=loss)
        run = write_run(stem, scan, BVALS, BVECS, PhaseEncodingDirection="j")
        write_image(labels_path := Path(f"{stem}_labels.nii.gz"), labels)
        process_dwi(
            [run], labels_path, stem, atlas_dir=args.atlas_dir, n_threads=1, seed=0, provenance={}
        )
        rows[name] = {"pons mL": (labels.data == PONS).sum() / 1000}
        for entity in ("seg-wmparc", "atlas-Eve"):
            table = pd.read_csv(f"{stem}_{entity}_dseg.tsv", sep="\t")
            sides = table[table.name.str.endswith("Middle-Cerebellar-Peduncle")]
            rows[name][f"FA {entity}"] = np.average(sides.fa_median, weights=sides.n_voxels)
        found = read_labels(Path(f"{stem}_seg-wmparc_dseg.nii.gz")).data == PONS
        true = true_labels(distorted(labels, DISTORTION_MM), GRID).data == PONS
        rows[name]["pons Dice"] = 2 * (found & true).sum() / (found.sum() + true.sum())
    results = pd.DataFrame(rows).T
    fa = results.filter(like="FA")
    print(results.round(3), f"\n\nFA loss in %, planted {100 * FA_LOSS:.0f} in the diseased:")
    print((100 * (1 - fa / fa.loc["healthy"])).round(1).iloc[1:])


if __name__ == "__main__":
    main()
