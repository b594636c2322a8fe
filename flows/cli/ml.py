"""txsift ml train, score, runs, use and settings."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from cypher.errors import TxsiftError
from cypher.support.words import counted
from flows.cli.checks import check_steps, check_training, open_run
from flows.cli.options import RunModel, RunName, with_train_options
from flows.cli.output import PARTIAL, JsonFlag, print_json, print_table
from ml.options import TrainOptions, settings_in_words

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
@with_train_options()
def train(context: typer.Context, options: TrainOptions, as_json: JsonFlag = False) -> None:
    """Train a model and save it as a run."""
    from flows.workspace.models import open_modelling
    from ml import training
    from ml.evaluation.metrics import over_seeds
    from ml.models import outside
    from ml.report import metric_tables

    check_training(context.obj, options)
    with open_modelling(context.obj) as (graph, store, workers):
        run = training.train(graph, store, context.obj.runs, options, workers, "txsift ml train")
    manifest = run.manifest
    fits = [run.main, *manifest.other_seeds]
    seeds = over_seeds(
        {seed: run.validation(fit) for seed, fit in zip(options.all_seeds, fits, strict=True)}
    )
    if as_json:
        saved = manifest.model_dump(mode="json", exclude={"files"})
        print_json(
            {
                "run": run.name,
                "folder": run.folder,
                "model": run.main.name,
                **saved,
                "validation_seeds": seeds,
            }
        )
        return
    if seeds:
        print_table(metric_tables.seeds(seeds), f"On validation, over {options.seeds} seeds")
    print(f"Saved run {run.name}: {run.main.title}, trained on {run.trained_on}.")
    print(f"Alerts are {run.main.rule}.", *manifest.notes, sep="\n")
    named = (
        "" if outside.may_import(run.main.name, None) else f", each with `--model {run.main.name}`"
    )
    print(
        f"Next: `txsift ml eval`, `txsift ml report` or `txsift ml score --out alerts.csv`{named}."
    )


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
    model: RunModel = None,
    as_json: JsonFlag = False,
) -> None:
    """Score transactions, labelled or not, and give each alert its reasons."""
    from cypher.dates import span
    from cypher.step_ranges import steps_of
    from flows.workspace.models import open_modelling
    from ml import scoring
    from ml.outputs import check_file
    from ml.scoring.scores import unseen_steps

    if out is not None:
        check_file(out, "CSV")
    if steps is not None:
        check_steps(steps)
    saved = open_run(context.obj, run, model)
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
            f"{counted(result['alerts'], 'alert')} among "
            f"{result['transactions']:,} transactions of "
            f"{span(result['steps'], store.window_days)}, written to the graph"
            + (f" and to {out}." if out else ". Add --out FILE for a CSV.")
        )
    if result["without_context"]:
        raise typer.Exit(PARTIAL)


@app.command()
def runs(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the saved runs, oldest first."""
    from ml.runs import describe_runs

    rows = describe_runs(context.obj.runs)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(
            [
                vars(row)
                | {"settings": settings_in_words(row.settings), "current": "yes" * row.current}
                for row in rows
            ]
        )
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
    from cypher.dates import moment
    from flows.workspace import open_graph
    from ml.runs import Run, current, saved_runs

    folder = context.obj.runs
    chosen, saved = Run.open(folder, run), saved_runs(folder)
    if run is not None:
        if chosen.folder.parent != folder.resolve():
            raise TxsiftError(f"{run} is not among this workspace's runs; copy it into {folder}")
        with open_graph(context.obj) as graph:
            current.change(folder, chosen.name, current.name(folder, saved), "txsift ml use")
            current.publish(graph, folder, saved)
    changes = [change.model_dump() for change in current.changes(folder)]
    if as_json:
        print_json({"run": chosen.name, "changes": changes})
        return
    if changes and run is None:
        print_table([one | {"since": moment(one["since"].timestamp())} for one in changes])
    print(f"The current run is {chosen.name}: {chosen.main.title}, trained on {chosen.trained_on}.")


@app.command()
@with_train_options(["model"])
def settings(options: TrainOptions, as_json: JsonFlag = False) -> None:
    """List what --set can change in a model, and what `ml tune` searches."""
    from ml import models
    from ml.model_settings import described

    name = models.canonical(options.model)
    rows = described(models.entry(name).settings(name))
    if as_json:
        print_json(rows)
    elif rows:
        print_table([row | {"default": str(row["default"])} for row in rows])
    else:
        print(f"{name} has no settings.")
