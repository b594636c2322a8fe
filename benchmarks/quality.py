"""PR-AUC on steps 35-49 of the real graph, with default settings and three seeds, beside a peer."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from benchmarks import gfp
from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, timed
from cypher.graph import Graph
from ml import evaluation, export, scoring, training
from ml.evaluation import backtest, metrics
from ml.evaluation.results import BudgetMetrics, PeriodSummary
from ml.runs import Run, TrainOptions
from ml.store import Store, open_store
from ml.store.workers import InProcess
from ml.subgraph import UNKNOWN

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
    if data.source is None or data.size != "small":
        raise SystemExit("`quality` is for the real graph: give --data DIR and --size small")
    runs = settings_of(data.loaded()).runs
    with data.graph() as graph, open_store(graph, data.scratch) as store:
        truth = export.labels(graph).set_index("id")["label"]
        store.fill(InProcess(graph), store.steps)
        table = gfp.features(store, data.new_folder())

        def peer(origins: list[tuple[int, range]], seed: int) -> Result:
            rows = pd.concat(gfp.scored(table, until, steps, seed) for until, steps in origins)
            return _measured(rows[rows["label"] != UNKNOWN], store)

        def replayed(seed: int) -> Result:
            options = TrainOptions(seed=seed)
            return backtest.backtest(graph, store, TEST[0], 1, options, runs=runs).result

        yield _row(
            "detector, trained to step 34", "0.48", partial(frozen, graph, store, runs, "detector")
        )
        yield _row(
            "flow-magnn, trained to step 34",
            "0.45",
            partial(frozen, graph, store, runs, "flow-magnn"),
        )
        yield _row(f"{gfp.TITLE}, trained to step 34", "", partial(peer, [(UNTIL, TEST)]))
        each_step = [(step - 1, range(step, step + 1)) for step in TEST]
        yield _row(f"{gfp.TITLE}, backtest, delay 1", "", partial(peer, each_step))
        yield _row("detector, backtest, delay 1", "0.62; 0.35 on 43-49", replayed)
    hidden = without_licit_labels(data.folder, data.new_folder())
    with data.graph(hidden) as graph, open_store(graph, data.scratch) as store:
        yield _row(
            "detector, trained to step 34, licit labels hidden",
            "",
            lambda seed: against(truth, graph, store, _train(graph, store, runs, "detector", seed)),
        )


def frozen(graph: Graph, store: Store, runs: Path, model: str, seed: int) -> Result:
    trained = _train(graph, store, runs, model, seed)
    stacking = trained.main.findings.stacking
    return evaluation.evaluate(graph, store, trained) | {"magnn": bool(stacking and stacking.used)}


def against(truth: pd.Series[int], graph: Graph, store: Store, trained: Run) -> Result:
    """The run's results on labels that its graph does not hold."""
    store.fill(InProcess(graph), TEST)
    rows = pd.concat(scoring.scored(store, trained, step) for step in TEST)
    rows = rows.assign(label=rows["id"].map(truth)).dropna(subset="label")
    return _measured(rows, store)


def _measured(rows: pd.DataFrame, store: Store) -> Result:
    return metrics.summarise(rows) | {
        "periods": metrics.periods(rows, store.steps),
        "budgets": metrics.at_budgets(rows, [BUDGET]),
        "magnn": False,
    }


def without_licit_labels(source: Path, folder: Path) -> Path:
    for file in source.iterdir():
        shutil.copyfile(file, folder / file.name)
    classes = pd.read_csv(source / CLASSES, dtype=str).replace({"class": {"2": "unknown"}})
    classes.to_csv(folder / CLASSES, index=False)
    return folder


def _train(graph: Graph, store: Store, runs: Path, model: str, seed: int) -> Run:
    return training.train(
        graph, store, runs, TrainOptions(model=model, until=UNTIL, seed=seed, compare=False)
    )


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
    if kept := sum(result["magnn"] for result in results):
        said.append(f"validation kept the network for {kept} seeds")
    return "; ".join(said)
