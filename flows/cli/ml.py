"""txsift ml train, eval, score, report and runs."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.checks import check_steps, check_training
from flows.cli.options import RunName, with_train_options
from flows.cli.output import JsonFlag, print_json, print_table
from ml.options import TrainOptions

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
@with_train_options()
def train(context: typer.Context, options: TrainOptions, as_json: JsonFlag = False) -> None:
    """Train a model and save it as a run."""
    from flows.workspace.models import open_modelling
    from ml import training

    check_training(context.obj, options)
    with open_modelling(context.obj) as (graph, store, workers):
        run = training.train(graph, store, context.obj.runs, options, workers)
    manifest = run.manifest
    if as_json:
        saved = manifest.model_dump(mode="json", exclude={"files"})
        print_json({"run": run.name, "folder": run.folder, "model": run.main.name, **saved})
        return
    print(f"Saved run {run.name}: {run.main.title}, trained on {run.trained_on}.")
    print(f"Alerts are {run.main.rule}.", *manifest.notes, sep="\n")
    print("Next: `txsift ml eval`, `txsift ml report` or `txsift ml score --out alerts.csv`.")


@app.command("eval")
def evaluate(context: typer.Context, run: RunName = None, as_json: JsonFlag = False) -> None:
    """Measure a run on the labels that it has not seen."""
    from flows.workspace.models import open_modelling
    from ml import evaluation
    from ml.report import metric_tables as tables
    from ml.runs import Run

    saved = Run.open(context.obj.runs, run)
    with open_modelling(context.obj) as (graph, store, workers):
        result = evaluation.evaluate(graph, store, saved, workers)
    if as_json:
        print_json(result)
        return
    for title, rows in (
        ("By step", tables.narrow(tables.by_step(result, saved.manifest.window_days))),
        ("At an alert budget", tables.budgets(result)),
        ("Address coverage", tables.coverage(result)),
        ("Parts of the test", tables.narrow(tables.overall(result)[1:])),
        ("Models compared", tables.narrow(tables.comparison(result))),
        ("Confusion matrix", tables.confusion(result)),
        ("Illicit class, 95% intervals", tables.headline(result)),
    ):
        if rows:
            print_table(rows, title)
    print(f"Run {saved.name}: {saved.main.title}.")
    print(" ".join(result["verdict"]), *result["warnings"], *result["notes"], sep="\n")


@app.command()
def score(
    context: typer.Context,
    steps: Annotated[
        str | None,
        typer.Option(
            metavar="A-B",
            help="Steps or dates, or `all` (default: those after the run's training).",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A CSV to write, besides the nodes.")
    ] = None,
    run: RunName = None,
    as_json: JsonFlag = False,
) -> None:
    """Score transactions, labelled or not, and give each alert its reasons."""
    from cypher.dates import span
    from cypher.step_ranges import steps_of
    from flows.workspace.models import open_modelling
    from ml import scoring
    from ml.outputs import check_file
    from ml.runs import Run

    if out is not None:
        check_file(out, "CSV")
    if steps is not None:
        check_steps(steps)
    saved = Run.open(context.obj.runs, run)
    with open_modelling(context.obj) as (graph, store, workers):
        chosen = None if steps is None else steps_of(graph, steps)
        result = scoring.score(graph, store, saved, chosen, out, workers)
    for warning in result["warnings"]:
        log.warning(warning)
    if as_json:
        print_json(result)
        return
    print(
        f"{result['alerts']:,} alert{'s' * (result['alerts'] != 1)} among "
        f"{result['transactions']:,} transactions of "
        f"{span(result['steps'], saved.manifest.window_days)}, written to the graph"
        + (f" and to {out}." if out else ". Add --out FILE for a CSV.")
    )


@app.command()
def report(context: typer.Context, run: RunName = None, as_json: JsonFlag = False) -> None:
    """Write a run's one-page HTML report."""
    from flows.workspace.models import open_modelling
    from ml import evaluation
    from ml.outputs import check_folder
    from ml.report.run import write_report
    from ml.runs import Run

    saved = Run.open(context.obj.runs, run)
    check_folder(saved.folder)
    with open_modelling(context.obj) as (graph, store, workers):
        result = evaluation.evaluate(graph, store, saved, workers)
        path = write_report(graph, store, saved, result, workers)
    if as_json:
        print_json({"run": saved.name, "report": path})
    else:
        print(path)


@app.command()
def runs(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the saved runs, oldest first."""
    from ml.runs import describe_runs

    rows = describe_runs(context.obj.runs)
    if as_json:
        print_json(rows)
    elif rows:
        print_table([vars(row) for row in rows])
    else:
        print("No saved run yet; make one with `txsift ml train`.")
