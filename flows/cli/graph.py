"""txsift derive and stats."""

from typing import Annotated

import typer

from flows.cli.options import Scope
from flows.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()

NO_ADDRESSES = (
    "No addresses are loaded, so there are no address or metapath counts. "
    "`txsift fetch` downloads Elliptic++'s lists, and `txsift scrape` asks an explorer."
)


@app.command()
def derive(
    context: typer.Context,
    everything: Annotated[
        bool, typer.Option("--all", help="Every step, changed or not. Clears all scores.")
    ] = False,
) -> None:
    """Derive address types, NEXT and running totals. Loads do this themselves."""
    from cypher.derive import derive
    from flows.workspace import open_graph

    with open_graph(context.obj) as graph:
        steps = derive(graph, everything)
    print(f"Derived {steps} steps." if steps else "Everything is already derived.")


@app.command()
def stats(
    context: typer.Context,
    scope: Scope = "all",
    as_json: JsonFlag = False,
) -> None:
    """Count nodes, edges and metapath instances."""
    from cypher.counts import ADDRESS_ROLES, stats
    from flows.workspace import open_graph

    with open_graph(context.obj) as graph:
        counts = stats(graph, scope)
    if as_json:
        print_json(counts)
        return
    rows = {
        "Time steps": counts["steps"],
        "Transactions": counts["transactions"],
        "  illicit": counts["illicit"],
        "  licit": counts["licit"],
        "FLOWS_TO edges": counts["flows_to"],
    }
    if counts["with_addresses"]:
        rows |= {
            "With addresses": counts["with_addresses"],
            "IN edges": counts["in"],
            "OUT edges": counts["out"],
        }
    print_table([{f"Scope: {scope}": title, "Count": count} for title, count in rows.items()])
    if not counts["with_addresses"]:
        print(NO_ADDRESSES)
        return
    print_table(
        [
            {
                "Type": f"Add_{kind}, {role}",
                "Addresses": counts["addresses"][kind],
                "Metapath instances": counts["metapaths"][kind],
            }
            for kind, role in ADDRESS_ROLES.items()
        ]
    )
