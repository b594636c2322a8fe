"""Taking transactions, steps or feature columns out of the graph. Loads never do that unasked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cypher.derive import derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from etl.load import writing
from etl.load.content import Content
from etl.load.deletions import Deletions
from etl.load.labelling import locate


def select(graph: Graph, keys: Sequence[str], steps: Sequence[int]) -> dict[int, list[str]]:
    """By step, the ids of the transactions with these ids or hashes, and of those in `steps`."""
    if absent := set(steps) - {step.step for step in graph.steps()}:
        raise TxsiftError(f"The graph has no step {min(absent)}, so nothing was changed.")
    selected: dict[int, list[str]] = {}
    for id, step in locate(graph, keys).items():
        selected.setdefault(step, []).append(id)
    for step in steps:
        selected[step] = graph.read("remove/ids", step=step)[0]["ids"]
    return dict(sorted(selected.items()))


def remove(graph: Graph, selected: dict[int, list[str]]) -> dict[int, Deletions]:
    """Remove these transactions, with their edges and label histories. Returns what went."""
    with graph.writer():
        graph.create_indexes("graph/indexes")
        gone = {
            step: graph.atomically(partial(_remove, step, ids)) for step, ids in selected.items()
        }
        derive(graph)
    return gone


def _remove(step: int, ids: list[str], run: Run) -> Deletions:
    before = Content.read(run, step)
    after = before.without(ids)
    hashes = before.txs.loc[before.txs.index.isin(ids), "hash"].dropna()
    run("remove/remember", keys=sorted({*ids, *hashes}), columns=[])
    writing.write(run, step, before, after)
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
        for step in steps:
            if set(names) & set(step.features):
                graph.atomically(partial(_remove_columns, step.step, list(names)))
        derive(graph)


def _remove_columns(step: int, names: list[str], run: Run) -> None:
    before = Content.read(run, step)
    after = replace(
        before,
        file_features=before.file_features.drop(columns=names, errors="ignore"),
        own_features=before.own_features.drop(columns=names, errors="ignore"),
    )
    writing.write(run, step, before, after)
