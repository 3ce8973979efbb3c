"""Settings of the group level. Light to import, so that `--help` is instant."""

from dataclasses import dataclass
from pathlib import Path

from het_bids.errors import ExitCode, InputError

PROTOCOLS = ("default", "paper")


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
    time_column: str | None = None
    time_unit: str | None = None
    visit_interval_months: float | None = None
    follow_up_window_months: float = 3.0
    umsars_column: str | None = None
    skip_report: bool = False

    def __post_init__(self) -> None:
        trains_more = self.protocol == "paper" or self.autogluon
        faults = {
            f"the protocol must be {' or '.join(PROTOCOLS)}.": self.protocol not in PROTOCOLS,
            "the prevalence must lie between 0 and 1, such as 0.1.": (
                self.prevalence is not None and not 0 < self.prevalence < 1
            ),
            "cross-validation needs at least one seed.": self.cv_seeds < 1,
            "--recentre adapts a saved model. Add --model DIR.": (
                self.recentre and not self.model_dir
            ),
            "--model trains nothing. Drop it, or drop --protocol paper and --autogluon.": (
                trains_more and self.model_dir
            ),
        }
        for message, is_at_fault in faults.items():
            if is_at_fault:
                raise InputError(message, ExitCode.USAGE)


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
