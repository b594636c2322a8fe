"""Writing scores and alerts onto the graph's nodes."""

import pandas as pd

from cypher.graph import Run as Query
from ml.runs import Run


def write(query: Query, run: Run, rows: pd.DataFrame, provisional: bool = False) -> None:
    """`rows` have `id`, `score`, `alert` and `reasons`. Those without a score are left out."""
    rows = rows[rows["score"].notna()]
    columns = {f"{name}s": rows[name].tolist() for name in ("id", "score", "alert")}
    alerts = rows[rows["alert"]]
    words = dict(zip(alerts["id"], alerts["reasons"], strict=True))
    query("scores/write", run=run.name, reasons=words, provisional=provisional or None, **columns)


def write_within_budget(
    query: Query, run: Run, rows: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """Write some of a step's rows, whose alerts compete with those that the step already has.

    Returns the rows as they were written, and the ids of the stored alerts that they displaced.
    """
    displaced: list[str] = []
    if (budget := run.main.rule.per_step) is not None:
        stored = query("scores/open_alerts", step=int(rows["step"].iloc[0]), run=run.name)
        others = pd.DataFrame(stored, columns=["id", "score"])
        others = others[~others["id"].isin(rows["id"])]
        rivals = pd.concat([others, rows.loc[rows["alert"], ["id", "score"]]])
        best = rivals.sort_values(["score", "id"], ascending=[False, True])["id"][:budget]
        rows = rows.assign(alert=rows["id"].isin(best))
        displaced = others.loc[~others["id"].isin(best), "id"].tolist()
        query("scores/displace", ids=displaced)
    write(query, run, rows)
    return rows, displaced
