"""The options that several commands take."""

from typing import Annotated, Literal

import typer

WindowDays = Annotated[
    int | None,
    typer.Option(min=1, help="Days in a step of a new graph of dated transactions (default 14)."),
]
Scope = Annotated[
    Literal["all", "labelled"],
    typer.Option(case_sensitive=False, help="labelled is the HBTBD paper's data set."),
]
RunName = Annotated[
    str | None, typer.Option("--run", help="A saved run's name or folder (default: the latest).")
]
ModelName = Annotated[
    str,
    typer.Option(
        help="detector, a classifier (forest, small-forest, svm, logistic, boosting), or an "
        "encoder (magnn, han, gcn, gat, evolvegcn-o, evolvegcn-h) before one: magnn+forest."
    ),
]
Until = Annotated[
    str | None,
    typer.Option(
        metavar="STEP",
        help="The last step or date whose labels are used; `last` for live use. By default the "
        "last 30% of the labelled steps are kept for testing (34 on Elliptic).",
    ),
]
SplitKind = Annotated[
    Literal["temporal", "random"],
    typer.Option(case_sensitive=False, help="A random split gives optimistic results."),
]
AlertsPerStep = Annotated[
    int | None,
    typer.Option(min=1, metavar="K", help="Alert on each step's top K, not on a threshold."),
]
Compare = Annotated[bool, typer.Option(help="Also train the models to compare this one with.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="Of the models, and of a random split.")
]
