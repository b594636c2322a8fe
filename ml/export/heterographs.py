"""A step as a graph with typed nodes and edges, in the files of DGL and of PyTorch Geometric."""

import io
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cypher.counts import PARTS
from cypher.errors import TxsiftError
from ml.features import address_features
from ml.optional import require_dgl
from ml.splits import Split
from ml.subgraph import ADDRESS_TYPES, UNKNOWN, Subgraph

type Relation = tuple[str, str, str]


class Heterograph(NamedTuple):
    """Each node has the `index` of its row in the Parquet tables."""

    nodes: dict[str, dict[str, Any]]
    ends: dict[Relation, Any]
    values: dict[Relation, Any]


def heterograph(subgraph: Subgraph, features: pd.DataFrame, written: Counter[str]) -> Heterograph:
    types, adds = subgraph.address_types, address_features(subgraph)
    tx, add, spends = (subgraph.edges[column].to_numpy() for column in ("tx", "add", "spends"))
    nodes = {
        "Tx": {
            "feat": features.to_numpy(np.float32),
            "label": subgraph.txs["label"].to_numpy(),
            "index": written["transactions"] + np.arange(len(features)),
        }
    }
    ends: dict[Relation, Any] = {("Tx", "FLOWS_TO", "Tx"): subgraph.flows.to_numpy().T}
    values = {}
    for index, letter in enumerate(ADDRESS_TYPES):
        kind, members = f"Add_{letter}", np.flatnonzero(types == index)
        nodes[kind] = {"feat": adds[members], "index": written["addresses"] + members}
        own = np.searchsorted(members, add)
        # By definition an Add_A never spends, and an Add_B never receives.
        for relation, direction, pairs, never in (
            ((kind, f"IN_{letter}", "Tx"), spends, (own, tx), "A"),
            (("Tx", f"OUT_{letter}", kind), ~spends, (tx, own), "B"),
        ):
            if letter != never:
                chosen = direction & (types[add] == index)
                ends[relation] = [end[chosen] for end in pairs]
                values[relation] = subgraph.edges["value"].to_numpy()[chosen]
    return Heterograph(nodes, ends, values)


def save_dgl(path: Path, graph: Heterograph) -> None:
    dgl, (nodes, ends, values) = require_dgl("--format dgl"), graph
    import torch  # takes seconds, which a Parquet export need not wait for

    built = dgl.heterograph(
        {relation: tuple(map(torch.tensor, pair)) for relation, pair in ends.items()},
        {kind: len(data["index"]) for kind, data in nodes.items()},
    )
    for kind, data in nodes.items():
        built.nodes[kind].data.update({name: torch.tensor(v) for name, v in data.items()})
    for relation, value in values.items():
        built.edges[relation].data["value"] = torch.tensor(value)
    try:
        dgl.save_graphs(str(path), [built])
    except dgl.DGLError as error:
        raise TxsiftError(f"{path.name} could not be written; free some space") from error


def save_pyg(path: Path, graph: Heterograph, subgraph: Subgraph, split: Split | None) -> None:
    """What `HeteroData.from_dict` takes: only tensors and text, so loading it runs no code."""
    import torch

    data: dict[str | Relation, dict[str, Any]] = {
        kind: {"x": torch.tensor(own["feat"]), "index": torch.tensor(own["index"])}
        for kind, own in graph.nodes.items()
    }
    for relation, pair in graph.ends.items():
        data[relation] = {"edge_index": torch.tensor(np.array(pair, np.int64))}
    for relation, value in graph.values.items():
        data[relation]["value"] = torch.tensor(value)
    y = np.full(len(subgraph.txs), UNKNOWN)
    for part in PARTS:
        labels = (
            split.targets(
                subgraph.txs,
                subgraph.step,
                part,
                unlabelled=part == "test" and split.lacks_licit(part),
            )
            if split
            else y
        )
        data["Tx"][f"{part}_mask"] = torch.tensor(labels != UNKNOWN)
        y = np.maximum(y, labels)
    data["Tx"] |= {"y": torch.tensor(y), "id": subgraph.txs["id"].tolist()}
    torch.save(data, content := io.BytesIO())  # torch would hide a full disk in an error of its own
    path.write_bytes(content.getbuffer())
