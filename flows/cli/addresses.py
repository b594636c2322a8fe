"""txsift tags and wallet."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from cypher.errors import TxsiftError
from flows.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()

SHOWN = 20


@app.command()
def tags(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Option(help="Write them all: as CSV or, to a .yaml, as a TagPack.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the tags of each loaded list of addresses, or export them."""
    from etl.tables import counted
    from etl.tag_exports import write_tags
    from flows.workspace import open_graph
    from ml.outputs import check_file

    if out:
        check_file(out, "CSV")
    with open_graph(context.obj) as graph:
        if not (rows := graph.read("tags/sources")) and (out or not as_json):
            raise TxsiftError("No tags are loaded; `txsift load` takes lists of addresses.")
        written = write_tags(graph, out) if out else 0
    if as_json:
        print_json({"lists": rows, "file": out})
    elif out:
        print(f"Wrote {counted(written, 'tag')} to {out}")
    else:
        print_table(rows)


@app.command()
def wallet(
    context: typer.Context,
    address: Annotated[str | None, typer.Argument(help="Leave it out to export them all.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a CSV of addresses and wallets.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """The addresses that were spent together with this one, their tags and their totals."""
    from cypher.investigate.ledger import Ledger
    from cypher.support.spreadsheets import write_rows
    from etl import addresses
    from etl.tag_exports import WALLET_COLUMNS, write_wallets
    from flows.investigation import open_sources
    from ml.outputs import check_file

    if not (address or out):
        raise TxsiftError("Name an address, or give --out FILE to export every wallet.")
    if out:
        check_file(out, "CSV")
    with open_sources(context.obj, None, 0) as (graph, _):
        Ledger.of(graph)
        if out and not address:
            count = write_wallets(graph, out)
            if as_json:
                print_json({"rows": count, "file": out})
            else:
                print(f"Wrote {count:,} rows to {out}")
            return
        [found] = graph.read("wallets/one", address=(address := addresses.bare(address or "")))
    if not (found["transactions"] or found["tags"] or found["addresses"][1:]):
        cure = "`txsift scrape` fetches its history"
        if not addresses.is_bitcoin(address):
            cure = "it is no Bitcoin address, so check it for a typing error"
        raise TxsiftError(f"No loaded transaction or tag has {address[:100]!r}; {cure}.")
    members = found["addresses"]
    for tag in found["tags"]:
        tag["inferred"] = tag["address"] != address
    if not found["transactions"]:
        found |= dict.fromkeys(("received", "sent"))
    if out:
        write_rows(out, WALLET_COLUMNS, [[(one, members[0], len(members)) for one in members]])
    if as_json:
        print_json(found)
    else:
        _show(address, found)


def _show(address: str, found: dict[str, Any]) -> None:
    from cypher.investigate.exposure import btc
    from etl.tables import counted

    members, tags = found["addresses"], found["tags"]
    size = f"{len(members):,} addresses" if members[1:] else "no other address"
    print(f"The wallet of {address} has {size}, as far as the loaded transactions show.")
    if found["transactions"]:
        first, last = (datetime.fromtimestamp(found[key], UTC).date() for key in ("first", "last"))
        print(
            f"In {counted(found['transactions'], 'transaction')} from {first} to {last}, it "
            f"received {btc(found['received'])} and sent {btc(found['sent'])}, change apart."
        )
    if tags:
        names = ("name", "category", "source", "address")
        print_table([{name: tag[name] for name in names} for tag in tags[:SHOWN]], "Tags")
    else:
        print("None of its addresses has a tag.")
    if members[1:]:
        print_table([{"address": one} for one in members[:SHOWN]])
    if max(len(members), len(tags)) > SHOWN:
        print(f"These are the first {SHOWN}; --json gives them all.")
