"""Where the JHU Eve atlas is, and how it is fetched. It is not ours to ship."""

import hashlib
from pathlib import Path

import platformdirs

from het_bids.errors import ExitCode, InputError

COMMIT = "7c6b059d3fcf492e8f1f0a869c0589688cff8f26"
SOURCE_URL = f"https://raw.githubusercontent.com/Jfortin1/EveTemplate/{COMMIT}/inst/extdata/"
BRAIN_FILE = "JHU_MNI_SS_T1_Brain.nii.gz"
LABELS_FILE = "JHU_MNI_SS_WMPM_Type-I.nii.gz"
NAMES_FILE = "JHU_MNI_SS_WMPM_Type-I_SlicerLUT.txt"
SHA256 = {
    BRAIN_FILE: "cd630db0323e34db5f80f360b0e8924048c9aa52afae39a361614b609ad94213",
    LABELS_FILE: "5f1e4105d5973de4d6450550414d9d549a10e734ae54caab8cacfe3642581ff5",
    NAMES_FILE: "a3519421657e215160693dbedc9b7da6611535df8d822291e353c1d57537976b",
}
LICENSE = (
    "The EveTemplate package says GPL-2, and CAT12 records the atlas as CC BY-NC. "
    "Treat it as for non-commercial use."
)
ATLAS_DESCRIPTION = {
    "AtlasName": "JHU Eve white-matter parcellation, Type I",
    "License": LICENSE,
    "Description": (
        "White-matter labels and deep nuclei of one adult, carried to each diffusion scan. "
        "Table rows 200-203 (whole brainstem, midbrain, pons, medulla) are assembled from the "
        "labels within them, and have no voxels of their own in the label image."
    ),
    "ReferencesAndLinks": [f"https://github.com/Jfortin1/EveTemplate/tree/{COMMIT}"],
}


def default_atlas_dir() -> Path:
    # In the user's data folder rather than a cache, which jobs point at scratch space.
    return platformdirs.user_data_path("het_bids") / "eve"


def find_atlas(atlas_dir: Path | None) -> Path | None:
    """The checked folder: the one named, or else the default one if it has been fetched."""
    folder = atlas_dir or default_atlas_dir()
    if atlas_dir is None and not any((folder / name).exists() for name in SHA256):
        return None
    remedy = f"Run 'het fetch-atlas --atlas-dir {folder}'."
    for name, digest in SHA256.items():
        if not (path := folder / name).is_file():
            raise InputError(
                f"{path} of the Eve atlas is missing. {remedy}", ExitCode.MISSING_INPUT
            )
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            raise InputError(f"{path} is damaged, or another version of the Eve atlas. {remedy}")
    return folder


def fetch_atlas(folder: Path, source_url: str = SOURCE_URL) -> None:
    """Download the files that are missing or damaged. Each appears only once it is checked."""
    import pooch

    folder.mkdir(parents=True, exist_ok=True)
    for name, digest in SHA256.items():
        url = f"{source_url.rstrip('/')}/{name}"
        try:
            pooch.retrieve(url, f"sha256:{digest}", fname=name, path=folder)
        except ValueError as error:
            raise InputError(
                f"{url} did not give the expected file. Check the address and any proxy."
            ) from error
        except OSError as error:
            raise InputError(
                f"Could not save {url} in {folder} ({type(error).__name__}). Check the network "
                "and the folder, or fetch it on another machine and name it with --atlas-dir.",
                ExitCode.IO_ERROR,
            ) from error
        # pooch leaves it private, but a lab or a container shares one copy between users.
        (folder / name).chmod(0o644)
