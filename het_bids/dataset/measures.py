"""What the group level takes from the participant level."""

from dataclasses import dataclass

import pandas as pd

VISIT_KEY = ["participant_id", "session_id"]
NO_SESSION = "n/a"


@dataclass(frozen=True)
class Measures:
    """Regional features of a cohort. Visits are indexed by `VISIT_KEY`, as `sub-01`, `ses-1`.

    Attributes
    ----------
    features
        Per modality (`volume`, `fa`, `md`, `fw`), visits by regions, sides merged, NaN where not
        measured. Volumes are already divided by head size; MD is in 1e-6 mm2/s.
    provenance
        Per modality, what must match for features to be comparable, such as `source`,
        `parcellation` and `head_size`.
    scanners
        Visits by modalities: maker, model and field strength, or NaN.
    flags
        `VISIT_KEY`, `modality`, `reason`: measured but implausible, so never trained on.
    excluded
        `VISIT_KEY`, `modality`, `reason`: no usable measurement.
    """

    features: dict[str, pd.DataFrame]
    provenance: dict[str, dict[str, str]]
    scanners: pd.DataFrame
    flags: pd.DataFrame
    excluded: pd.DataFrame
