"""txsift ml explain."""

import logging
from typing import Annotated, Any

import typer

from flows.cli.options import RunName
from flows.cli.output import JsonFlag, print_json, print_table

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def explain(
    tx: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An id or hash. Without it: what drives all scores."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many features to show.")] = 10,
    run: RunName = None,
    as_json: JsonFlag = False,
) -> None:
    """Say why a transaction got its score, with SHAP and MAGNN's attention."""
    from flows.workspace.models import open_modelling, saved_run
    from ml.scoring import explaining

    saved = saved_run(run)
    with open_modelling() as (graph, store, workers):
        if tx is None:
            result = explaining.drivers(graph, store, saved, top, workers)
        else:
            result = explaining.explain(graph, store, saved, tx, top)
    if as_json:
        print_json(result)
    elif tx is None:
        rows = [
            {"feature": f["title"], "mean |SHAP|": f["mean_abs_shap"]} for f in result["features"]
        ]
        print_table(rows, f"What drives the scores of {result['transactions']} transactions")
    else:
        _print_reasons(result)


def _print_reasons(result: dict[str, Any]) -> None:
    print(
        f"{result['id']!r} scores {result['score']:.3f}, number {result['rank']:,} of the "
        f"{result['of']:,} in its step: {'an alert' if result['alert'] else 'no alert'}.\n"
    )
    reasons = [
        {
            "feature": part["words"],
            "effect": "raises the score" if part["contribution"] > 0 else "lowers the score",
            "SHAP": part["contribution"],
        }
        for part in result["contributions"]
    ]
    print_table(reasons, "Why")
    for name in ("addresses", "neighbours"):
        if result[name]:
            print_table(result[name], f"Attended {name}")
    if not result["magnn"]:
        print("This run's model does not use MAGNN, so there is no attention to show.")
    print("To see it in Neo4j Browser (`txsift db browser`):\n", result["query"], sep="\n")
    for warning in result["warnings"]:
        log.warning(warning)
