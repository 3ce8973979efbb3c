"""Which structures the overlays outline, and in which colour."""

from het_bids.regions import table
from het_bids.regions.table import EVE_PAIRS, PAIRED
from het_bids.report import colours

OTHER_REGIONS = colours.YELLOW
COLOUR_OF = {
    "Putamen": colours.VERMILION,
    "Pallidum": colours.GREEN,
    "Midbrain and medulla": colours.PURPLE,
    "Pons": colours.ORANGE,
    "Cerebellar white matter": colours.SKY,
    "Cerebellar cortex or middle peduncle": colours.BLUE,
}

_ANATOMICAL = (
    PAIRED["Putamen"],
    PAIRED["Pallidum"],
    (table.MIDBRAIN, table.MEDULLA),
    (table.PONS,),
    PAIRED["Cerebellum-White-Matter"],
    (*PAIRED["Cerebellum-Cortex"], *table.MIDDLE_PEDUNCLE),
)
_EVE = (
    EVE_PAIRS["Putamen"],
    EVE_PAIRS["Pallidum"],
    (*EVE_PAIRS["Midbrain-Remainder"], *EVE_PAIRS["Medulla-Remainder"]),
    (table.EVE_PONS, *EVE_PAIRS["Pons-Remainder"], *EVE_PAIRS["Pontine-Crossing-Tract"]),
    EVE_PAIRS["Cerebellum-White-Matter"],
    EVE_PAIRS["Middle-Cerebellar-Peduncle"],
)


def structures(parcellation: str) -> dict[str, tuple[int, ...]]:
    """The labels of each structure in `COLOUR_OF`."""
    return dict(zip(COLOUR_OF, _EVE if parcellation == "Eve" else _ANATOMICAL, strict=True))


def outline_colours(parcellation: str) -> dict[int, str]:
    named = structures(parcellation)
    return {label: COLOUR_OF[name] for name, labels in named.items() for label in labels}
