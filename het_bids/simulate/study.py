"""A small longitudinal BIDS study with known disease. Effect sizes follow published MSA cohorts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from het_bids.dataset.derivatives import BIDS_VERSION
from het_bids.dataset.scans import Visit
from het_bids.files.atomic import write_json, write_text
from het_bids.files.geometry import Grid
from het_bids.files.images import write_image
from het_bids.files.tsv import write_tsv
from het_bids.regions.table import PAIRED, PONS
from het_bids.simulate.dwi import protocol, simulate_dwi
from het_bids.simulate.head import TemplateHead
from het_bids.threads import stream

NAME = "Simulated MSA and PD study (het demo)"
DWI_VOXEL_MM = 4
# People, and how many of them come back after a year.
GROUPS = {"CON": (6, 1), "PD": (6, 3), "MSA-C": (4, 3), "MSA-P": (4, 3)}
LABELS = {"Pons": (PONS,), **PAIRED}
# Relative change at typical severity, as (MSA-C, MSA-P).
CHANGES = {
    "volume": {
        "Pons": (-0.38, -0.22),
        "Cerebellum-White-Matter": (-0.35, -0.18),
        "Cerebellum-Cortex": (-0.16, -0.08),
        "Putamen": (-0.12, -0.35),
        "Pallidum": (-0.08, -0.2),
    },
    "fa": {"Pons": (-0.22, -0.1), "Cerebellum-White-Matter": (-0.28, -0.12)},
    "md": {
        "Pons": (0.18, 0.08),
        "Cerebellum-White-Matter": (0.22, 0.1),
        "Putamen": (0.05, 0.14),
    },
}
BETWEEN_PEOPLE_SD = {"volume": 0.04, "fa": 0.02, "md": 0.015}
# Score of a control, of PD, and of MSA at typical severity; then its SD.
CLINICAL_SCORES = {
    "umsars_total": (1, 16, 34, 2.0),
    "cass_total": (0.5, 1.5, 5, 0.8),
    "compass_select": (5, 18, 42, 5.0),
    "tst_percent": (3, 8, 55, 6.0),
}


@dataclass(frozen=True)
class SimulatedVisit:
    """`severity` is 0 without MSA and about 1 at a first visit with it."""

    visit: Visit
    person_number: int
    diagnosis: str
    years: float
    severity: float


def plan_visits(seed: int, groups: Mapping[str, tuple[int, int]] = GROUPS) -> list[SimulatedVisit]:
    rng, visits = np.random.default_rng([seed, 0]), []
    people = [
        (name, n < returning) for name, (size, returning) in groups.items() for n in range(size)
    ]
    for number, (diagnosis, returns) in enumerate(people, 1):
        is_msa = diagnosis.startswith("MSA")
        severity, per_year = is_msa * rng.uniform(0.7, 1.15), is_msa * rng.uniform(0.1, 0.35)
        for session, years in enumerate([0, rng.normal(1, 0.05)][: 1 + returns], 1):
            visit = Visit(f"sub-{number:02d}", f"ses-{session}")
            visits.append(
                SimulatedVisit(visit, number, diagnosis, years, severity + per_year * years)
            )
    return visits


def write_study(
    root: Path, visits: list[SimulatedVisit], template: TemplateHead, seed: int, n_threads: int
) -> Iterator[Visit]:
    """Write the dataset, yielding each visit when its scans are there."""
    _write_tables(root, visits, np.random.default_rng([seed, 1]))
    bvals, bvecs = protocol(2, {1000: 14})
    write_text(root / "dwi.bval", " ".join(f"{bval:g}" for bval in bvals) + "\n")
    write_text(
        root / "dwi.bvec", "".join(" ".join(map(str, row)) + "\n" for row in bvecs.T.round(6))
    )
    write_json(root / "dataset_description.json", {"Name": NAME, "BIDSVersion": BIDS_VERSION})

    def write_scans(number: int, one: SimulatedVisit) -> Visit:
        rng, person_seed = np.random.default_rng([seed, 2, number]), [seed, 3, one.person_number]
        factors = _factors(one, np.random.default_rng([seed, 4, one.person_number]))
        head = template.scan(person_seed, factors["volume"], rng)
        fa, md = ({n: f for group, f in factors[m].items() for n in group} for m in ("fa", "md"))
        grid = Grid.around(head.t1w.grid.corners_mm, DWI_VOXEL_MM)
        dwi = simulate_dwi(head.labels, grid, bvals, bvecs, rng, fa_factor=fa, md_factor=md, snr=35)
        folder = root / one.visit.folder
        write_image(folder / "anat" / f"{one.visit}_T1w.nii.gz", head.t1w)
        write_image(folder / "dwi" / f"{one.visit}_dwi.nii.gz", dwi.with_data(dwi.data.astype(int)))
        return one.visit

    return stream(lambda number: write_scans(number, visits[number]), range(len(visits)), n_threads)


def _factors(
    one: SimulatedVisit, person: np.random.Generator
) -> dict[str, dict[tuple[int, ...], float]]:
    subtype = int(one.diagnosis == "MSA-P")
    return {
        modality: {
            LABELS[name]: (1 + change[subtype]) ** one.severity
            * person.lognormal(0, BETWEEN_PEOPLE_SD[modality])
            for name, change in changes.items()
        }
        for modality, changes in CHANGES.items()
    }


def _write_tables(root: Path, visits: list[SimulatedVisit], rng: np.random.Generator) -> None:
    people = []
    for participant in dict.fromkeys(one.visit.participant for one in visits):
        own = [one for one in visits if one.visit.participant == participant]
        diagnosis = own[0].diagnosis
        people.append((participant, diagnosis, round(rng.normal(61, 6), 1), rng.choice(["F", "M"])))
        first_day = datetime(2020, 1, 6, 9) + timedelta(days=int(rng.integers(365)))
        sessions = pd.DataFrame({"session_id": [one.visit.session for one in own]})
        days = [timedelta(days=round(365.25 * one.years)) for one in own]
        sessions["acq_time"] = [(first_day + elapsed).isoformat() for elapsed in days]
        for name, (control, parkinson, msa, sd) in CLINICAL_SCORES.items():
            typical = {"CON": control, "PD": parkinson}.get(diagnosis)
            scores = [typical or msa * one.severity for one in own] + rng.normal(0, sd, len(own))
            sessions[name] = np.maximum(np.round(scores), 0)
        write_tsv(root / participant / f"{participant}_sessions.tsv", sessions)
    columns = ["participant_id", "diagnosis", "age", "sex"]
    write_tsv(root / "participants.tsv", pd.DataFrame(people, columns=columns))
