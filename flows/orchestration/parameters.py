"""The flows' parameters, with the types and descriptions that Prefect's form shows.

Addresses of servers and passwords are never among them: Prefect stores and displays parameters.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

Paths = Annotated[
    list[Path],
    Field(min_length=1, description="Folders, zips or files, on the machine that runs the flow."),
]
HashLists = Annotated[
    list[Path] | None,
    Field(description="Lists of hashes, such as Result.csv. By default, the graph's own hashes."),
]
WindowDays = Annotated[
    int | None,
    Field(ge=1, description="Days in a step of a new graph of dated transactions (default 14)."),
]
Labelled = Annotated[bool, Field(description="Scrape only transactions that have a label.")]
Totals = Annotated[bool, Field(description="Also get addresses' lifetime totals (Esplora only).")]
Model = Annotated[
    str,
    Field(description="detector, a classifier such as forest, or a pair such as magnn+forest."),
]
Until = Annotated[
    str | int | None,
    Field(
        description="The last step or date whose labels are used, or `last`. By default the last "
        "30% of the labelled steps are kept for testing."
    ),
]
Split = Annotated[
    Literal["temporal", "random"], Field(description="A random split gives optimistic results.")
]
AlertsPerStep = Annotated[
    int | None,
    Field(
        ge=1, description="Alert on this many of each step's highest scores, not on a threshold."
    ),
]
Compare = Annotated[bool, Field(description="Also train the models that the report compares with.")]
Seed = Annotated[int, Field(ge=0, lt=2**31, description="The seed of the split and the models.")]
Simulated = Annotated[bool, Field(description="Mark the report as made from simulated data.")]
SettleSeconds = Annotated[
    float,
    Field(ge=0, le=600, description="A file that changes within this time is still being copied."),
]
