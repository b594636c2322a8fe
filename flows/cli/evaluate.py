"""txsift ml eval and report: of a saved run, or of a file of scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher.errors import TxsiftError
from flows.cli.checks import check_until, open_run
from flows.cli.options import RunModel, RunName, Threshold, with_train_options
from flows.cli.output import JsonFlag, print_json, print_table
from ml.options import TrainOptions

if TYPE_CHECKING:
    from cypher.graph import Graph
    from flows.settings import Settings
    from ml.evaluation.tested import Tested
    from ml.store import Store
    from ml.store.workers import Workers

app = typer.Typer()

Scores = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="In place of a run, scores made anywhere: a table of `id` or `hash`, and `score`. "
        "--until, --split and --seed say what their model was trained on.",
    ),
]
_of_scores = with_train_options(["until", "split", "seed", "alerts_per_step"])


@contextmanager
def _tested(
    settings: Settings,
    run: str | None,
    model: str | None,
    scores: Path | None,
    threshold: float | None,
    options: TrainOptions,
) -> Iterator[tuple[Graph, Store, Workers, Tested]]:
    from flows.workspace.models import open_modelling, score_file
    from ml.evaluation.score_files import of_file
    from ml.evaluation.tested import of_run

    if scores is None:
        if threshold is not None or options != TrainOptions():
            raise TxsiftError(
                "a run has its own split and alert rule; these options are only for --scores"
            )
        saved = open_run(settings, run, model)
        with open_modelling(settings) as (graph, store, workers):
            yield graph, store, workers, of_run(graph, store, saved, workers)
        return
    if run or model:
        raise TxsiftError("--scores takes the place of a run; drop --run and --model")
    check_until(options)
    file = score_file(scores)
    with open_modelling(settings) as (graph, store, workers):
        yield graph, store, workers, of_file(graph, store, settings.runs, file, options, threshold)


@app.command("eval")
@_of_scores
def evaluate(
    context: typer.Context,
    run: RunName = None,
    model: RunModel = None,
    scores: Scores = None,
    threshold: Threshold = None,
    *,
    options: TrainOptions,
    as_json: JsonFlag = False,
) -> None:
    """Measure a run, or a file of scores, on the labels that it has not seen."""
    from ml.evaluation import auditing, measure
    from ml.report import metric_tables as tables

    with _tested(context.obj, run, model, scores, threshold, options) as (graph, store, _, tested):
        result = measure(graph, store, tested)
    if as_json:
        print_json(result)
        return
    for title, rows in (
        ("By step", tables.narrow(tables.by_step(result, store.window_days))),
        ("What the alerts would be at a budget", tables.budgets(result)),
        ("Address coverage", tables.coverage(result)),
        ("Parts of the test", tables.narrow(tables.overall(result)[1:])),
        ("Models compared", tables.narrow(tables.comparison(result))),
        ("Over seeds", tables.seeds(result["seeds"])),
        ("Confusion matrix", tables.confusion(result)),
        ("Illicit class, 95% intervals", tables.headline(result)),
    ):
        if rows:
            print_table(rows, title)
    print(
        f"Run {result['run']}: {result['title']}." if result["run"] else f"The scores in {scores}."
    )
    print(" ".join(result["verdict"]), auditing.summary(result["audit"]), sep="\n")
    for sentence in result["warnings"] + result["notes"]:
        print(sentence)


@app.command()
@_of_scores
def report(
    context: typer.Context,
    run: RunName = None,
    model: RunModel = None,
    scores: Scores = None,
    threshold: Threshold = None,
    *,
    options: TrainOptions,
    as_json: JsonFlag = False,
) -> None:
    """Write a one-page HTML report of a run, or of a file of scores."""
    from ml.evaluation import measure
    from ml.outputs import check_folder
    from ml.report.run import write_measured, write_report

    settings = context.obj
    check_folder(settings.path("reports") if scores else open_run(settings, run, model).folder)
    with _tested(settings, run, model, scores, threshold, options) as (
        graph,
        store,
        workers,
        tested,
    ):
        result = measure(graph, store, tested)
        if tested.run:
            path = write_report(graph, store, tested.run, result, workers)
        else:
            path = settings.path("reports") / f"{tested.look.replace(' ', '-')}.html"
            write_measured(path, graph, tested, result)
    if as_json:
        print_json({"run": result["run"], "report": path})
    else:
        print(path)
