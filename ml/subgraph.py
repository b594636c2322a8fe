"""One time step of the graph, as arrays: the unit that every model works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.derive.addresses import HISTORY

ILLICIT, LICIT, UNKNOWN = 1, 0, -1
UNLABELLED = 2  # as a target: chosen to stand for the transactions that have no label
ADDRESS_TYPES = ("A", "B", "C")
SATOSHIS = 10**8  # in a bitcoin

AMOUNT_COLUMNS = ("value", "fee", "size", "input_count", "output_count")
HISTORY_COLUMNS = HISTORY
TX_TYPES = {
    "id": "str",
    "row": "float64",
    "hash": "str",
    "time": "float64",
    "label": "int64",
    **dict.fromkeys(AMOUNT_COLUMNS, "float64"),
    "verdict": "bool",
    "hops": "float64",
    "history": "bool",
}


@dataclass(frozen=True)
class Subgraph:
    """A step's nodes and edges. Edges name nodes by position; nothing here is from a later step.

    txs: `id`, `row`, `hash`, `time` (Unix seconds), `label` (ILLICIT, LICIT or UNKNOWN) and
        AMOUNT_COLUMNS (satoshis, bytes and counts), ordered by id. NaN where unknown. `verdict`
        says that the label is a user's decision; a model gets neither column. Of one that came
        without its block, `hops` and `history` say how much context was fetched; `hops` is NaN for
        any other.
    features: the supplied columns, (transactions, len(feature_names)). NaN where blank.
    adds: `address` and HISTORY_COLUMNS, ordered by address. They count the earlier steps that the
        address is seen in, its IN and OUT edges and satoshis there, and the steps since the first
        and the last of them. All are 0 for a new address.
    edges: `tx`, `add`, `spends` (True for IN, False for OUT) and `value` (NaN where unknown).
    flows: `source` and `target` of each FLOWS_TO inside the step.
    parents: `tx`, `parent_id` and `parent_step` of each FLOWS_TO that comes from an earlier step.
    """

    step: int
    txs: pd.DataFrame
    features: NDArray[np.float32]
    feature_names: tuple[str, ...]
    adds: pd.DataFrame
    edges: pd.DataFrame
    flows: pd.DataFrame
    parents: pd.DataFrame

    @cached_property
    def address_types(self) -> NDArray[np.int64]:
        """Each address's index in ADDRESS_TYPES, among this subgraph's transactions."""
        add, spends = self.edges["add"].to_numpy(), self.edges["spends"].to_numpy()
        sends = np.bincount(add[spends], minlength=len(self.adds)) > 0
        receives = np.bincount(add[~spends], minlength=len(self.adds)) > 0
        return sends.astype(np.int64) + (sends & receives)

    @cached_property
    def has_addresses(self) -> NDArray[np.bool_]:
        """Whether each transaction touches any address."""
        return np.bincount(self.edges["tx"], minlength=len(self.txs)) > 0
