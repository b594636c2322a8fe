"""Why a run scores as it does: for one transaction, and over many."""

import json
from typing import Any

import numpy as np
import pandas as pd

from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.queries import query
from ml.features import describe
from ml.runs import Run
from ml.scoring import cautions, reasons, scored, unseen_steps
from ml.store import Store
from ml.store.workers import InProcess, Workers

SAMPLE = 500  # transactions, as in the leakage paper
SAMPLED_STEPS = 16
ATTENDED = 5


def drivers(
    graph: Graph, store: Store, run: Run, top: int = 12, workers: Workers | None = None
) -> dict[str, Any]:
    """The features with the largest mean |SHAP| in a sample of the steps after training."""
    run.check(graph, store)
    steps = unseen_steps(store, run)
    steps = steps[:: -(-len(steps) // SAMPLED_STEPS)]
    store.fill(workers or InProcess(graph), steps)
    sizes = [len(store.txs(step)) for step in steps]
    rng = np.random.default_rng(run.manifest.options.seed)
    counts = rng.multivariate_hypergeometric(sizes, min(SAMPLE, sum(sizes)))
    tables = []
    for step, size, count in zip(steps, sizes, counts, strict=True):
        if count:
            sample = run.model().explain(store, step, np.sort(rng.choice(size, count, False)))
            tables.append(pd.DataFrame(sample.contributions, columns=sample.values.columns))
    effects = pd.concat(tables).abs().mean().nlargest(top)
    features = [
        {"feature": name, "title": describe(str(name)).title, "mean_abs_shap": float(effect)}
        for name, effect in effects.items()
    ]
    return {"run": run.name, "transactions": int(counts.sum()), "features": features}


def explain(graph: Graph, store: Store, run: Run, tx: str, top: int = 8) -> dict[str, Any]:
    """The score of the transaction with this id or hash, its reasons, and where MAGNN looked."""
    run.check(graph, store)
    found = graph.read("scores/find", id=tx.strip())
    if not found or found[0]["step"] not in store.digests:
        raise TxsiftError(f"the graph has no transaction with the id or hash {tx!r}; load it first")
    tx, step = found[0]["id"], found[0]["step"]
    store.fill(InProcess(graph), [step])
    rows = scored(store, run, step)
    position = np.flatnonzero(rows["id"] == tx)
    explanation = run.model().explain(store, step, position)
    attention = run.model().attention(store, step, int(position[0]))
    addresses, neighbours = _attended(attention, tx)
    row = rows.iloc[position[0]]
    return {
        "run": run.name,
        "id": tx,
        "step": step,
        "score": float(row["score"]),
        "alert": bool(row["alert"]),
        "rank": int(row["rank"]),
        "of": len(rows),
        "base": float(explanation.base),
        "output": float(explanation.base + explanation.contributions.sum()),
        "contributions": reasons.contributions(explanation, 0, top),
        "magnn": attention is not None,
        "addresses": addresses,
        "neighbours": neighbours,
        "query": browser_query(
            tx, [a["address"] for a in addresses], [n["id"] for n in neighbours]
        ),
        "warnings": cautions(graph, store, run, [step]),
    }


def _attended(attention: pd.DataFrame | None, tx: str) -> tuple[list[Any], list[Any]]:
    """The addresses, and the other transactions, with the largest share of MAGNN's attention."""
    if attention is None:
        return [], []
    others = attention[attention["neighbour"] != tx].rename(columns={"neighbour": "id"})
    addresses, neighbours = (
        rows.groupby(keys)["weight"].sum().nlargest(ATTENDED).reset_index().to_dict("records")
        for rows, keys in ((attention, ["address", "metapath"]), (others, ["id"]))
    )
    return addresses, neighbours


def browser_query(tx: str, addresses: list[str], neighbours: list[str]) -> str:
    """A query to paste into Neo4j Browser. JSON's strings and lists are valid Cypher literals."""
    values = json.dumps([tx, addresses, neighbours])
    lines = [line for line in query("scores/attended").splitlines() if not line.startswith("//")]
    return "\n".join(lines).replace("$shown", values)
