"""The options of the commands that ask an explorer or a node."""

from typing import Annotated

import typer

from etl.options import HELP, MOST_TRACE_HOPS

Esplora = Annotated[
    str | None, typer.Option(metavar="URL", help="An Esplora's API (or TXSIFT_ESPLORA_URL).")
]
Node = Annotated[
    str | None, typer.Option(metavar="URL", help="Bitcoin Core's RPC (or TXSIFT_NODE_URL).")
]
Rate = Annotated[
    str | None,
    typer.Option(help="Such as 5/s, 700/hour or none. Default: the server's known limit."),
]
Hops = Annotated[int, typer.Option(min=1, max=MOST_TRACE_HOPS, help=HELP["trace_hops"])]
Budget = Annotated[int, typer.Option(min=0, help=HELP["trace_budget"])]
