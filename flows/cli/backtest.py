"""Replaying the past: a model refitted at each step."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from cypher.errors import TxsiftError
from flows.cli.checks import check_step
from flows.cli.options import with_train_options
from flows.cli.output import JsonFlag, print_json, print_table
from ml.options import TrainOptions

app = typer.Typer()


@app.command()
@with_train_options(["model", "alerts_per_step", "seed", "seeds", "settings"])
def backtest(
    context: typer.Context,
    first: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="STEP",
            help="The first step or date to score (default: the first that `ml train` tests on).",
        ),
    ] = None,
    label_delay: Annotated[
        int, typer.Option(min=1, metavar="D", help="Step t is scored with labels up to t - D.")
    ] = 1,
    reviews: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            metavar="N",
            help="Also count the cases that N reviews a step find, with the desk's feedback.",
        ),
    ] = None,
    reviewed_only: Annotated[
        bool,
        typer.Option("--reviewed-only", help="From the first step on, learn only those verdicts."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A CSV for every transaction's score.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="The page of plots (default: in the workspace)."),
    ] = None,
    *,
    options: TrainOptions,
    as_json: JsonFlag = False,
) -> None:
    """Refit a model step by step, as labels would have arrived, and measure it."""
    from flows.workspace.models import open_modelling
    from ml import models
    from ml.evaluation.backtest import backtest
    from ml.outputs import check_file
    from ml.report import metric_tables
    from ml.report.backtest import summary, write_backtest
    from ml.runs.alerts import write_csv

    settings = context.obj
    report = report or settings.workspace / "backtests" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}.html"
    if out is not None:
        if out.resolve() == report.resolve():
            raise TxsiftError("--out and --report name the same file; give each its own")
        check_file(out, "CSV")
    check_file(report, "HTML")
    if first is not None:
        check_step(first)
    if reviewed_only and not reviews:
        raise TxsiftError("--reviewed-only needs --reviews N")
    models.check(options.model, options.settings)
    with open_modelling(settings) as (graph, store, workers):
        start = None if first is None else graph.step_of(first)
        done = backtest(
            graph,
            store,
            start,
            label_delay,
            options,
            workers,
            settings.runs,
            reviews,
            reviewed_only,
        )
        window_days = graph.window_days
    if out is not None:
        write_csv(out, [done.rows])
    write_backtest(report, done, window_days)
    if as_json:
        print_json({**done.result, "file": out, "report": report})
        return
    for title, rows in (
        ("By step", metric_tables.by_step(done.result, window_days)),
        ("By label delay, on the last steps", metric_tables.by_delay(done.result)),
        ("Cases found by reviewing", metric_tables.reviews(done.result, window_days)),
        ("Over seeds", metric_tables.seeds(done.result["seeds"])),
        ("Illicit class, with 95% intervals", metric_tables.overall(done.result)),
    ):
        if rows:
            print_table(rows, title)
    print(*summary(done.result), f"Plots: {report}", *[f"Scores: {out}"] * bool(out), sep="\n")
