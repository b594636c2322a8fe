"""The detector's PR-AUC on steps 35-49 of the real graph, with default settings and three seeds."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, timed
from cypher.graph import Graph
from ml import evaluation, export, scoring, training
from ml.evaluation import backtest, metrics
from ml.evaluation.results import BudgetMetrics, PeriodSummary
from ml.runs import Run, TrainOptions
from ml.store import Store, open_store
from ml.store.workers import InProcess

SIZES = ("small",)
SEEDS = (0, 1, 2)
UNTIL, TEST = 34, range(35, 50)
BUDGET = 100  # alerts a step
CLASSES = "elliptic_txs_classes.csv"


class Result(TypedDict):
    pr_auc: float | None
    periods: list[PeriodSummary]
    budgets: list[BudgetMetrics]
    magnn: bool


def run(data: Data) -> Iterator[Row]:
    runs = settings_of(data.loaded()).runs
    with data.graph() as graph, open_store(graph, data.scratch) as store:
        truth = export.labels(graph).set_index("id")["label"]
        yield _row("trained to step 34", "0.45", lambda seed: frozen(graph, store, runs, seed))
        yield _row(
            "backtest, delay 1",
            "0.60; 0.35 on 43-49",
            lambda seed: (
                backtest.backtest(graph, store, TEST[0], 1, TrainOptions(seed=seed)).result
            ),
        )
    hidden = without_licit_labels(data.folder, data.new_folder())
    with data.graph(hidden) as graph, open_store(graph, data.scratch) as store:
        yield _row(
            "trained to step 34, licit labels hidden",
            "",
            lambda seed: against(truth, graph, store, _train(graph, store, runs, seed)),
        )


def frozen(graph: Graph, store: Store, runs: Path, seed: int) -> Result:
    trained = _train(graph, store, runs, seed)
    stacked = trained.main.findings.stacking.used
    return evaluation.evaluate(graph, store, trained) | {"magnn": stacked}


def against(truth: pd.Series[int], graph: Graph, store: Store, trained: Run) -> Result:
    """The run's results on labels that its graph does not hold."""
    store.fill(InProcess(graph), TEST)
    rows = pd.concat(scoring.scored(store, trained, step) for step in TEST)
    rows = rows.assign(label=rows["id"].map(truth)).dropna(subset="label")
    return metrics.summarise(rows) | {
        "periods": metrics.periods(rows, store.steps),
        "budgets": metrics.at_budgets(rows, [BUDGET]),
        "magnn": trained.main.findings.stacking.used,
    }


def without_licit_labels(source: Path, folder: Path) -> Path:
    for file in source.iterdir():
        shutil.copyfile(file, folder / file.name)
    classes = pd.read_csv(source / CLASSES, dtype=str).replace({"class": {"2": "unknown"}})
    classes.to_csv(folder / CLASSES, index=False)
    return folder


def _train(graph: Graph, store: Store, runs: Path, seed: int) -> Run:
    return training.train(graph, store, runs, TrainOptions(until=UNTIL, seed=seed, compare=False))


def _row(work: str, target: str, measure: Callable[[int], Result]) -> Row:
    timing = timed(lambda: [measure(seed) for seed in SEEDS])
    return Row(work, Timing(timing.seconds / len(SEEDS)), target=target, note=words(timing.result))


def words(results: list[Result]) -> str:
    def over_seeds(values: list[Any]) -> str:
        return f"{np.mean(values):.3f} ({min(values):.3f}-{max(values):.3f})"

    said = [f"PR-AUC {over_seeds([result['pr_auc'] for result in results])}"]
    for period in zip(*(result["periods"] for result in results), strict=True):
        said.append(f"on {period[0]['steps']} {over_seeds([one['pr_auc'] for one in period])}")
    recalls = [b["recall"] for r in results for b in r["budgets"] if b["alerts_per_step"] == BUDGET]
    said.append(f"recall at {BUDGET} alerts a step {over_seeds(recalls)}")
    said.append(f"MAGNN stacked for {sum(result['magnn'] for result in results)} seeds")
    return "; ".join(said)
