"""Training, evaluating and using a model."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cypher.errors import TxsiftError
from flows.commands.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from cypher.graph import Graph
    from ml.runs import Run
    from ml.store import Store
    from ml.workers import Workers

log = logging.getLogger(__name__)
app = typer.Typer()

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

_POINT = r"\d{4}[-/.]\d\d[-/.]\d\d|\d{1,9}"
_RANGE = re.compile(rf"({_POINT})(?:\s*(-|\N{{EN DASH}}|\.\.|:|to)\s*({_POINT})?)?")


def steps_of(graph: "Graph", text: str) -> list[int]:
    """The loaded steps among "35-49", "35", "35-", "2024-01-01..2024-03-01" or "all"."""
    from cypher.dates import span

    loaded = [step.step for step in graph.steps()]
    if not loaded or text.strip().lower() == "all":
        return loaded
    match = _RANGE.fullmatch(text.strip().lower())
    if match is None:
        raise TxsiftError(
            f"{text!r} is not a range of steps; write 35-49, 35, 2024-01-01..2024-03-01 or all"
        )
    start, dash, end = match.groups()
    first = graph.step_of(start)
    last = graph.step_of(end) if end else loaded[-1] if dash else first
    steps = [step for step in loaded if first <= step <= last]
    if not steps:
        raise TxsiftError(
            f"no loaded step lies in {text}; choose from {span(loaded, graph.window_days)}, "
            "earliest first"
        )
    return steps


@contextmanager
def _opened() -> Iterator[tuple["Graph", "Store", "Workers"]]:
    from flows.cluster import open_workers
    from flows.settings import Settings
    from flows.workspace import open_graph
    from ml.store import open_store

    with (
        open_graph() as graph,
        open_store(graph, Settings().scratch) as store,
        open_workers(graph) as workers,
    ):
        yield graph, store, workers


def _saved(name: str | None) -> "Run":
    from flows.settings import Settings
    from ml.runs import Run

    return Run.open(Settings().runs, name)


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
    from flows.settings import Settings
    from ml import models, training
    from ml.runs import TrainOptions

    model = models.canonical(model)
    with _opened() as (graph, store, workers):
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


def until_of(graph: "Graph", text: str) -> int | Literal["last"]:
    return "last" if text.strip().lower() == "last" else graph.step_of(text)


@app.command("eval")
def evaluate(run: RunName = None, as_json: JsonFlag = False) -> None:
    """Measure a run on the labels that it has not seen."""
    from ml import evaluation
    from ml.report import tables

    saved = _saved(run)
    with _opened() as (graph, store, workers):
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
    from ml import scoring

    saved = _saved(run)
    with _opened() as (graph, store, workers):
        chosen = None if steps is None else steps_of(graph, steps)
        result = scoring.score(graph, store, saved, chosen, out, workers)
    for warning in result["warnings"]:
        log.warning(warning)
    if as_json:
        print_json(result)
        return
    print(
        f"{result['alerts']:,} alerts among {result['transactions']:,} transactions of "
        f"{span(result['steps'], saved.manifest.window_days)}, written to the graph"
        + (f" and to {out}." if out else ". Add --out FILE for a CSV.")
    )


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
    from ml import explaining

    saved = _saved(run)
    with _opened() as (graph, store, workers):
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


@app.command()
def report(run: RunName = None, as_json: JsonFlag = False) -> None:
    """Write a run's one-page HTML report."""
    from ml import evaluation
    from ml.report.run import write_report

    saved = _saved(run)
    with _opened() as (graph, store, workers):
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
