"""Local features, averaged over the transactions around each one."""

from typing import NamedTuple

import numpy as np

from ml.features.feature import AMOUNTS, METAPATHS, NEIGHBOURS, Feature
from ml.features.walks import Hops, Values, Walk


class Neighbourhood(NamedTuple):
    title: str
    walk: Walk
    group: str = NEIGHBOURS


NEIGHBOURHOODS = {
    "parents": Neighbourhood("its funding payments", Walk("parents")),
    "children": Neighbourhood("its onward payments", Walk("children")),
    "siblings": Neighbourhood("payments funded alongside it", Walk("parents children")),
    "merged": Neighbourhood("payments merged with it", Walk("children parents")),
    "merged_parents": Neighbourhood(
        "funders of the payments merged with it", Walk("children parents parents")
    ),
    "upstream": Neighbourhood("payments upstream", Walk("parents", "parents", 12, 0.8)),
    "downstream": Neighbourhood("payments downstream", Walk("children", "children", 12, 0.8)),
    "near": Neighbourhood("payments within 3 hops", Walk("", "linked", 3, 0.6)),
    "far": Neighbourhood("payments within 16 hops", Walk("", "linked", 16, 0.92)),
    "copayers": Neighbourhood("payments to its receivers", Walk("receivers payers"), METAPATHS),
    "copayer_parents": Neighbourhood(
        "funders of the payments to its receivers", Walk("receivers payers parents"), METAPATHS
    ),
    "cospenders": Neighbourhood("payments by its senders", Walk("senders spenders"), METAPATHS),
    "inflow": Neighbourhood("payments to its senders", Walk("senders payers"), METAPATHS),
    "outflow": Neighbourhood("payments by its receivers", Walk("receivers spenders"), METAPATHS),
    "outflow_parents": Neighbourhood(
        "funders of the payments by its receivers", Walk("receivers spenders parents"), METAPATHS
    ),
    "community": Neighbourhood(
        "payments linked to it by addresses", Walk("", "addresses users", 6, 0.8), METAPATHS
    ),
}

STRUCTURE = {
    "fan_in": "fan-in",
    "fan_out": "fan-out",
    "fork": "rate of splitting in two",
    "change": "use of change addresses",
    "depth_up": "chain length behind",
    "depth_down": "chain length ahead",
    "sender_spends": "sender activity",
    "sender_steps": "sender history",
    "sender_spending": "sender's outgoing share",
    "receiver_receipts": "receiver activity",
}
MONEY = {"value": "amount", "fee_rate": "fee per byte", "output_count": "number of outputs"}
_WITH_MONEY = ("parents", "children", "near", "copayers", "community")
# A service's customers are unlike each other, while a script repeats itself.
_WITH_SPREAD = ("merged", "copayers")


def _measures(neighbourhood: str) -> dict[str, str]:
    return STRUCTURE | MONEY if neighbourhood in _WITH_MONEY else STRUCTURE


FEATURES = (
    *(
        Feature(
            f"{name}_{measure}",
            f"typical {title} of {around.title}",
            AMOUNTS if measure in MONEY else around.group,
        )
        for name, around in NEIGHBOURHOODS.items()
        for measure, title in _measures(name).items()
    ),
    *(
        Feature(
            f"{name}_{measure}_spread",
            f"variety in {title} among {NEIGHBOURHOODS[name].title}",
            NEIGHBOURHOODS[name].group,
        )
        for name in _WITH_SPREAD
        for measure, title in STRUCTURE.items()
    ),
)


def neighbourhood_features(hops: Hops, local: dict[str, Values]) -> dict[str, Values]:
    """Means are of log(1 + x), so that no hub drowns the rest, and return to the unit of x."""
    logs = np.log1p(np.column_stack([local[measure] for measure in STRUCTURE | MONEY]))
    columns: dict[str, Values] = {}
    for name, around in NEIGHBOURHOODS.items():
        measures = _measures(name)
        means = around.walk.average(hops, logs[:, : len(measures)])
        columns |= dict(zip((f"{name}_{m}" for m in measures), np.expm1(means).T, strict=True))
        if name in _WITH_SPREAD:
            squares = around.walk.average(hops, logs[:, : len(STRUCTURE)] ** 2)
            variance = squares - means[:, : len(STRUCTURE)] ** 2
            variance[variance < 1e-6] = 0  # rounding error, which follows the order of the rows
            names = (f"{name}_{measure}_spread" for measure in STRUCTURE)
            columns |= dict(zip(names, np.sqrt(variance).T, strict=True))
    return columns
