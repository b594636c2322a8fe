"""A reviewer who works down a step's labelled transactions, with feedback and without."""

import numpy as np
import pandas as pd

from cypher.graph import Graph
from ml.evaluation.results import Reviews
from ml.feedback import POOL, Feedback, log_odds
from ml.subgraph import ILLICIT


def review(
    graph: Graph, scored: pd.DataFrame, labelled: pd.DataFrame, count: int
) -> tuple[Reviews, list[str]]:
    """Also returns the ids that are reviewed with feedback.

    `scored` has the `id`, `step` and `score` of a step's transactions, and `labelled` those of its
    rows whose `label` can stand for a verdict. A label is read only once its row has been chosen.
    """
    step = int(scored["step"].iloc[0])
    labelled = labelled.sort_values(["score", "id"], ascending=[False, True])
    ids, is_illicit = labelled["id"].tolist(), (labelled["label"] == ILLICIT).tolist()
    feedback = Feedback.of(graph, step, scored.set_index("id")["score"].nlargest(POOL))
    positions, stored = feedback.ids.get_indexer(pd.Index(ids)), log_odds(labelled["score"])
    verdicts: dict[str, bool] = {}
    for _ in range(min(count, len(ids))):
        shifts = np.append(feedback.rank(verdicts).shifts, 0)[positions]
        best = int(np.argmax(stored + shifts))
        verdicts[ids[best]], stored[best] = is_illicit[best], -np.inf
    return {
        "step": step,
        "reviewed": len(verdicts),
        "fixed": sum(is_illicit[:count]),
        "feedback": sum(verdicts.values()),
        "possible": min(sum(is_illicit), count),
    }, list(verdicts)
