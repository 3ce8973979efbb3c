"""Recognises our regions in other people's column names, such as `Left-Putamen` or `pons_vol`."""

import re
from collections.abc import Iterable
from functools import cache

import pandas as pd

from het_bids.regions.table import PAIRED, REGIONS

LEFT, RIGHT, BOTH = "left", "right", "both"
_SIDES = {"l": LEFT, "lh": LEFT, "left": LEFT, "r": RIGHT, "rh": RIGHT, "right": RIGHT}
_NOT_ANATOMY = frozenset(
    """vol volume volumes mm ml fa md fw mean median avg total whole bilateral norm normalised
    normalized icv tiv z roi ctx cortex proper area nucleus""".split()  # noqa: SIM905
)
_SPELLINGS = {
    "whitematter": "wm", "cerebellar": "cerebellum", "cereb(?=wm)": "cerebellum",
    "^cb(?=wm|gm|$)": "cerebellum", "gr[ae]ymatter": "gm", "globuspallidus": "pallidum",
    "^mcp$": "middlecerebellumpeduncle", "lentiformnucleus": "lentiform",
}  # fmt: skip
# Sums that a table may give in place of their parts.
WHOLES = ("Cerebellum", "Lentiform")


def recognise(name: str) -> tuple[str, str] | None:
    """Our name for the region, and its side."""
    letters, side = _parsed(name)
    return (_known()[letters], side) if letters in _known() else None


def region_values(features: pd.DataFrame, region: str, is_volume: bool) -> pd.Series | None:
    """One region over both sides: their sum for a volume, else their mean.

    None if it is absent, or if several columns could be it.
    """
    sides = {
        name: found[1] for name in features if (found := recognise(name)) and found[0] == region
    }
    columns = {side: name for name, side in sides.items()}
    if len(columns) < len(sides):
        return None
    if BOTH in columns:
        return features[columns[BOTH]]
    if len(columns) < 2:
        return None
    total = features[columns[LEFT]] + features[columns[RIGHT]]
    return total if is_volume else total / 2


def summed_volume(volumes: pd.DataFrame, whole: str, parts: Iterable[str]) -> pd.Series | None:
    if (given := region_values(volumes, whole, True)) is not None:
        return given
    found = [region_values(volumes, part, True) for part in parts]
    return (
        None
        if any(one is None for one in found)
        else pd.concat(found, axis=1).sum(axis=1, skipna=False)
    )


@cache
def _known() -> dict[str, str]:
    names = [*(region.name for each in REGIONS.values() for region in each), *PAIRED, *WHOLES]
    return {_parsed(name)[0]: name for name in names}


@cache
def _parsed(name: str) -> tuple[str, str]:
    words = re.findall("[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    side = next((_SIDES[word] for word in words if word in _SIDES), BOTH)
    letters = "".join(word for word in words if word not in _SIDES and word not in _NOT_ANATOMY)
    if "mm" in words:
        letters = letters.removesuffix("3")
    for spelling, ours in _SPELLINGS.items():
        letters = re.sub(spelling, ours, letters)
    # Only in the cerebellum does the word tell two regions apart.
    if letters == "cerebellum" and {"cortex", "ctx"} & set(words):
        letters += "gm"
    return letters, side
