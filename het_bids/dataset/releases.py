"""Keeps apart volumes that one segmenter gave under the rules of different releases."""

from collections.abc import Mapping

from het_bids.dataset.records import Result
from het_bids.dataset.scans import Visit
from het_bids.errors import InputError

# Earlier releases gave the medulla about 0.5 mL of the pons.
BRAINSTEM_RULES_SINCE = "0.4.0"


def measuring_rules(results: Mapping[Visit, Result]) -> dict[str, str]:
    """What a model of these volumes must share with the visits that it scores."""
    ours = {visit: one for visit, one in results.items() if one.source.startswith("patchwork")}
    earlier = [
        visit
        for visit, one in ours.items()
        if _major_minor(one.settings["HetBidsVersion"]) < _major_minor(BRAINSTEM_RULES_SINCE)
    ]
    if len(earlier) == len(ours):
        return {}
    if earlier:
        raise InputError(
            f"{len(earlier)} of {len(ours)} visits, like {earlier[0]}, were measured before "
            f"release {BRAINSTEM_RULES_SINCE}, which divides the brainstem differently. "
            "Run the participant level on everybody again."
        )
    return {"brainstem_rules": BRAINSTEM_RULES_SINCE}


def _major_minor(release: str) -> list[int]:
    return [int(part) for part in release.split(".")[:2]]
