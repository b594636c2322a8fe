"""txsift ml train, eval, score, report, runs and use."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from cypher.errors import TxsiftError
from flows.cli.checks import check_steps, check_training
from flows.cli.options import RunName, with_train_options
from flows.cli.output import PARTIAL, JsonFlag, print_json, print_table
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
        run = training.train(graph, store, context.obj.runs, options, workers, "txsift ml train")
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
            help="Steps or dates, or `all` (default: those that are new to the run).",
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
    from ml.scoring.scores import unseen_steps

    if out is not None:
        check_file(out, "CSV")
    if steps is not None:
        check_steps(steps)
    saved = Run.open(context.obj.runs, run)
    with open_modelling(context.obj) as (graph, store, workers):
        chosen = unseen_steps(store, saved) if steps is None else steps_of(graph, steps)
        if saved.main.on_arrival and context.obj.scrape_server():
            from flows.workspace.loading import complete_context

            complete_context(context.obj, graph, saved.manifest.context, steps=chosen)
        result = scoring.score(graph, store, saved, chosen, out, workers)
    for warning in result["warnings"]:
        log.warning(warning)
    if as_json:
        print_json(result)
    else:
        print(
            f"{result['alerts']:,} alert{'s' * (result['alerts'] != 1)} among "
            f"{result['transactions']:,} transactions of "
            f"{span(result['steps'], store.window_days)}, written to the graph"
            + (f" and to {out}." if out else ". Add --out FILE for a CSV.")
        )
    if result["without_context"]:
        raise typer.Exit(PARTIAL)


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
        print_table([vars(row) | {"current": "yes" * row.current} for row in rows])
    else:
        print("No saved run yet; make one with `txsift ml train`.")


@app.command()
def use(
    context: typer.Context,
    run: Annotated[
        str | None, typer.Argument(help="A saved run's name. Leave it out to see the changes.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Choose the current run, which the commands, the monitor and `follow` all use."""
    from ml.runs import Run, current, saved_runs

    folder = context.obj.runs
    chosen, saved = Run.open(folder, run), saved_runs(folder)
    if run is not None:
        if chosen.folder.parent != folder.resolve():
            raise TxsiftError(f"{run} is not among this workspace's runs; copy it into {folder}")
        current.change(folder, chosen.name, current.name(folder, saved), "txsift ml use")
    changes = [change.model_dump() for change in current.changes(folder)]
    if as_json:
        print_json({"run": chosen.name, "changes": changes})
        return
    if changes and run is None:
        print_table([one | {"since": f"{one['since']:%Y-%m-%d %H:%M} UTC"} for one in changes])
    print(f"The current run is {chosen.name}: {chosen.main.title}, trained on {chosen.trained_on}.")
