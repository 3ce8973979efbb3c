"""Gathers the finished visits of an output folder into one table per modality."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from het_bids.dataset.derivatives import STEMS
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY, Measures
from het_bids.dataset.records import Record, Result
from het_bids.dataset.releases import measuring_rules
from het_bids.dataset.scans import Visit
from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json
from het_bids.regions.table import BRAINSTEM, BRAINSTEM_PARTS, REGIONS, Region

log = logging.getLogger(__name__)

STAGE_MODALITIES = {"anat": ("volume",), "dwi": ("fa", "md", "fw")}
HEAD_SIZES = {"intracranial": "TotalIntracranialVolume", "affine": "AffineHeadSize"}

Key = tuple[str, str]
Provenance = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class _Measured:
    rows: dict[int, dict[str, float]]
    sidecar: dict[str, Any]


def collect_measures(
    bids_dir: Path,
    out_dir: Path,
    visits: Sequence[Visit],
    stages: Sequence[str] = tuple(STAGE_MODALITIES),
    sources: Sequence[str] = (),
    model_provenance: Provenance | None = None,
) -> Measures:
    """One source and parcellation per modality: a saved model's, where there is a choice."""
    records = {visit: Record.of(out_dir, visit) for visit in visits}
    _check_sources_exist(records, sources)
    features, provenance, scanners, flags, excluded = {}, {}, {}, [], []
    for stage in stages:
        modalities = STAGE_MODALITIES[stage]
        wanted = next((p for m, p in (model_provenance or {}).items() if m in modalities), {})
        results = _results_of_one_source(records, stage, sources, wanted.get("source"))
        for visit in visits:
            if visit not in results and (why := _absence(bids_dir, records[visit], visit, stage)):
                excluded += [(*_key(visit), name, why) for name in modalities if name != "fw"]
        if not results:
            continue
        parcellation = _parcellation(results, stage, wanted.get("parcellation"))
        measured = {
            _key(visit): _read(records[visit].folder, result, STEMS[parcellation])
            for visit, result in results.items()
        }
        origin = {"source": next(iter(results.values())).source, "parcellation": parcellation}
        if stage == "anat":
            origin["head_size"] = _head_size(measured, wanted.get("head_size"))
            origin |= measuring_rules(results)
        elif parcellation == "wmparc":
            origin["segmenter"] = _one_segmenter(results)
        for modality in modalities:
            table = _feature_table(measured, modality, origin)
            if not table.empty:
                features[modality], provenance[modality] = table, origin
                scanners[modality] = {key: measured[key].sidecar["Scanner"] for key in table.index}
                flags += [
                    (*key, modality, "; ".join(reasons))
                    for key in table.index
                    if (reasons := measured[key].sidecar["QualityFlags"])
                ]
    if not features:
        raise InputError(
            f"{out_dir} has no finished visit. Run the participant level into it first.",
            ExitCode.MISSING_INPUT,
        )
    columns = [*VISIT_KEY, "modality", "reason"]
    return Measures(
        features,
        provenance,
        pd.DataFrame(scanners).rename_axis(VISIT_KEY),
        pd.DataFrame(flags, columns=columns),
        pd.DataFrame(excluded, columns=columns),
    )


def _key(visit: Visit) -> Key:
    return visit.participant, visit.session or NO_SESSION


def _check_sources_exist(records: Mapping[Visit, Record], sources: Sequence[str]) -> None:
    present = {result.source for record in records.values() for result in record.results.values()}
    if unknown := set(sources) - present - {source.partition("-")[0] for source in present}:
        raise InputError(
            f"No visit has results from {', '.join(sorted(unknown))}. "
            f"--source takes: {', '.join(sorted(present))}.",
            ExitCode.USAGE,
        )


def _results_of_one_source(
    records: Mapping[Visit, Record], stage: str, named: Sequence[str], models: str | None
) -> dict[Visit, Result]:
    by_source: dict[str, dict[Visit, Result]] = {}
    for visit, record in records.items():
        for result in record.complete(stage):
            by_source.setdefault(result.source, {})[visit] = result
    n_visits = len({visit for results in by_source.values() for visit in results})
    chosen = (
        [source for source in by_source if {source, source.partition("-")[0]} & set(named)]
        or [source for source in by_source if source == models]
        or [source for source, results in by_source.items() if len(results) == n_visits]
    )
    if by_source and len(chosen) != 1:
        counts = ", ".join(f"{name} ({len(results)} visits)" for name, results in by_source.items())
        raise InputError(
            f"The {stage} results come from several sources, which cannot be mixed: {counts}. "
            "Choose one with --source.",
            ExitCode.USAGE,
        )
    results = by_source[chosen[0]] if chosen else {}
    if len(results) < n_visits:
        lacking = [str(v) for v, one in records.items() if v not in results and one.complete(stage)]
        log.warning("No results from %s for %s", chosen[0], ", ".join(lacking))
    return results


def _absence(bids_dir: Path, record: Record, visit: Visit, stage: str) -> str | None:
    """Why a visit lacks a result, or None if it never had such a scan."""
    if stage in record.failures:
        return f"the participant level failed: {record.failures[stage]}"
    if others := [result.source for result in record.complete(stage)]:
        return f"no result from the chosen source, only from {', '.join(others)}"
    if any(
        (bids_dir / visit.folder / stage).glob("*_T1w.nii*" if stage == "anat" else "*_dwi.nii*")
    ):
        return "the participant level has not finished it"
    return None


def _parcellation(results: Mapping[Visit, Result], stage: str, models: str | None) -> str:
    if stage == "anat":
        return "aparcaseg"
    without_eve = [str(visit) for visit, one in results.items() if not one.settings["WithEve"]]
    if models == "wmparc" or len(without_eve) == len(results):
        return "wmparc"
    if without_eve:
        raise InputError(
            f"Some visits have Eve regions and {len(without_eve)} lack them, like "
            f"{without_eve[0]}. Run the participant level on those again, with the atlas."
        )
    return "Eve"


def _one_segmenter(results: Mapping[Visit, Result]) -> str:
    counts = Counter(result.settings["Segmenter"] for result in results.values())
    if len(counts) > 1:
        raise InputError(
            f"The diffusion regions come from several segmenters ({', '.join(counts)}). "
            "Run the participant level again with one."
        )
    return next(iter(counts))


def _head_size(measured: Mapping[Key, _Measured], models: str | None) -> str:
    has_skulls = all(one.sidecar["TotalIntracranialVolume"] for one in measured.values())
    has_affine = all("AffineHeadSize" in one.sidecar for one in measured.values())
    return "affine" if has_affine and (models == "affine" or not has_skulls) else "intracranial"


def _read(folder: Path, result: Result, stem: str) -> _Measured:
    (path,) = (folder / name for name in result.outputs if name.endswith(f"{stem}.tsv"))
    rows = pd.read_csv(path, sep="\t", index_col="index").to_dict("index")
    return _Measured(rows, read_json(path.with_suffix(".json")))


def _feature_table(
    measured: Mapping[Key, _Measured], modality: str, origin: Mapping[str, str]
) -> pd.DataFrame:
    regions = [one for one in REGIONS[origin["parcellation"]] if modality in one.modalities]
    rows = [
        [_volume(one, region) / one.sidecar[HEAD_SIZES[origin["head_size"]]] for region in regions]
        if modality == "volume"
        else [_median(one, region, f"{modality}_median") for region in regions]
        for one in measured.values()
    ]
    index = pd.MultiIndex.from_tuples(measured, names=VISIT_KEY)
    table = pd.DataFrame(rows, index, [region.name for region in regions], dtype=float)
    table = table.dropna(axis="columns", how="all")
    return table.dropna(how="all") if modality == "fw" else table


def _volume(one: _Measured, region: Region) -> float:
    # FreeSurfer measures the whole brainstem always, and its parts only in an optional module.
    has_own_whole = set(region.labels) == set(BRAINSTEM_PARTS) and BRAINSTEM in one.rows
    labels = (BRAINSTEM,) if has_own_whole else region.labels
    return sum(one.rows.get(label, {}).get("volume_mm3", np.nan) for label in labels)


def _median(one: _Measured, region: Region, column: str) -> float:
    """The mean of the measured labels' medians, by their sizes."""
    rows = [one.rows[label] for label in region.labels if label in one.rows]
    pairs = [(row[column], row["n_voxels"]) for row in rows if pd.notna(row.get(column))]
    return sum(value * n for value, n in pairs) / sum(n for _, n in pairs) if pairs else np.nan
