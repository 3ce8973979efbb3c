"""What one visit costs, stage by stage, beside SAMSEG, MRtrix and ANTs in the same run.

python benchmarks/visit_speed.py DATA_DIR WORK_DIR --samseg RUN_SAMSEG

The T1w is a real 1 mm whole head, and the DWI a simulated one of the HET paper's size. They are
not of one person, so only their cost counts. Two threads need two idle cores.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from anatomy_study import add_scan, participant
from cost import PROGRAMS, cost, cost_of_call
from diffusion_scan import BVALS, paper_scan

from het_bids.diffusion.chain import clean_run, merge_and_fit
from het_bids.files.atomic import write_json
from het_bids.files.images import read_series, write_image
from het_bids.workflow.dwi import process_dwi
from het_bids.workflow.dwi_runs import read_run

REGISTERED_VOLUMES = (20, 50, 80, 110)
N_PAIRS = 3
MRTRIX = ["dwidenoise", "mrdegibbs", "dwi2tensor"]
PEERS = {
    "participant, T1w": ["SAMSEG"],
    "raw DWI to maps": MRTRIX,
    "diffusion stage": MRTRIX,
    "participant, T1w and DWI": ["SAMSEG", *MRTRIX, "ANTs per volume"],
    "het-bids --help": ["import ants, shap"],
}


def mrtrix(work: Path) -> dict[str, dict[str, float]]:
    study = paper_scan(work)
    mask, denoised, unringed = (work / name for name in ("mask.nii", "a.mif", "b.mif"))
    write_image(mask, study.truth["md"].with_data(np.isfinite(study.truth["md"].data)))
    gradients = ("-fslgrad", study.run.bvec, study.run.bval)
    arguments = [
        (study.run.image, denoised, "-mask", mask),
        (denoised, unringed),
        (unringed, work / "tensor.mif", "-mask", mask, *gradients),
    ]
    common = ("-nthreads", 0, "-quiet", "-force")
    return {name: cost(name, *own, *common) for name, own in zip(MRTRIX, arguments, strict=True)}


def ants_per_volume(work: Path) -> dict[str, float]:
    """Scaled up from a few volumes, each with ANTs's default affine to the first b0."""
    scan = read_series(paper_scan(work).run.image)
    for number in (0, *REGISTERED_VOLUMES):
        write_image(work / f"volume-{number}.nii", scan.with_data(scan.data[..., number]))
    sample, factor = cost_of_call(_register, work), (len(BVALS) - 1) / len(REGISTERED_VOLUMES)
    return sample | {name: sample[name] * factor for name in ("CPU s", "wall s")}


def _register(work: Path) -> None:
    import ants

    b0, *others = (ants.image_read(f"{work}/volume-{n}.nii") for n in (0, *REGISTERED_VOLUMES))
    with TemporaryDirectory() as folder:
        for volume in others:
            ants.registration(b0, volume, "Affine", outprefix=f"{folder}/")


def _maps(work: Path) -> None:
    series = read_run(paper_scan(work).run, 50, False, 1).series
    scan = merge_and_fit([clean_run(series, "simulation")])
    for name, values in (("fa", scan.fit.fa), ("md", scan.fit.md)):
        write_image(work / f"{name}.nii.gz", scan.as_image(values))


def _stage(work: Path, atlas_dir: Path, n_threads: int) -> None:
    study, options = paper_scan(work), {"atlas_dir": atlas_dir, "seed": 0, "provenance": {}}
    process_dwi([study.run], study.labels_path, work / "sub-01", n_threads=n_threads, **options)


def ours(t1w: Path, work: Path, atlas_dir: Path) -> dict[str, dict[str, float]]:
    run, dwi = paper_scan(work).run, work / "bids/sub-01/dwi"
    add_scan(work / "bids", "01", t1w)
    write_json(dwi / "sub-01_dwi.json", run.metadata)
    for path in run.paths:
        shutil.copyfile(path, dwi / f"sub-01_dwi{''.join(path.suffixes)}")

    def afresh(*options: object) -> dict[str, float]:
        shutil.rmtree(work / "out", ignore_errors=True)
        return participant(work / "bids", work / "out", "--atlas-dir", atlas_dir, *options)

    cost_of_call(_stage, work, atlas_dir, 2)  # compiles the kernels, as a first job does for all
    # In turn and more than once, because the machine's drift is as large as the margin.
    pairs = [[cost_of_call(_stage, work, atlas_dir, n) for n in (1, 2)] for _ in range(N_PAIRS)]
    print("Speed-up on 2 threads:", [round(one["wall s"] / two["wall s"], 2) for one, two in pairs])
    one, two = (pd.DataFrame(runs).median().to_dict() for runs in zip(*pairs, strict=True))
    return {
        "participant, T1w": afresh("--anat-only", "--nprocs", 1),
        "raw DWI to maps": cost_of_call(_maps, work),
        "diffusion stage": one,
        "diffusion stage, 2 threads": two,
        "participant, T1w and DWI": afresh("--nprocs", 1),
        "participant, T1w and DWI, 2 threads": afresh("--nprocs", 2),
        "het-bids --help": cost(PROGRAMS / "het-bids", "--help", quiet=True),
        "import ants, shap": cost(sys.executable, "-c", "import ants, shap"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--samseg", type=Path, help="without it, no peer is run")
    args = parser.parse_args()
    (t1w,) = args.data.glob("bids-scans/sub-aomic/*/anat/*_T1w.nii.gz")
    rows = ours(t1w, args.work, args.data / "eve")
    if args.samseg:
        print("Ours are timed; the peers follow.", flush=True)
        options = ("-i", t1w, "-o", args.work / "samseg", "--threads", 1)
        rows["SAMSEG"] = cost(args.samseg, *options, quiet=True)
        rows |= mrtrix(args.work) | {"ANTs per volume": ants_per_volume(args.work)}
    table = pd.DataFrame(rows).T
    peers_s = {name: table["CPU s"].reindex(PEERS[name]).sum(skipna=False) for name in PEERS}
    table["peers over ours"] = pd.Series(peers_s) / table["CPU s"]
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
