"""The flows' parameters, with the types and descriptions that Prefect's form shows.

Addresses of servers and passwords are never among them: Prefect stores and displays parameters.
"""

import dataclasses
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval
from pydantic import BeforeValidator, Field

from cypher import HOPS
from etl.options import HELP, MOST_TRACE_HOPS, Kind
from flows.train_options import expand_options

# A path that is pasted into a form often brings a space or a line break with it.
PastedPath = Annotated[
    Path, BeforeValidator(lambda path: path.strip() if isinstance(path, str) else path)
]
Paths = Annotated[
    list[PastedPath],
    Field(min_length=1, description="Folders, zips or files, on the machine that runs the flow."),
]
HashLists = Annotated[
    list[PastedPath] | None,
    Field(description="Lists of hashes or addresses. By default, the graph's own hashes."),
]
WindowDays = Annotated[
    int | None,
    Field(ge=1, description="Days in a step of a new graph of dated transactions (default 14)."),
]
As = Annotated[Kind | None, Field(description=HELP["kind"])]
Only = Annotated[PastedPath | None, Field(description=HELP["only"])]
Category = Annotated[str | None, Field(description=HELP["category"])]
Name = Annotated[str | None, Field(description=HELP["name"])]
Replace = Annotated[bool, Field(description=HELP["replace"])]
Keep = Annotated[bool, Field(description=HELP["keep"])]
DryRun = Annotated[bool, Field(description=HELP["dry_run"])]
Labelled = Annotated[bool, Field(description="Scrape only transactions that have a label.")]
Totals = Annotated[bool, Field(description="Also get addresses' lifetime totals (Esplora only).")]
Hops = Annotated[int, Field(ge=0, le=HOPS, description=HELP["hops"])]
Budget = Annotated[int, Field(ge=0, description=HELP["budget"])]
Subjects = Annotated[list[str], Field(min_length=1, description=HELP["subjects"])]
TraceHops = Annotated[int, Field(ge=1, le=MOST_TRACE_HOPS, description=HELP["trace_hops"])]
TraceBudget = Annotated[int, Field(ge=0, description=HELP["trace_budget"])]
Start = Annotated[int | str | None, Field(description=HELP["start"])]
RunModel = Annotated[
    str | None, Field(description="If the current run is of your own model, its MODULE:CLASS.")
]
Simulated = Annotated[bool, Field(description="Mark the report as made from simulated data.")]
SettleSeconds = Annotated[
    float,
    Field(ge=0, le=600, description="A file that changes within this time is still being copied."),
]


def _form_field(field: dataclasses.Field[Any], kind: Any, limits: Interval) -> object:
    return Annotated[kind, Field(description=field.doc, ge=limits.ge, le=limits.le)]


with_train_options = partial(expand_options, _form_field)
