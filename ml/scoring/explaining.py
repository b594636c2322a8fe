"""Why a run scores as it does: for one transaction, and over many."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from cypher import context
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.queries import query
from ml import export
from ml.features import describe
from ml.models.context import has_context
from ml.models.fitting import handed
from ml.models.interface import ShapValues
from ml.runs import Run
from ml.scoring import arrivals
from ml.scoring.reasons import Contribution, Evidence, Reason, contributions
from ml.scoring.scores import (
    explained,
    filling_step,
    lacking_context,
    score_warnings,
    scored,
    unseen_steps,
    with_open_alerts,
)
from ml.store import Store
from ml.store.workers import InProcess, Workers

if TYPE_CHECKING:
    import shap

SAMPLE = 500  # transactions, as in the leakage paper
SAMPLED_STEPS = 16
MAX_RANKED = 10_000  # transactions in a step
ATTENDED = 5  # how many of the addresses and neighbours that MAGNN attends to are listed


class FeatureImportance(TypedDict):
    feature: str
    title: str
    mean_abs_shap: float


@dataclass(frozen=True)
class Drivers:
    """The features with the largest mean |SHAP| in a sample of this many `transactions`."""

    run: str
    transactions: int
    features: list[FeatureImportance]


@dataclass(frozen=True)
class AttendedAddress:
    address: str
    metapath: str
    weight: float


@dataclass(frozen=True)
class AttendedNeighbour:
    id: str
    weight: float


@dataclass(frozen=True)
class ExplainedScore:
    """One transaction's score, which is number `rank` of the `of` in its step, and its reasons.

    `output`, the model's raw output, is `base` plus the contributions of all features. `query`
    draws the transaction in Neo4j Browser. A score on arrival has no `rank` in a large step, all
    of which would have to be scored for it.
    """

    run: str
    id: str
    step: int
    score: float
    alert: bool
    verdict: bool
    rank: int | None
    of: int
    base: float
    output: float
    reasons: list[Reason]
    contributions: list[Contribution]
    magnn: bool
    addresses: list[AttendedAddress]
    neighbours: list[AttendedNeighbour]
    query: str
    warnings: list[str]


def shap_explanation(
    graph: Graph, store: Store, run: Run, transactions: Sequence[str] | None = None
) -> shap.Explanation:
    """The run's exact SHAP values, for shap's plots: a row for each of these ids or hashes.

    By default the rows are the sample that `txsift ml explain` ranks the features on.
    """
    if transactions is None:
        return to_shap(sample_shap(graph, store, run))
    return to_shap(shap_of(graph, store, run, transactions))


def to_shap(values: ShapValues) -> shap.Explanation:
    if not values.features:
        raise TxsiftError("this run's model gives no SHAP values, since it has no `explain`")
    import shap  # takes seconds, so only those who ask for its objects wait for it

    return shap.Explanation(
        values.contributions,
        base_values=np.full(len(values.inputs), values.base),
        data=values.inputs[values.features].to_numpy(np.float64),
        feature_names=values.features,
    )


def sample_shap(graph: Graph, store: Store, run: Run, workers: Workers | None = None) -> ShapValues:
    """The SHAP values of a seeded sample of the steps after training."""

    run.check(graph, store)

    def compute() -> ShapValues:
        steps = unseen_steps(store, run)
        steps = steps[:: -(-len(steps) // SAMPLED_STEPS)]
        source = store.sampled() if run.main.on_arrival and store.too_large(steps) else store
        run.fill(source, workers or InProcess(graph), steps)
        sizes = [len(source.txs(step)) for step in steps]
        rng = np.random.default_rng(run.manifest.options.seed)
        counts = rng.multivariate_hypergeometric(sizes, min(SAMPLE, sum(sizes)))
        return ShapValues.concat(
            [
                explained(source, run, step, np.sort(rng.choice(size, count, False)))
                for step, size, count in zip(steps, sizes, counts, strict=True)
                if count
            ]
        )

    return run.memo(store, "shap-sample", compute)


def shap_of(graph: Graph, store: Store, run: Run, transactions: Sequence[str]) -> ShapValues:
    """The SHAP values of the transactions with these ids or hashes, in the order given."""
    if isinstance(transactions, str) or not len(transactions):
        raise TxsiftError("give the transactions to explain as a list of one or more ids or hashes")
    run.check(graph, store)
    found = pd.DataFrame([_find(graph, store, tx) for tx in transactions])
    if run.main.on_arrival:
        batch = export.arrivals(graph, found["hash"].tolist(), store.feature_names)
        if lacking := int((~has_context(batch.txs, run.manifest.context)).sum()):
            raise TxsiftError(lacking_context(run, lacking))
        return arrivals.model_of(run).explain_arrivals(batch)
    steps = sorted(found["step"].unique().tolist())
    store.fill(InProcess(graph), steps)
    parts = []
    for step in steps:
        ids = pd.Index(found.loc[found["step"] == step, "id"])
        positions = pd.Index(store.txs(step)["id"]).get_indexer(ids).astype(np.int64)
        parts.append(explained(store, run, step, positions))
    by_step = np.argsort(found["step"].to_numpy(), kind="stable")
    return ShapValues.concat(parts).take(np.argsort(by_step))


def evidence_of(graph: Graph, store: Store, run: Run, step: int, ids: list[str]) -> Evidence:
    """For these transactions of one step, which the store must hold if the run reads it whole."""
    if run.main.on_arrival:
        found = context.read(graph, [_find(graph, store, id).hash for id in ids])
        batch = export.arrivals_in(graph, found, store.feature_names)
        return arrivals.evidence(run, found, batch, [*range(len(ids))])
    positions = pd.Index(store.txs(step)["id"]).get_indexer(pd.Index(ids)).astype(np.int64)
    return Evidence.in_step(store, run, step, positions, explained(store, run, step, positions))


def drivers(
    graph: Graph, store: Store, run: Run, top: int = 12, workers: Workers | None = None
) -> Drivers:
    sample = sample_shap(graph, store, run, workers)
    effects = (
        pd.DataFrame(sample.contributions, columns=sample.features)
        .abs()
        .mean()
        .astype(float)
        .nlargest(top)
    )
    features = [
        FeatureImportance(feature=name, title=describe(name).title, mean_abs_shap=float(effect))
        for name, effect in zip(effects.index, effects, strict=True)
    ]
    return Drivers(run.name, len(sample.inputs), features)


def explain(graph: Graph, store: Store, run: Run, tx: str, top: int = 8) -> ExplainedScore:
    """The score of the transaction with this id or hash, its reasons, and MAGNN's attention."""
    run.check(graph, store)
    tx, step, hash = _find(graph, store, tx)
    if is_ranked := not run.main.on_arrival or store.sizes[step] <= MAX_RANKED:
        run.fill(store, InProcess(graph), [step])
        rows = with_open_alerts(scored(store, run, step), store, run)
        rows["alert"] &= run.main.on_arrival or step != filling_step(graph)
    else:
        [rows] = arrivals.scored(graph, store, run, [hash])
        if run.main.rule.per_step:
            stored = graph.read("scores/open_alerts", step=step, run=run.name)
            rows["alert"] = any(alert["id"] == tx for alert in stored)
    [position] = np.flatnonzero(rows["id"] == tx).tolist()
    row = rows.iloc[position]
    if np.isnan(row["score"]):
        raise TxsiftError(lacking_context(run, 1))
    evidence = evidence_of(graph, store, run, step, [tx])
    values = evidence.shap
    attention = (model := run.model()).attention(handed(model, store, [step]), step, position)
    addresses, neighbours = ([], []) if attention is None else _attended(attention, tx)
    return ExplainedScore(
        run=run.name,
        id=tx,
        step=step,
        score=float(row["score"]),
        alert=bool(row["alert"]),
        verdict=bool(row["verdict"]),
        rank=int(row["rank"]) if is_ranked else None,
        of=len(rows) if is_ranked else store.sizes[step],
        base=float(values.base),
        output=float(values.base + values.contributions.sum()),
        reasons=next(evidence.reasons(top)),
        contributions=contributions(values, top),
        magnn=attention is not None,
        addresses=addresses,
        neighbours=neighbours,
        query=browser_query(tx, [a.address for a in addresses], [n.id for n in neighbours]),
        warnings=score_warnings(graph, store, run, [step]),
    )


class _Found(NamedTuple):
    id: str
    step: int
    hash: str


def _find(graph: Graph, store: Store, tx: str) -> _Found:
    """The transaction with this id or hash."""
    found = graph.read("scores/find", id=tx.strip())
    if not found or found[0]["step"] not in store.digests:
        raise TxsiftError(f"the graph has no transaction with the id or hash {tx!r}; load it first")
    if found[0].pop("context"):
        raise TxsiftError(f"{tx!r} is only another's context; to score it, `txsift scrape` it")
    return _Found(**found[0])


def _attended(
    attention: pd.DataFrame, tx: str
) -> tuple[list[AttendedAddress], list[AttendedNeighbour]]:
    """The addresses, and the other transactions, with the largest share of MAGNN's attention."""
    others = attention[attention["neighbour"] != tx]
    addresses, neighbours = (
        rows.groupby(keys)["weight"].sum().nlargest(ATTENDED).reset_index().to_numpy().tolist()
        for rows, keys in ((attention, ["address", "metapath"]), (others, ["neighbour"]))
    )
    return (
        [AttendedAddress(*row) for row in addresses],
        [AttendedNeighbour(*row) for row in neighbours],
    )


def browser_query(tx: str, addresses: list[str], neighbours: list[str]) -> str:
    """A query to paste into Neo4j Browser. JSON's strings and lists are valid Cypher literals."""
    values = json.dumps([tx, addresses, neighbours])
    lines = [line for line in query("scores/attended").splitlines() if not line.startswith("//")]
    return "\n".join(lines).replace("$shown", values)
