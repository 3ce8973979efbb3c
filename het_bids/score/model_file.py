"""The saved model: one JSON file of plain numbers, which a lab can share and read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json, write_text
from het_bids.score.classifiers import LEAF, Ensemble, Linear, Trees
from het_bids.score.cohort import MSA_DIRECTION
from het_bids.score.model import HetModel
from het_bids.score.normalise import Normaliser
from het_bids.score.novelty import Familiar, Patterns
from het_bids.score.scorer import Scorer
from het_bids.score.threshold import Threshold
from het_bids.score.weights import Weights

FORMAT_VERSION = 1
FILE_NAME = "model.json"


@dataclass(frozen=True)
class SavedModel:
    """`models` and `provenance` are by modality; `prevalence` is what `p_msa` assumes."""

    models: dict[str, HetModel]
    provenance: dict[str, dict[str, str]]
    combined_threshold: Threshold | None
    prevalence: float

    def check_comparable(self, modality: str, provenance: Mapping[str, str]) -> None:
        trained = self.provenance[modality]
        for key in sorted({*trained, *provenance}):
            theirs, ours = trained.get(key, "none"), provenance.get(key, "none")
            if theirs != ours:
                raise InputError(
                    f"the {modality} model was trained on {key.replace('_', ' ')} '{theirs}', and "
                    f"these data have '{ours}'. Measure them the same way, or train a new model. "
                    "If het_bids was upgraded in between, its changelog says how."
                )


def save_model(folder: Path, saved: SavedModel) -> None:
    header = {"format_version": FORMAT_VERSION, "het_bids_version": version("het_bids")}
    text = json.dumps(header | asdict(saved), default=np.ndarray.tolist, allow_nan=False)
    write_text(folder / FILE_NAME, text + "\n")


def load_model(folder: Path) -> SavedModel:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(
            f"{folder} holds no {FILE_NAME}. Give --model the group/model folder of a run.",
            ExitCode.MISSING_INPUT,
        )
    content = read_json(path)
    if (found := content.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, and this het_bids reads {FORMAT_VERSION}. "
            "Update het_bids, or train the model again."
        )
    try:
        models = {name: _model(model) for name, model in content["models"].items()}
        return SavedModel(
            models=models,
            provenance={name: dict(content["provenance"][name]) for name in models},
            combined_threshold=_threshold(content["combined_threshold"]),
            prevalence=float(content["prevalence"]),
        )
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Copy it again.") from error


def _model(stored: dict[str, Any]) -> HetModel:
    normaliser, scorer, familiar = stored["normaliser"], stored["scorer"], stored["familiar"]
    members = {name: _member(each) for name, each in scorer["classifier"]["members"].items()}
    normaliser["site_offsets"] = _arrays(normaliser["site_offsets"])
    model = HetModel(
        modality=stored["modality"],
        regions=stored["regions"],
        normaliser=Normaliser(**_arrays(normaliser)),
        scorer=Scorer(
            fill=np.array(scorer["fill"], float),
            classifier=Ensemble(members, scorer["classifier"]["shares"]),
            msa_share=scorer["msa_share"],
            weights=Weights(**_arrays(scorer["weights"])),
            subtype=scorer["subtype"] and Linear(**_arrays(scorer["subtype"])),
        ),
        threshold=_threshold(stored["threshold"]),
        familiar=Familiar(**familiar | {"patterns": Patterns(**_arrays(familiar["patterns"]))}),
        training_hashes=stored["training_hashes"],
    )
    _check_parts_fit(model)
    return model


def _member(stored: dict[str, Any]) -> Linear | Trees:
    if "coefficients" in stored:
        return Linear(**_arrays(stored))
    trees = Trees(**_arrays(stored))
    splits = np.flatnonzero(trees.left != LEAF)
    children = np.stack([trees.left[splits], trees.right[splits]])
    if (children <= splits).any() or (children >= len(trees.value)).any():
        raise ValueError("a tree loops or breaks off")
    return trees


def _check_parts_fit(model: HetModel) -> None:
    normaliser, n_regions = model.normaliser, len(model.regions)
    by_region = [
        *(normaliser.mean, normaliser.sd, normaliser.slope_per_year),
        *normaliser.site_offsets.values(),
        *vars(model.scorer.weights).values(),
        *model.familiar.patterns.means,
        *model.familiar.patterns.sds,
    ]
    if model.modality not in MSA_DIRECTION or any(len(each) != n_regions for each in by_region):
        raise ValueError("its parts do not match its regions")
    model.scorer.scores(np.zeros((1, n_regions + 1)))


def _threshold(stored: dict[str, float] | None) -> Threshold | None:
    return Threshold(**stored) if stored else None


def _arrays(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value) + 0 if isinstance(value, list) else value  # text fails the sum
        for name, value in stored.items()
    }
