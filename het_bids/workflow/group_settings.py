"""Settings of the group level. Light to import, so that `--help` is instant."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class GroupSettings:
    """What `group` and `het table` share. A column left as None is found by its usual names."""

    nprocs: int = 1
    random_seed: int = 0
    protocol: str = "default"
    cv_seeds: int = 10
    search_draws: int = 10
    autogluon: bool = False
    prevalence: float | None = None
    model_dir: Path | None = None
    recentre: bool = False
    exclude_visits: Path | None = None
    diagnosis_column: str | None = None
    age_column: str | None = None
    sex_column: str | None = None
    site_column: str | None = None
    group_labels: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class TableSettings:
    """How to read tables of regional features."""

    modality: str | None = None
    diagnoses: Path | None = None
    id_column: str | None = None
    visit_column: str | None = None
    feature_columns: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()
    feature_source: str | None = None
