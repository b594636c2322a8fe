"""txsift ml train, eval, score, report and runs."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.options import (
    AlertsPerStep,
    Compare,
    ModelName,
    RunName,
    Seed,
    SplitKind,
    Until,
)
from flows.cli.output import JsonFlag, print_json, print_table

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def train(
    model: ModelName = "detector",
    until: Until = None,
    split: SplitKind = "temporal",
    alerts_per_step: AlertsPerStep = None,
    compare: Compare = True,
    seed: Seed = 42,
    as_json: JsonFlag = False,
) -> None:
    """Train a model and save it as a run."""
    from cypher.dates import span
    from cypher.step_ranges import until_of
    from flows.settings import Settings
    from flows.workspace.models import open_modelling
    from ml import models, training
    from ml.runs import TrainOptions

    model = models.canonical(model)
    with open_modelling() as (graph, store, workers):
        options = TrainOptions(
            model=model,
            until=None if until is None else until_of(graph, until),
            split=split,
            seed=seed,
            alerts_per_step=alerts_per_step,
            compare=compare,
        )
        run = training.train(graph, store, Settings().runs, options, workers)
    manifest = run.manifest
    if as_json:
        saved = manifest.model_dump(mode="json", exclude={"files"})
        print_json({"run": run.name, "folder": run.folder, "model": run.main.name, **saved})
        return
    steps = span(manifest.train_steps + manifest.val_steps, manifest.window_days)
    print(f"Saved run {run.name}: {run.main.title}, trained on {steps}.")
    print(f"Alerts are {run.main.rule}.", *manifest.notes, sep="\n")
    print("Next: `txsift ml eval`, `txsift ml report` or `txsift ml score --out alerts.csv`.")


@app.command("eval")
def evaluate(run: RunName = None, as_json: JsonFlag = False) -> None:
    """Measure a run on the labels that it has not seen."""
    from flows.workspace.models import open_modelling, saved_run
    from ml import evaluation
    from ml.report import tables

    saved = saved_run(run)
    with open_modelling() as (graph, store, workers):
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
    from flows.workspace.models import open_modelling, saved_run
    from ml import scoring

    saved = saved_run(run)
    with open_modelling() as (graph, store, workers):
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
def report(run: RunName = None, as_json: JsonFlag = False) -> None:
    """Write a run's one-page HTML report."""
    from flows.workspace.models import open_modelling, saved_run
    from ml import evaluation
    from ml.report.run import write_report

    saved = saved_run(run)
    with open_modelling() as (graph, store, workers):
        result = evaluation.evaluate(graph, store, saved, workers)
        path = write_report(graph, store, saved, result, workers)
    if as_json:
        print_json({"run": saved.name, "report": path})
    else:
        print(path)


@app.command()
def runs(as_json: JsonFlag = False) -> None:
    """List the saved runs, oldest first."""
    from flows.settings import Settings
    from ml.runs import describe_runs

    rows = describe_runs(Settings().runs)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows)
    else:
        print("No saved run yet; make one with `txsift ml train`.")
