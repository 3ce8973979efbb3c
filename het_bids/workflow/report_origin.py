"""Where a run's data came from, as far as its pages need to know."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from het_bids.errors import InputError
from het_bids.files.atomic import read_json
from het_bids.regions.eve import find_atlas


@dataclass(frozen=True)
class Origin:
    """A BIDS dataset has a page per person, and a table has none."""

    title: str
    has_pages: bool = False
    atlas_dir: Path | None = None

    @classmethod
    def of_dataset(cls, bids_dir: Path, atlas_dir: Path | None = None) -> Self:
        title = bids_dir.name
        with suppress(FileNotFoundError, InputError):
            title = str(read_json(bids_dir / "dataset_description.json").get("Name") or title)
        return cls(title, True, atlas_dir)

    def eve_dir(self, provenance: Mapping[str, Mapping[str, str]]) -> Path | None:
        """The Eve atlas, if the measures come from it and it is at hand to draw on."""
        if any(origin.get("parcellation") == "Eve" for origin in provenance.values()):
            with suppress(InputError):
                return find_atlas(self.atlas_dir)
        return None
