"""Reads a visit's images, and draws the pictures for its page."""

from collections.abc import Iterator
from pathlib import Path

from het_bids.dataset.derivatives import STEMS, VOLUMES_STEM
from het_bids.dataset.records import Record, Result
from het_bids.files.atomic import read_json
from het_bids.files.images import read_labels, read_volume
from het_bids.report.overlays import anatomy_strips, fa_strip
from het_bids.report.visit_summary import Overlay


def visit_overlays(bids_dir: Path, record: Record) -> Iterator[tuple[str, Overlay]]:
    """Each with a name for its file. Imported volumes come with no labels to draw."""
    for result in record.complete("anat"):
        if labels := _output(record, result, f"{VOLUMES_STEM}.nii.gz"):
            (source,) = read_json(labels.with_suffix("").with_suffix(".json"))["Sources"]
            outlines = read_labels(labels)  # first, since reading them takes twice their size
            t1w = read_volume(bids_dir / source.removeprefix("bids:raw:"))
            for name, jpeg in anatomy_strips(t1w, outlines).items():
                yield name, Overlay("anat", name.capitalize(), jpeg)
    for number, result in enumerate(record.complete("dwi"), 1):
        if fa_path := _output(record, result, "_param-fa_dwimap.nii.gz"):
            fa = read_volume(fa_path)
            for name in ("wmparc", "Eve"):
                if labels := _output(record, result, f"{STEMS[name]}.nii.gz"):
                    caption = f"FA with the {name} regions ({result.source})"
                    jpeg = fa_strip(fa, read_labels(labels), name)
                    yield f"{name}{number}", Overlay("dwi", caption, jpeg)


def _output(record: Record, result: Result, ending: str) -> Path | None:
    return next((record.folder / name for name in result.outputs if name.endswith(ending)), None)
