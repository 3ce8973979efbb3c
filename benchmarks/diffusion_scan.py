"""The simulated scan of the HET paper's size that the diffusion benchmarks share."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.scheme import Scheme, world_axes
from het_bids.diffusion.tensor import fit_free_water, fit_tensor
from het_bids.files.geometry import Image
from het_bids.files.images import write_image
from het_bids.regions.table import PAIRED, PONS
from het_bids.simulate.dwi import Artefacts, acquire, draw_artefacts, protocol, with_noise
from het_bids.simulate.dwi_phantom import axial_grid, phantom_labels, write_run
from het_bids.simulate.dwi_tissue import draw_tissue

GRID = axial_grid((116, 116, 81), 2.0)
BVALS, BVECS = protocol(16, {1000: 48, 2000: 64})
FREE_WATER_RISE = 0.10
WET_LABELS = (*PAIRED["Cerebellum-White-Matter"], PONS, *PAIRED["Putamen"])


@dataclass(frozen=True)
class Study:
    """`truth` holds maps fitted to the same brain scanned without noise, ringing or artefacts."""

    run: DwiFiles
    labels_path: Path
    artefacts: Artefacts
    truth: dict[str, Image]


def paper_scan(folder: Path, seed: int = 0, *, wet: bool = False) -> Study:
    """Simulate it in `folder`, unless it is there already. `wet` raises the free water."""
    stem = folder / f"seed-{seed}{'-wet' * wet}"
    if (saved := stem.with_suffix(".pickle")).exists():
        return pickle.loads(saved.read_bytes())
    folder.mkdir(parents=True, exist_ok=True)
    labels, rng = phantom_labels(), np.random.default_rng(seed)
    rise = dict.fromkeys(WET_LABELS, FREE_WATER_RISE * wet)
    tissue = draw_tissue(labels, rng, free_water_rise=rise)
    rng = np.random.default_rng([seed, wet])
    artefacts = draw_artefacts(
        GRID, BVALS, BVECS, rng, motion=3, eddy_strain=0.008, dropout_share=0.02
    )
    scan = with_noise(acquire(tissue, GRID, BVALS, BVECS, artefacts), 25, rng)
    run = write_run(stem, scan, BVALS, BVECS, PhaseEncodingDirection="j")
    write_image(labels_path := folder / "labels.nii.gz", labels)
    truth = {} if wet else ideal_maps(acquire(tissue, GRID, BVALS, BVECS))
    saved.write_bytes(pickle.dumps(study := Study(run, labels_path, artefacts, truth)))
    return study


def ideal_maps(scan: Image) -> dict[str, Image]:
    scheme = Scheme(BVALS, BVECS @ world_axes(GRID.affine, fsl_convention=True).T)
    head = scan.data[..., 0] > 100
    signals = scan.data[head].T
    fit = fit_tensor(signals, scheme)
    maps = {}
    for name, values in (("fa", fit.fa), ("md", fit.md), ("fw", fit_free_water(signals, scheme))):
        maps[name] = Image(np.full(GRID.shape, np.nan, np.float32), GRID.affine)
        maps[name].data[head] = values
    return maps
