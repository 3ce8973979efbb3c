import json
import shutil

import numpy as np
import pandas as pd
import pytest

from het_bids.cli.main import het, het_bids
from het_bids.dataset.derivatives import VOLUMES_STEM, write_volumes
from het_bids.dataset.records import Record, Result
from het_bids.dataset.scans import Visit
from het_bids.files.geometry import Image
from het_bids.files.images import write_image
from het_bids.files.tsv import write_table
from het_bids.regions.table import APARCASEG_NAMES, PAIRED, PONS, WMPARC_NAMES
from het_bids.simulate.clinic import with_clinic
from het_bids.simulate.cohort import CohortDesign, simulate_cohort
from het_bids.workflow.pages import refresh_visit

HOSTILE = '<img src=x onerror=alert(1)> $\\frac$ & "co"'
DIAGNOSES = ["CON"] * 5 + ["PD"] * 5 + ["MSA-C"] * 4 + ["MSA-P"] * 4 + [HOSTILE]
PLANTED = {"MSA-C": (PONS, *PAIRED["Cerebellum-White-Matter"]), "MSA-P": PAIRED["Putamen"]}


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def het_table():
    def run(table, folder, *options):
        table.to_csv(folder / "table.csv", index=False)
        quick = ["--nprocs=1", "--cv-seeds=1", *map(str, options)]
        return het(["table", str(folder / "table.csv"), str(folder), *quick])

    return run


@pytest.fixture(scope="session")
def cohort():
    design = CohortDesign(n_controls=10, n_msa_c=7, n_msa_p=6, n_pd=10, site_sd=0.3)
    table = with_clinic(simulate_cohort(design, seed=1), seed=1)
    return table.assign(scanner=np.where(table.index == 31, "new", "old"))


@pytest.fixture(scope="session")
def reported(tmp_path_factory, het_table, cohort):
    """The `group` folder of `het table` on `cohort`."""
    folder = tmp_path_factory.mktemp("reported")
    assert het_table(cohort, folder) == 0
    return folder / "group"


def phantom():
    """A box of brain, with a putamen on the left only, and a pons."""
    labels = np.zeros((40, 44, 40), np.int16)
    labels[4:36, 4:40, 4:36] = PAIRED["Cerebral-White-Matter"][0]
    labels[11:15, 20:28, 20:26] = PAIRED["Putamen"][0]
    labels[17:23, 14:20, 6:12] = PONS
    return Image(labels, np.diag([3.0, 3, 3, 1]))


def finish_visit(bids, out, visit, damaged=(), severity=1.0, images=False, stages=("anat", "dwi")):
    """Writes what the participant level would, without its minutes of work."""
    record = Record.of(out, visit)
    own = np.random.default_rng(list(visit.participant.encode()))
    noise = np.random.default_rng(list(str(visit).encode()))
    source = f"{visit.folder.as_posix()}/anat/{visit}_T1w.nii.gz"
    labels = phantom()
    write_image(bids / source, labels.with_data(np.where(labels.data > 0, 100, 0)))

    def measured(names, typical, change):
        factors = np.where(np.isin(list(names), damaged), 1 + change * severity, 1)
        return (
            typical
            * factors
            * own.lognormal(0, 0.04, len(names))
            * noise.lognormal(0, 0.01, len(names))
        )

    sidecar = {"Sources": [f"bids:raw:{source}"], "Scanner": None, "QualityFlags": []}
    for stage in stages:
        prefix = record.folder / stage / str(visit)
        if stage == "anat":
            volumes = dict(zip(APARCASEG_NAMES, measured(APARCASEG_NAMES, 5000, -0.3), strict=True))
            extras = {"Steps": ["segmentation"], "Quality": {"ContrastToNoise": 3.1}}
            extras["TotalIntracranialVolume"] = 1.5e6
            write_volumes(prefix, APARCASEG_NAMES, volumes, sidecar | extras)
            pictures = {VOLUMES_STEM: labels}
        else:
            table = pd.DataFrame({"index": list(WMPARC_NAMES), "name": WMPARC_NAMES.values()})
            table = table.assign(n_voxels=50, md_median=measured(WMPARC_NAMES, 750, 0.25))
            quality = {"MeanMotionMm": 0.4, "MotionPerVolumeMm": [0, 0.4, 0.9]}
            extras = {"Steps": ["denoising", "a tensor fit"], "Quality": quality}
            write_table(
                prefix.with_name(f"{visit}_seg-wmparc_dseg.tsv"), table, {}, sidecar | extras
            )
            fa = labels.with_data(np.where(labels.data > 0, 0.5, np.nan).astype(np.float32))
            pictures = {"_seg-wmparc_dseg": labels, "_model-tensor_param-fa_dwimap": fa}
        for stem, image in pictures.items() if images else ():
            write_image(prefix.with_name(f"{visit}{stem}.nii.gz"), image)
        outputs = {f"{stage}/{p.name}": p.stat().st_size for p in sorted(prefix.parent.iterdir())}
        settings = {"WithEve": False, "Segmenter": "phantom", "Severity": severity}
        record.results[f"{stage}/{visit}"] = Result(stage, "phantom", settings, {}, outputs)
    record.save()
    refresh_visit(bids, out, visit)


@pytest.fixture(scope="session", name="finish_visit")
def finish_visit_fixture():
    return finish_visit


@pytest.fixture(scope="session")
def run_group():
    quick = ["--nprocs=1", "--cv-seeds=1", "--skip-bids-validation"]
    return lambda bids, out, *more: het_bids(
        [str(bids), str(out), "group", *quick, *map(str, more)]
    )


@pytest.fixture(scope="session")
def study(tmp_path_factory, run_group):
    """A dataset and its output, after the group level.

    sub-11 has pictures, sub-02 a flagged visit, sub-03 a failed one, and sub-04 an excluded one.
    """
    bids, out = (tmp_path_factory.mktemp(name) for name in ("bids", "out"))
    people = [f"sub-{number:02}" for number in range(1, len(DIAGNOSES) + 1)]
    table = pd.DataFrame({"participant_id": people, "diagnosis": DIAGNOSES, "age": 60})
    table.to_csv(bids / "participants.tsv", sep="\t", index=False)
    description = {"Name": f"Simulated {HOSTILE}", "BIDSVersion": "1.11.1"}
    (bids / "dataset_description.json").write_text(json.dumps(description))
    for person, diagnosis in zip(people, DIAGNOSES, strict=True):
        for session, severity in (("ses-2", 1), ("ses-10", 1.2)):
            visit, damaged = Visit(person, session), PLANTED.get(diagnosis, ())
            finish_visit(bids, out, visit, damaged, severity, images=person == "sub-11")
    record = Record.of(out, Visit("sub-02", "ses-10"))
    path = record.folder / f"anat/sub-02_ses-10{VOLUMES_STEM}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"QualityFlags": [HOSTILE]}))
    record.results["anat/sub-02_ses-10"].outputs[f"anat/{path.name}"] = path.stat().st_size
    record.save()
    record = Record.of(out, Visit("sub-03", "ses-10"))
    Record(record.path, failures={"anat": "the image is cut short"}).save()
    (bids / "leave.tsv").write_text("participant_id\tsession_id\treason\nsub-04\tses-10\tmoved\n")
    assert run_group(bids, out, "--visit-interval=12", "--exclude-visits", bids / "leave.tsv") == 0
    return bids, out


@pytest.fixture
def study_copy(study, tmp_path):
    return tuple(shutil.copytree(folder, tmp_path / folder.name) for folder in study)
