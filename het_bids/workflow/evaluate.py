"""Compares segmentations with reference labels, and writes the tables and plots."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from het_bids.anatomy.agreement import dice, hausdorff_95_mm
from het_bids.anatomy.patchwork.classes import CLASSES
from het_bids.anatomy.reference import Numbering
from het_bids.dataset.clinical import tidy
from het_bids.dataset.clinical_terms import Vocabulary, label_key
from het_bids.dataset.labelled import LABEL_NAMES, find_images, paired
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.files.images import read_labels
from het_bids.files.tsv import write_table
from het_bids.files.user_table import read_user_table
from het_bids.report.bland_altman import bland_altman
from het_bids.report.style import save_figure
from het_bids.stats import segmentation

log = logging.getLogger(__name__)

GROUPS = ("CON", "PD", "MSA", "MSA-C", "MSA-P")
MIN_OVERLAP_DICE = 0.05
_DESCRIPTIONS = {
    "dice": "Dice overlap with the reference, both sides together",
    "hd95_mm": "95% Hausdorff distance from the reference, in mm",
    "volume_ml": "Volume of the method's labelled voxels, both sides, in mL",
    "reference_ml": "Volume of the reference's labelled voxels, both sides, in mL",
    "bias_ml": "Mean of the method's volume minus the reference's, in mL",
    "limit_low_ml": "Lower 95% limit of agreement, in mL",
    "limit_high_ml": "Upper 95% limit of agreement, in mL",
    "auc": "AUC of putamen volume for MSA against PD and controls, with DeLong's 95% interval",
    "cut_off_ml": "Volume of both putamina below which MSA is called, chosen on these same people",
    "p_value": "DeLong's two-sided test of equal AUCs",
}


def evaluate_segmenters(
    reference_dir: Path,
    methods: Mapping[str, Path],
    out_dir: Path,
    numbering: Numbering,
    diagnoses: Path | None,
) -> None:
    """`methods` are folders of labels in FreeSurfer's numbers; `numbering` is the reference's."""
    references = find_images(reference_dir, LABEL_NAMES)
    groups = _groups(diagnoses, list(references)) if diagnoses else None
    partners = {
        method: paired(references, find_images(folder, LABEL_NAMES), folder)
        for method, folder in methods.items()
    }
    rows = []
    for scan, path in tqdm(references.items(), unit="scan", disable=None):
        reference = _read_classes(path, numbering)
        for method, pairs in partners.items():
            compared = _compare(reference, path, pairs[scan][1])
            rows += [{"method": method, "scan": scan, **row} for row in compared]
    measures = pd.DataFrame(rows)
    measures.insert(2, "participant_id", measures["scan"].map(_person))
    summary = segmentation.summarise(measures, ["method", "structure"])
    tables = {"scans": measures, "summary": summary}
    if groups:
        measures["group"] = measures["scan"].map(groups)
        tables |= _by_diagnosis(measures)

    columns = {name: {"Description": text} for name, text in _DESCRIPTIONS.items()}
    for name, table in tables.items():
        write_table(out_dir / f"{name}.tsv", table, columns, {"Methods": list(methods)})
    for method in methods:
        own, limits = (table[table["method"] == method] for table in (measures, summary))
        save_figure(bland_altman(own, limits, method), out_dir / f"bland-altman_{method}.svg")
    shown = ["method", "structure", "n", "dice_mean", "dice_min", "hd95_mean_mm", "bias_ml"]
    print(summary[shown].round(3).to_string(index=False))
    log.info("Results are in %s", out_dir)


def _read_classes(path: Path, numbering: Numbering) -> Image:
    labels = read_labels(path)
    return labels.with_data(numbering.classes(labels.data))


def _compare(reference: Image, reference_path: Path, path: Path) -> Iterator[dict]:
    found = _read_classes(path, Numbering()).resampled(reference.grid, order=0).data
    voxel_ml, overlaps = reference.grid.voxel_volume_mm3 / 1000, []
    for index in np.flatnonzero(np.bincount(reference.data.ravel())[1:]) + 1:
        theirs, true = found == index, reference.data == index
        overlaps.append(dice(theirs, true))
        yield {
            "structure": list(CLASSES)[index],
            "dice": overlaps[-1],
            "hd95_mm": hausdorff_95_mm(theirs, true, reference.grid.voxel_sizes_mm),
            "volume_ml": np.count_nonzero(theirs) * voxel_ml,
            "reference_ml": np.count_nonzero(true) * voxel_ml,
        }
    drawn_by_both = [overlap for overlap in overlaps if overlap > MIN_OVERLAP_DICE]
    if len(drawn_by_both) <= min(len(overlaps), len(np.unique(found[::3, ::3, ::3])) - 1) / 2:
        raise InputError(
            f"{path} and {reference_path} hardly overlap. Check that they are of one scan, and "
            "state the reference's label values with --numbering or --structure."
        )


def _person(scan: str) -> str:
    return scan.partition("_ses-")[0]


def _groups(path: Path, scans: list[str]) -> dict[str, str]:
    rows = tidy(read_user_table(path), Vocabulary())
    if not {"participant_id", "diagnosis"} <= set(rows):
        raise InputError(f"{path} needs the columns participant_id and diagnosis. Rename them.")
    rows = rows[rows["diagnosis"].isin(GROUPS)].drop_duplicates(["participant_id", "diagnosis"])
    if (twice := rows["participant_id"].duplicated()).any():
        person = rows["participant_id"][twice].iloc[0]
        raise InputError(f"{path} gives {person} two diagnoses. Keep the final one.")
    known = dict(zip(rows["participant_id"].map(label_key), rows["diagnosis"], strict=True))
    groups = {scan: known[key] for scan in scans if (key := label_key(_person(scan))) in known}
    if lacking := [scan for scan in scans if scan not in groups]:
        log.warning("%s has no diagnosis of %s for %s", path, ", ".join(GROUPS), ", ".join(lacking))
    return groups


def _by_diagnosis(measures: pd.DataFrame) -> dict[str, pd.DataFrame]:
    tables = {"groups": segmentation.summarise(measures, ["method", "structure", "group"])}
    has_msa, volumes = segmentation.putamen_volumes(measures)
    if min(has_msa.sum(), (~has_msa).sum()) < segmentation.MIN_PER_GROUP:
        log.warning("No AUC: it needs putamen labels of two people with MSA and two without.")
        return tables
    return tables | {
        "auc": segmentation.discrimination(has_msa, volumes),
        "delong": segmentation.comparisons(has_msa, volumes),
    }
