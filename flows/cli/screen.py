"""txsift screen."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher import TRACE_HOPS
from cypher.errors import TxsiftError
from etl.options import HELP, TRACE_BUDGET, LoadOptions
from flows.cli.load_options import Category
from flows.cli.options import RunModel
from flows.cli.output import PARTIAL, JsonFlag, print_json, print_table, printable
from flows.cli.server_options import Budget, Esplora, Hops, Node, Rate

if TYPE_CHECKING:
    from flows.investigation.screening import Screened

app = typer.Typer()

SOURCES_SHOWN = 10


@app.command()
def screen(
    context: typer.Context,
    wanted: Annotated[
        list[str], typer.Argument(metavar="HASH|ADDRESS|FILE...", help=HELP["subjects"])
    ],
    lists: Annotated[
        list[Path] | None,
        typer.Option("--list", metavar="FILE", help="A list of addresses to load first."),
    ] = None,
    category: Category = None,
    hops: Hops = TRACE_HOPS,
    esplora: Esplora = None,
    node: Node = None,
    rate: Rate = None,
    budget: Budget = TRACE_BUDGET,
    model: RunModel = None,
    as_json: JsonFlag = False,
) -> None:
    """Decide on a deposit: its exposure to illicit money, the rules' alerts, the model's score."""
    from etl.files.subjects import subjects
    from flows.investigation.screening import screen_all

    starts, server = subjects(wanted), context.obj.scrape_server(esplora, node, rate)
    if category and not lists:
        raise TxsiftError("--category is for the addresses of --list.")
    options, results = LoadOptions(kind="tags", category=category), []
    for result in screen_all(
        context.obj, starts, server, hops, budget, model, lists or (), options
    ):
        results.append(result)
        if not as_json:
            _show(result)
    if as_json:
        print_json({"results": results})
    elif len(results) > 1:
        alerts, unknown = ([one.alert for one in results].count(kind) for kind in (True, None))
        print(f"Of {len(results):,}: {alerts:,} with an alert, and {unknown:,} unknown.")
    if any(result.alert is None for result in results):
        raise typer.Exit(PARTIAL)


def _show(result: Screened) -> None:
    from cypher.investigate.exposure import percent
    from cypher.support.words import btc

    amount = "" if result.satoshis is None else f" ({btc(result.satoshis)})"
    lines = [f"  - {reason}" for reason in result.reasons]
    if result.score is None:
        lines += [f"  No score. {reason}" for reason in result.score_reasons]
    elif result.rules == result.reasons:
        lines.append(f"  Score {result.score:.2f}: {'; '.join(result.score_reasons)}")
    lines += [f"  Note: {remark}" for remark in result.remarks]
    print(f"{result.id}{amount}\n{result.decision}.")
    for line in lines:
        print(printable(line.rstrip(".") + "."))
    rows = [
        {
            "money from": one.name + " (inferred from its wallet)" * one.inferred,
            "category": one.category,
            "amount": btc(one.satoshis),
            "share": percent(one.share),
            "hops": "direct" if one.hops == 1 else str(one.hops),
        }
        for one in result.exposure[:SOURCES_SHOWN]
    ]
    if result.satoshis:
        mixed = sum(one.share for one in result.exposure if one.category == "coinjoin")
        if (unknown := round(result.unknown_share - mixed, 12)) > 0:
            cells = ("unknown", "", btc(unknown * result.satoshis), percent(unknown), "")
            rows.append(
                dict(zip(("money from", "category", "amount", "share", "hops"), cells, strict=True))
            )
        print_table(rows)
    else:
        print()
