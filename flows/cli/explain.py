"""txsift ml explain."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher.errors import TxsiftError
from flows.cli.checks import open_run
from flows.cli.options import RunModel, RunName
from flows.cli.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from ml.scoring.explaining import Drivers, ExplainedScore

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def explain(
    context: typer.Context,
    tx: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An id or hash. Without it: what drives all scores."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many reasons or features to show.")] = 10,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="Also draw a waterfall plot or, without ID, a beeswarm: .png, .svg or .pdf.",
        ),
    ] = None,
    run: RunName = None,
    model: RunModel = None,
    as_json: JsonFlag = False,
) -> None:
    """Say why a transaction got its score, with SHAP and MAGNN's attention."""
    from flows.workspace.models import open_modelling
    from ml.report import metric_tables
    from ml.scoring import explaining

    if plot is not None:
        from ml.report import shap_plots

        shap_plots.check_image(plot)
    saved = open_run(context.obj, run, model)
    result: Drivers | ExplainedScore
    with open_modelling(context.obj) as (graph, store, workers):
        if tx is None:
            result = explaining.drivers(graph, store, saved, top, workers)
        else:
            result = explaining.explain(graph, store, saved, tx, top)
        if plot is not None:
            if tx is None:
                figure = shap_plots.beeswarm(explaining.sample_shap(graph, store, saved), top)
            else:
                figure = shap_plots.waterfall(explaining.shap_of(graph, store, saved, [tx]), top)
            shap_plots.save_image(figure, plot)
            log.info("Wrote the plot to %s", plot)
    if as_json:
        print_json(result)
    elif isinstance(result, explaining.Drivers):
        if not result.features:
            raise TxsiftError("this run's model gives no SHAP values to rank its features by")
        title = f"What drives the scores of {result.transactions} transactions"
        print_table(metric_tables.importances(result), title)
    else:
        _print_reasons(result)


def _print_reasons(result: ExplainedScore) -> None:
    place = f", number {result.rank:,} of the {result.of:,} in its step" if result.rank else ""
    state = "an alert" if result.alert else "no alert" + ", as it has a verdict" * result.verdict
    print(f"{result.id!r} scores {result.score:.3f}{place}: {state}.\n")
    reasons = [
        {
            "reason": part.words,
            "effect": "raises the score" if part.contribution > 0 else "lowers the score",
            "SHAP": part.contribution,
        }
        for part in result.reasons
    ]
    if reasons:
        print_table(reasons, "Why")
    else:
        print("No SHAP value explains this score.")
    for name, attended in (("Addresses", result.addresses), ("Neighbours", result.neighbours)):
        if attended:
            print_table([vars(one) for one in attended], f"{name} that MAGNN attends to most")
    if not result.magnn:
        print("No MAGNN is part of this score, so there is no attention to show.")
    print("To see it in Neo4j Browser (`txsift db browser`):\n", result.query, sep="\n")
    for warning in result.warnings:
        log.warning(warning)
