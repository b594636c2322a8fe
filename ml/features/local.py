"""A transaction's own features: its amounts, its addresses and its place in a chain."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from ml.features.walks import Hops, Values, links, ratio
from ml.subgraph import ADDRESS_TYPES, AMOUNT_COLUMNS, Subgraph

MAX_DEPTH = 40  # hops
ROUND = 100_000  # satoshis

_SIDES = {"sender": "senders", "receiver": "receivers"}


def local_features(subgraph: Subgraph, hops: Hops) -> dict[str, Values]:
    return {
        **amounts(subgraph.txs, subgraph.edges),
        **_addresses(subgraph, hops),
        **_metapaths(subgraph, hops),
        **_shape(subgraph, hops),
    }


def amounts(txs: pd.DataFrame, edges: pd.DataFrame) -> dict[str, Values]:
    """The two frames are as in a Subgraph."""
    given = {name: txs[name].to_numpy(np.float64) for name in AMOUNT_COLUMNS}
    outputs = edges.loc[~edges["spends"] & edges["value"].notna(), ["tx", "value"]]
    outputs = outputs.assign(
        round=(outputs["value"] % ROUND == 0) & (outputs["value"] > 0),
        equal=outputs.groupby(["tx", "value"])["tx"].transform("size"),
    )
    by_tx = outputs.groupby("tx")

    def column(values: pd.Series[float]) -> Values:
        return np.asarray(values.reindex(range(len(txs))), np.float64)

    return {
        **given,
        "fee_rate": ratio(given["fee"], given["size"]),
        "fee_share": ratio(given["fee"], given["value"]),
        "largest_output": ratio(column(by_tx["value"].max()), column(by_tx["value"].sum())),
        "smallest_output": column(by_tx["value"].min()),
        "round_outputs": column(by_tx["round"].mean()),
        "equal_outputs": column(by_tx["equal"].max()),
    }


def _addresses(subgraph: Subgraph, hops: Hops) -> dict[str, Values]:
    """With several senders or receivers, the largest value among them."""

    def earlier(name: str) -> Values:
        return subgraph.adds[name].to_numpy(np.float64)

    spends, receipts = hops.counts["spenders"], hops.counts["payers"]
    outgoing, incoming = spends + earlier("earlier_in"), receipts + earlier("earlier_out")
    adds = {
        "spends": spends,
        "receipts": receipts,
        "steps": earlier("earlier_steps"),
        "earlier_spends": earlier("earlier_in"),
        "earlier_receipts": earlier("earlier_out"),
        "earlier_sent": earlier("earlier_sent"),
        "earlier_received": earlier("earlier_received"),
        "age": earlier("age"),
        "idle": np.where(earlier("earlier_steps") > 0, earlier("idle"), np.nan),
        "spending": (outgoing + 1) / (outgoing + incoming + 2),
    }
    return {
        **{hop: hops.counts[hop] for hop in ("senders", "receivers", "change")},
        "new_senders": np.where(hops.counts["senders"] > 0, hops.new_senders, np.nan),
        **{
            f"{side}_{name}": hops.most(hop, values)
            for side, hop in _SIDES.items()
            for name, values in adds.items()
        },
    }


def _metapaths(subgraph: Subgraph, hops: Hops) -> dict[str, Values]:
    """Instances are counted from degrees, without the one from a transaction to itself."""
    others = hops.counts["users"] - 1
    return {
        **{
            f"metapath_{name.lower()}": hops.links["addresses"]
            @ (others * (subgraph.address_types == index))
            for index, name in enumerate(ADDRESS_TYPES)
        },
        "metapath_c_in": hops.links["senders"] @ hops.counts["payers"],
        "metapath_c_out": hops.links["receivers"] @ hops.counts["spenders"],
    }


def _shape(subgraph: Subgraph, hops: Hops) -> dict[str, Values]:
    size = len(subgraph.txs)
    fan_in, fan_out = hops.counts["parents"], hops.counts["children"]
    source, target = hops.links["children"].nonzero()
    child = subgraph.parents["tx"].to_numpy(np.int64)
    coin_age = np.where(fan_in > 0, 0.0, np.nan)
    np.fmax.at(coin_age, child, subgraph.step - subgraph.parents["parent_step"].to_numpy(float))

    def joined_by(keep: NDArray[np.bool_]) -> Values:
        _, part = connected_components(links(source[keep], target[keep], (size, size)), False)
        return np.asarray(np.bincount(part)[part], np.float64)

    thin, new = (fan_in <= 1) & (fan_out <= 2), hops.new_senders > 0.999
    return {
        "fan_in": fan_in,
        "fan_out": fan_out,
        "fork": (fan_out == 2).astype(np.float64),
        "earlier_parents": np.bincount(child, minlength=size).astype(np.float64),
        "coin_age": coin_age,
        "depth_up": _depth(hops, "parents"),
        "depth_down": _depth(hops, "children"),
        "peeling_chain": joined_by(thin[source] & thin[target]),
        "dispersal_tree": joined_by(fan_in[target] == 1),
        "new_address_cluster": joined_by(new[source] & new[target]),
    }


def _depth(hops: Hops, hop: str) -> Values:
    """Round k finds the transactions from which k hops can be made."""
    depth, going = np.zeros_like(hops.counts[hop]), np.ones_like(hops.counts[hop])
    for _ in range(MAX_DEPTH):
        going = np.sign(hops.links[hop] @ going)
        depth += going
    return depth
