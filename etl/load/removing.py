"""Taking transactions, steps or feature columns out of the graph. Loads never do that unasked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

from cypher.dates import span
from cypher.derive import create_indexes, derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from etl.load import writing
from etl.load.content import Content
from etl.load.dated_writing import BATCH
from etl.load.deletions import Deletions
from etl.load.labelling import locate


def select(graph: Graph, keys: Sequence[str], steps: Sequence[int]) -> dict[int, list[str]]:
    """By step, the ids of the transactions with these ids or hashes, and of those in `steps`."""
    if absent := set(steps) - {step.step for step in graph.steps()}:
        named = span([min(absent)], graph.window_days)
        raise TxsiftError(f"The graph has nothing of {named}, so nothing was changed.")
    selected: dict[int, list[str]] = {}
    for id, step in locate(graph, keys).items():
        selected.setdefault(step, []).append(id)
    for step in steps:
        selected[step] = [id for ids in graph.stream("graph/ids", BATCH, step=step) for id in ids]
    return dict(sorted(selected.items()))


def remove(graph: Graph, selected: dict[int, list[str]]) -> dict[int, Deletions]:
    """Remove these transactions, with their edges and label histories. Returns what went."""
    with graph.writer():
        create_indexes(graph)
        derive(graph)
        dated, gone = bool(graph.window_days), dict.fromkeys(selected, Deletions())
        for step, ids in selected.items():
            for some in batched(ids, BATCH if dated else max(len(ids), 1), strict=False):
                gone[step] += graph.atomically(partial(_remove, step, list(some), dated))
        derive(graph)
    return gone


def _remove(step: int, ids: list[str], dated: bool, run: Run) -> Deletions:
    before = Content.read(run, step, ids if dated else None)
    after = before.without(ids)
    hashes = before.txs.loc[before.txs.index.isin(ids), "hash"].dropna()
    run("remove/remember", keys=sorted({*ids, *hashes}), columns=[])
    writing.write(run, step, before, after, dated)
    return Deletions.between(before, after)


def remove_columns(graph: Graph, names: Sequence[str]) -> None:
    with graph.writer():
        steps = graph.steps()
        columns = list(dict.fromkeys(name for step in steps for name in step.features))
        if absent := set(names) - set(columns):
            shown = ", ".join(
                columns if len(columns) < 20 else [*columns[:3], "...", *columns[-15:]]
            )
            raise TxsiftError(
                f"The graph has no feature {min(absent)!r}, so nothing was changed; "
                f"it has {shown or 'none'}."
            )
        graph.write("remove/remember", keys=[], columns=list(names))
        dated = bool(graph.window_days)
        for step in steps:
            if set(names) & set(step.features):
                graph.atomically(partial(_remove_columns, step.step, list(names), dated))
        derive(graph)


def _remove_columns(step: int, names: list[str], dated: bool, run: Run) -> None:
    only = run("remove/with_features", step=step)[0]["ids"] if dated else None
    before = Content.read(run, step, only)
    after = replace(
        before,
        file_features=before.file_features.drop(columns=names, errors="ignore"),
        own_features=before.own_features.drop(columns=names, errors="ignore"),
    )
    writing.write(run, step, before, after, dated)
