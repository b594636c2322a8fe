"""Subgraphs written out by hand, or drawn at random."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from ml.subgraph import AMOUNT_COLUMNS, HISTORY_COLUMNS, UNKNOWN, Subgraph


def subgraph(size, flows=(), inputs=(), outputs=(), seen=(), parents=(), step=1, **amounts):
    """Transactions are 0 to size - 1, and an edge is (transaction, address[, value])."""
    edges = pd.DataFrame(
        [(*edge[:2], True, *edge[2:]) for edge in inputs]
        + [(*edge[:2], False, *edge[2:]) for edge in outputs]
    ).reindex(columns=range(4))
    edges.columns = ["tx", "address", "spends", "value"]
    add, addresses = pd.factorize(edges["address"], sort=True)
    adds = pd.DataFrame({"address": addresses.astype(str)})
    txs = pd.DataFrame({"id": pd.Series([f"t{n}" for n in range(size)], dtype=str)})
    return Subgraph(
        step,
        txs.assign(label=UNKNOWN, hops=np.nan, **dict.fromkeys(AMOUNT_COLUMNS, np.nan) | amounts),
        np.empty((size, 0), np.float32),
        (),
        adds.assign(**dict.fromkeys(HISTORY_COLUMNS, adds["address"].isin(seen).astype(float))),
        edges.drop(columns="address").assign(add=add).astype({"tx": int, "spends": bool}),
        pd.DataFrame(list(flows), columns=["source", "target"], dtype=int),
        pd.DataFrame(list(parents), columns=["tx", "parent_id", "parent_step"]),
    )


@st.composite
def shapes(draw):
    """Arguments for `subgraph`: with loops, cycles, change and lone transactions."""
    size = draw(st.integers(1, 9))
    tx, address = st.integers(0, size - 1), st.sampled_from("abcdef")
    edges = st.lists(st.tuples(tx, address), max_size=14, unique=True)
    return {
        "size": size,
        "flows": draw(st.lists(st.tuples(tx, tx), max_size=14, unique=True)),
        "inputs": draw(edges),
        "outputs": draw(edges),
        "seen": draw(st.lists(address, max_size=3)),
    }
