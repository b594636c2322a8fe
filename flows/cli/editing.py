"""txsift label and remove."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cypher.errors import TxsiftError
from flows.cli.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from flows.settings import Settings

app = typer.Typer()


@app.command()
def label(
    context: typer.Context,
    transaction: Annotated[str, typer.Argument(help="An id, a hash or an explorer's link.")],
    verdict: Annotated[
        Literal["illicit", "licit"] | None,
        typer.Argument(case_sensitive=False, help="Leave it out to see the history."),
    ] = None,
    note: Annotated[str | None, typer.Option(help="Why.")] = None,
    category: Annotated[str | None, typer.Option(help="Such as ransomware or scam.")] = None,
    author: Annotated[str | None, typer.Option(help="Default: your login name.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Record a decision on a transaction, or show the history of its label."""
    import getpass

    from cypher.dates import moment
    from etl.files.cells import key_of
    from etl.load.labelling import Decision, decide, history
    from flows.workspace import open_with_verdicts

    if not verdict and (note or category or author):
        raise TxsiftError("A note, category or author needs a decision: add illicit or licit.")
    key = key_of(transaction)
    with open_with_verdicts(context.obj) as graph:
        if verdict:
            decision = Decision(
                verdict, "txsift label", author or getpass.getuser(), note, category
            )
            decide(graph, [key], decision, context.obj.scratch)
        records = history(graph, key)
    holds = next((record.label for record in records if record.state == "holds"), None)
    if as_json:
        print_json({"id": key, "label": holds, "history": list(map(asdict, records))})
        return
    print(f"{key} is labelled {holds}." if holds else f"{key} has no label.")
    if rows := [asdict(record) | {"label": record.label or "(removed)"} for record in records]:
        for row, record in zip(rows, records, strict=True):
            row["recorded"] = record.recorded and moment(record.recorded.timestamp())
        print_table(
            [{name: row[name] for name in row if any(r[name] for r in rows)} for row in rows]
        )


@app.command()
def remove(
    context: typer.Context,
    transactions: Annotated[
        list[str] | None, typer.Argument(help="Ids, hashes or explorers' links.")
    ] = None,
    step: Annotated[
        list[str] | None, typer.Option(help="A whole step, by number or date. May be repeated.")
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Keep the transactions, and remove only their labels.")
    ] = False,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A feature. May be repeated.")
    ] = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="All earlier transactions that training does not need."),
    ] = None,
    tags: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="The tags of one list, by its file's name.")
    ] = None,
) -> None:
    """Remove transactions, their labels, a feature or a list's tags from the graph."""
    import getpass

    from cypher.dates import span
    from cypher.support.words import counted
    from etl.files.cells import key_of
    from etl.load import labelling, removing, tagging
    from flows.workspace import open_graph

    if tags is not None:
        if transactions or step or labels or column or before:
            raise TxsiftError("--tags removes a list of addresses; give it by itself.")
        with open_graph(context.obj) as graph:
            print(f"Removed {counted(tagging.remove_tags(graph, tags), 'tag')}.")
        return
    if before is not None:
        if transactions or step or labels or column:
            raise TxsiftError("--before removes by date; give it by itself.")
        _remove_before(context.obj, before)
        return
    if column and (transactions or step or labels):
        raise TxsiftError("--column removes a feature from every transaction; give it by itself.")
    if not (transactions or step or column):
        raise TxsiftError("Name the transactions to remove, or give --step, --before or --column.")
    keys = list(map(key_of, transactions or ()))
    with open_graph(context.obj) as graph:
        if column:
            removing.remove_columns(graph, column)
            print(f"Removed {', '.join(column)}. Train again: saved runs that read it are refused.")
            return
        days, steps = graph.window_days, [graph.step_of(text) for text in step or ()]
        with graph.writer():
            selected = removing.select(graph, keys, steps)
            if labels:
                ids = [id for ids in selected.values() for id in ids]
                decision = labelling.Decision(None, "txsift remove", getpass.getuser())
                count = labelling.decide(graph, ids, decision, context.obj.scratch)
                print(f"Removed the labels of {counted(count, 'transaction')}.")
                return
            gone = removing.remove(graph, selected)
    print(f"Removed {counted(sum(one.transactions for one in gone.values()), 'transaction')}.")
    for number, one in gone.items():
        parts = {"transaction": one.transactions, "label": one.labels, "edge": one.edges}
        print(f"  {span([number], days)}: {', '.join(counted(n, k) for k, n in parts.items())}")


def _remove_before(settings: Settings, date: str) -> None:
    from cypher.dates import DAY, first_day, step_on
    from cypher.support.words import counted
    from etl.load.pruning import remove_before
    from flows.workspace import open_graph
    from ml import export, splits

    day = step_on(date.strip(), window_days=1)
    with open_graph(settings) as graph:
        labels = export.labels(graph)
        with_unlabelled = set(labels["step"]) if splits.lacks_licit(labels["label"]) else ()
        pruned = remove_before(graph, day * DAY, with_unlabelled)
    print(
        f"Removed {counted(pruned.removed, 'transaction')} from before {first_day(day, 1)}, and "
        f"kept {pruned.kept:,} that are labelled or that training needs."
    )
