"""A run's scores for whole steps, and which of them are open alerts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.dates import DAY, bounds, span
from cypher.graph import Graph
from ml.alert_rule import ranks
from ml.models import fitting
from ml.models.context import has_context
from ml.models.interface import ShapValues
from ml.runs import FittedModel, Run
from ml.store import Store
from ml.subgraph import UNKNOWN

STALE = "The training steps or their labels have changed since this run; train again to use them."
COMPLETE_WITHIN = 1 / 14  # of a step's length: how near its end its newest transaction must be


def scored(store: Store, run: Run, step: int, fitted: FittedModel | None = None) -> pd.DataFrame:
    """`store.txs(step)` with `step`, `score`, `rank` among `ranked`, and `alert`.

    A transaction that lacks the context that the run was trained with has NaN for its score.
    """
    fitted, txs = fitted or run.main, store.txs(step)
    key = f"scores-{fitted.stem}-{step}"
    scores = np.empty(0)
    if len(txs):  # a step may hold nothing but context
        scores = run.memo(store, key, lambda: fitting.score(run.model(fitted), store, step))
    scores = np.where(has_context(txs, run.manifest.context), scores, np.nan)
    ranking = {"rank": ranks(scores), "ranked": np.isfinite(scores).sum()}
    return txs.assign(step=step, score=scores, **ranking, alert=fitted.rule.alerts(scores))


def explained(store: Store, run: Run, step: int, positions: NDArray[np.int64]) -> ShapValues:
    """Of a model that gives no reasons, the values have no feature."""
    model = run.model()
    found = model.explain(fitting.handed(model, store, [step]), step, positions)
    if found is None:
        return ShapValues(pd.DataFrame(index=positions), [], np.empty((len(positions), 0)), np.nan)
    return found


def with_open_alerts(rows: pd.DataFrame, store: Store, run: Run) -> pd.DataFrame:
    """Scored rows of one step, in order of id, with an `alert` only where a decision is still due.

    A verdict closes an alert, and so does a label of the steps that the run was trained on. A data
    set's labels of later steps do not, since they are what its alerts are measured against.
    """
    learned = (rows["label"] != UNKNOWN) & (rows["step"] <= run.until_in(store))
    if run.manifest.options.split == "random":
        learned &= False
    scores = rows["score"].mask(rows["verdict"] | learned).to_numpy()
    return rows.assign(alert=run.main.rule.alerts(scores))


def filling_step(graph: Graph) -> int | None:
    """The last step of a dated graph, if more of its transactions are to be expected."""
    if not (days := graph.window_days):
        return None
    newest = graph.read("arrivals/newest")[0]["time"]
    step = int(newest // (days * DAY))
    _, end = bounds(step, days)
    too_early = (
        end - newest > COMPLETE_WITHIN * days * DAY or end > pd.Timestamp.now("UTC").timestamp()
    )
    return step if too_early else None


def unseen_steps(store: Store, run: Run) -> list[int]:
    """The steps that are new to the run: those after its training, and its last if that has grown.

    Where there are none it is the last step or, after a random split, all of them.
    """
    until, size = run.until_in(store), run.manifest.last_step_size
    has_grown = size is not None and store.sizes.get(until, 0) > size
    new = [step for step in store.steps if step > until or (step == until and has_grown)]
    return new or (store.steps if run.manifest.options.split == "random" else store.steps[-1:])


def score_warnings(graph: Graph, store: Store, run: Run, steps: Sequence[int]) -> list[str]:
    """Reasons to distrust the run's scores for these steps."""
    warnings, manifest = [], run.manifest
    first = manifest.train_steps[0] * (manifest.window_days or 1) // (store.window_days or 1)
    if seen := [step for step in steps if first <= step <= run.until_in(store)]:
        warnings.append(
            f"The model was trained on labels of {span(seen, store.window_days)}, so scores there "
            "are no test of it."
        )
    if not run.main.on_arrival:
        lacking = [s for s in steps if len(store.txs(s)) and not store.has_addresses([s])]
        if lacking and manifest.with_addresses:
            warnings.append(
                f"The model relies on addresses, and {len(lacking)} of the steps have none (within "
                f"{span(lacking, store.window_days)}). Load or scrape them, then score again."
            )
        if (filling := filling_step(graph)) is not None and filling in steps:
            warnings.append(
                f"The step of {span([filling], store.window_days)} is still filling. This model "
                "reads whole steps, so its scores there will change, and none is an alert."
            )
    if run.is_stale(graph):
        warnings.append(STALE)
    return warnings


def lacking_context(run: Run, count: int) -> str:
    """Why this many transactions have no score, and what to do."""
    context = run.manifest.context
    cure = "Name an Esplora or a node, and run `txsift scrape` to fetch it"
    if context and context.history:
        cure = "Name an Esplora, and run `txsift scrape` to fetch it"
    if context and context.blocks:
        cure = "Load their blocks, or train the default model, which scores on arrival"
    return (
        f"{count:,} transaction{'s lack' if count != 1 else ' lacks'} the context that run "
        f"{run.name} was trained with ({context}), and so {'have' if count != 1 else 'has'} no "
        f"score. {cure}."
    )
