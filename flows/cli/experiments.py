"""txsift ml tune and compare."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.checks import check_training, check_until
from flows.cli.options import Threshold, with_train_options
from flows.cli.output import JsonFlag, print_json, print_table
from ml.options import TrainOptions, assignments, settings_in_words

if TYPE_CHECKING:
    from ml.experiments.tuning import Tuning

app = typer.Typer()

SHOWN_TRIALS = 10


@app.command()
@with_train_options(["model", "until", "seed", "seeds", "settings"])
def tune(
    context: typer.Context,
    options: TrainOptions,
    trials: Annotated[
        int, typer.Option(min=1, max=10_000, help="How many in all, those already done included.")
    ] = 20,
    origins: Annotated[
        int, typer.Option(min=1, max=100, help="At how many points in time a trial is fitted.")
    ] = 3,
    search: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=RANGE",
            help="A setting to search, as LOW..HIGH or a,b,c. Repeatable. By default, those that "
            "`txsift ml settings` shows.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Search a model's settings inside the training steps. The same command resumes the search."""
    from flows.workspace.models import open_modelling
    from ml import models
    from ml.experiments import tuning
    from ml.experiments.search_space import search_space

    asked, name = assignments(search or [], "--search"), models.canonical(options.model)
    check_training(context.obj, options)
    search_space(models.entry(name).settings(name), name, options.settings or {}, asked)
    with open_modelling(context.obj) as (graph, store, workers):
        folder = context.obj.path("tuning")
        result = tuning.tune(graph, store, folder, options, trials, origins, asked, workers)
    command = _training_command(result, options)
    if as_json:
        print_json({**vars(result), "command": command})
        return
    print_table(result.origins, "Origins")
    ranked = sorted([result.start, *result.trials], key=lambda one: -(one.pr_auc or 0))
    rows = [
        {
            "trial": one.number or "as given",
            "PR-AUC": one.pr_auc,
            "by origin": one.error or " ".join(f"{value:.3f}" for value in one.by_origin),
            "settings": settings_in_words(one.settings),
        }
        for place, one in enumerate(ranked)
        if place < SHOWN_TRIALS or one is result.start
    ]
    print_table(rows, f"The best of {len(result.trials):,} trials")
    if result.best is result.start:
        print("No trial did better than the settings as given.")
    else:
        print("The best trial's figure is optimistic, since it was chosen by it.")
    print(f"No test step was read. To train with the best settings:\n\n{command}")


def _training_command(result: Tuning, options: TrainOptions) -> str:
    words = ["txsift", "ml", "train", "--model", result.model]
    words += [] if options.until is None else ["--until", str(options.until)]
    for name, value in ((options.settings or {}) | result.best.settings).items():
        words += ["--set", f"{name}={value}"]
    return shlex.join(words)


@app.command()
@with_train_options(["until", "split", "alerts_per_step", "seed", "seeds", "settings"])
def compare(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|FILE]...",
            help="Saved runs and files of scores. The others are set against the first. By "
            "default, the current run and its baselines.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL",
            help="Train this model and add it, unless a listed run is of it. Repeatable.",
        ),
    ] = None,
    threshold: Threshold = None,
    out: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, help="The folder for the tables (default: in the workspace)."
        ),
    ] = None,
    *,
    options: TrainOptions,
    as_json: JsonFlag = False,
) -> None:
    """Put runs, files of scores and models side by side, and write Markdown, CSV and LaTeX."""
    from flows.workspace.comparing import compare
    from ml.outputs import check_folder
    from ml.report import comparison

    folder = out or context.obj.path("comparisons") / f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    check_folder(folder)
    check_until(options)
    result, window_days = compare(context.obj, names or [], model or [], options, threshold)
    comparison.write_comparison(folder, result, window_days)
    if as_json:
        print_json({**vars(result), "files": [folder / name for name in comparison.FILES]})
        return
    for caption, rows in reversed(comparison.captioned(result, window_days).items()):
        print(f"{caption}:")
        print_table(rows)
    print(*comparison.summary(result), *result.notes, sep="\n")
    print(f"Markdown, CSV and LaTeX: {folder}")
