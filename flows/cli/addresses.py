"""txsift tags and wallet."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher.errors import TxsiftError
from flows.cli.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from flows.investigation.wallet import Wallet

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
    from cypher.support.words import counted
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
    from cypher.investigate.ledger import require_amounts
    from cypher.support.spreadsheets import write_rows
    from etl import addresses
    from etl.tag_exports import WALLET_COLUMNS, write_wallets
    from flows.investigation import open_sources
    from flows.investigation.wallet import wallet_of
    from ml.outputs import check_file

    if not (address or out):
        raise TxsiftError("Name an address, or give --out FILE to export every wallet.")
    if out:
        check_file(out, "CSV")
    with open_sources(context.obj, None, 0) as (graph, _):
        if out and not address:
            require_amounts(graph)
            count = write_wallets(graph, out)
            if as_json:
                print_json({"rows": count, "file": out})
            else:
                print(f"Wrote {count:,} rows to {out}")
            return
        found = wallet_of(graph, address := addresses.bare(address or ""))
    members = found.addresses
    if out:
        write_rows(out, WALLET_COLUMNS, [[(one, members[0], len(members)) for one in members]])
    if as_json:
        print_json(found)
    else:
        _show(address, found)


def _show(address: str, found: Wallet) -> None:
    members, tags = found.addresses, found.tags
    print(*found.in_words(address), sep="\n")
    if tags:
        names = ("name", "category", "source", "address")
        print_table([{name: getattr(tag, name) for name in names} for tag in tags[:SHOWN]], "Tags")
    else:
        print("None of its addresses has a tag.")
    if members[1:]:
        print_table([{"address": one} for one in members[:SHOWN]])
    if max(len(members), len(tags)) > SHOWN:
        print(f"These are the first {SHOWN}; --json gives them all.")
