"""Recovery of losses warped into real scans, and the weights that both levels learn from them.

python benchmarks/anatomy_atrophy.py DATA_DIR WORK_DIR recovery|weights

`recovery` shares WORK_DIR with anatomy_accuracy.py. The truth is the warp's effect on our
outline of the unwarped scan, so it does not depend on how well the warp met its target.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from anatomy_study import add_scan, atrophy_of, labels_path, participant, volumes_ml
from cost import PROGRAMS, cost

from het_bids.files.images import read_labels, read_volume
from het_bids.files.tsv import write_tsv
from het_bids.regions.table import BRAINSTEM_PARTS, PAIRED, PONS
from het_bids.simulate.atrophy import warped
from het_bids.simulate.study import CHANGES, LABELS

STRUCTURES = {
    "Putamen": PAIRED["Putamen"],
    "Brain-Stem": tuple(BRAINSTEM_PARTS),
    "Cerebellum": (*PAIRED["Cerebellum-Cortex"], *PAIRED["Cerebellum-White-Matter"]),
}
PARTS = {name: (label,) for label, name in BRAINSTEM_PARTS.items()}
# A scan and the share lost by all three structures, or by the pons alone.
CASES = [
    ("1003", 0.1),
    ("1113", 0.25),
    ("1005", 0.4),
    ("1119", 0.4),
    ("1018", "pons"),
    ("1125", "pons"),
]


def recovery(data: Path, work: Path) -> None:
    scans = {name: data / f"manual-labels/test/{name}_T1w.nii.gz" for name, _ in CASES}
    for name, t1w in scans.items():
        add_scan(work / "bids", name, t1w)
    participant(work / "bids", work / "ours")
    imposed = {}
    for name, loss in CASES:
        groups = PARTS if loss == "pons" else STRUCTURES
        factors = {(PONS,): 0.7} if loss == "pons" else dict.fromkeys(groups.values(), 1 - loss)
        field = atrophy_of(work / "ours", name).displacement_mm(factors)
        add_scan(work / "shrunk", name, warped(read_volume(scans[name]), field))
        labels = read_labels(labels_path(work / "ours", name))
        for region, numbers in groups.items():
            mask = labels.with_data(np.isin(labels.data, numbers).astype(np.float32))
            imposed[name, region] = 1 - warped(mask, field, order=1).data.sum() / mask.data.sum()
    participant(work / "shrunk", work / "shrunk-out")
    lost = (1 - volumes_ml(work / "shrunk-out") / volumes_ml(work / "ours")).stack()
    table = 100 * pd.DataFrame({"imposed": imposed, "measured": lost[list(imposed)]})
    print(table.assign(error=table["measured"] - table["imposed"]).round(1))


def weights(data: Path, work: Path) -> None:
    """Healthy heads, a third each called controls, PD and MSA; only the last are changed."""
    source, rng = data / "bids-older", np.random.default_rng(0)
    participant(source, work / "older")
    people = pd.read_csv(source / "participants.tsv", sep="\t")
    people["diagnosis"] = rng.permutation(
        np.resize(["CON", "PD", "MSA-C", "CON", "PD", "MSA-P"], len(people))
    )
    for person, diagnosis in zip(people["participant_id"], people["diagnosis"], strict=True):
        name, path = person.removeprefix("sub-"), Path(person, "anat", f"{person}_T1w.nii.gz")
        if diagnosis.startswith("MSA"):
            changes = CHANGES["volume"].items()
            factors = {
                LABELS[region]: 1 + change[diagnosis == "MSA-P"] for region, change in changes
            }
            field = atrophy_of(work / "older", name).displacement_mm(factors)
            add_scan(work / "msa", name, warped(read_volume(source / path), field))
        else:
            add_scan(work / "msa", name, source / path)
            shutil.copytree(work / "older" / person, work / "msa-out" / person, dirs_exist_ok=True)
    write_tsv(work / "msa" / "participants.tsv", people)
    participant(work / "msa", work / "msa-out")
    cost(PROGRAMS / "het-bids", work / "msa", work / "msa-out", "group")
    found = pd.read_csv(work / "msa-out/group/weights.tsv", sep="\t")
    print(found.sort_values("weight", key=abs, ascending=False).head(10).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=["recovery", "weights"])
    args = parser.parse_args()
    (recovery if args.part == "recovery" else weights)(args.data, args.work)
