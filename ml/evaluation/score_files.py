"""Scores that were made elsewhere, matched with the graph's transactions and a split."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cypher.dates import span
from cypher.errors import InputError, TxsiftError
from cypher.graph import Graph
from cypher.support.threads import each_step
from ml import export
from ml.alert_rule import AlertRule, ranks
from ml.evaluation.tested import COLUMNS, Scored, Tested
from ml.options import TrainOptions
from ml.splits import Split
from ml.store import Store
from ml.subgraph import UNKNOWN

NAMED = 5  # of the ids in a message
UNCHECKED = (
    "These scores were made outside txsift, which cannot check that their model saw no test label."
)


@dataclass(frozen=True)
class ScoreFile:
    """`rows` has `key` (an id or a hash), `score` (NaN if blank), `line`, and perhaps `alert`."""

    name: str
    rows: pd.DataFrame


def of_file(
    graph: Graph,
    store: Store,
    runs: Path,
    file: ScoreFile,
    options: TrainOptions,
    threshold: float | None = None,
) -> Tested:
    """On the split that `ml train` would make with `options`. Every test label needs a score."""
    split = export.chosen_split(graph, store.label_history(graph), options)
    if not split.steps("test"):
        raise TxsiftError("no labelled step is left to test on; choose an earlier --until")
    txs = pd.concat(each_step(lambda step: export.keys(graph, step), store.steps, threads=2))
    txs, faults = _matched(file, txs.reset_index(drop=True))
    test, validation = (_labelled(txs, split, part) for part in ("test", "val"))
    if len(missing := test[test["score"].isna()]):
        faults.append(_missing(missing, test, store.window_days))
    if faults:
        raise InputError(file.name, None, ". ".join(faults))
    complete = len(validation) and validation["score"].notna().all()
    rule, how = _rule(txs, validation if complete else None, split, options, threshold)
    for rows in (test, validation):
        rows["alert"] = (
            _given_alerts(rows, txs)
            if rule is None
            else rule.among(rows["score"].to_numpy(), rows["rank"].to_numpy())
        )
    notes = [UNCHECKED, how]
    if unscored := int(txs.loc[txs["step"].isin(test["step"]), "score"].isna().sum()):
        notes.append(
            f"{unscored:,} other transactions of the test steps have no score, so they use none of "
            "an alert budget. That makes the budgets' results better than they would be in use."
        )
    content = pd.util.hash_pandas_object(test[["id", "score", "alert"]], index=False).to_numpy()
    return Tested(
        models=[Scored("scores", Path(file.name).name, test[COLUMNS])],
        split=split,
        rule=rule,
        validation=validation[COLUMNS] if complete else None,
        runs=runs,
        look=f"scores {hashlib.sha256(content.tobytes()).hexdigest()[:16]}",
        notes=notes,
    )


def _matched(file: ScoreFile, txs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """`txs` with the file's columns, and what is wrong with its keys."""
    rows, faults = file.rows, []
    hashes = txs["hash"].dropna().drop_duplicates()
    at = rows["key"].map(pd.Series(txs.index, txs["id"]))
    at = at.fillna(rows["key"].map(pd.Series(hashes.index, hashes)))
    repeated = at.duplicated() & at.notna()
    for wrong, what in ((at.isna(), "not in the graph"), (repeated, "given more than once")):
        if count := int(wrong.sum()):
            first = rows[wrong][:NAMED]
            named = [
                f"{key!r} in row {line}"
                for key, line in zip(first["key"], first["line"], strict=True)
            ]
            faults.append(
                f"{count:,} {'id is' if count == 1 else 'ids are'} {what}: {_listed(named, count)}"
            )
    usable = at.notna() & ~repeated
    given = rows[usable].drop(columns=["key", "line"]).set_axis(at[usable].astype(int))
    txs = txs.join(given)
    return txs[~txs["context"]], faults


def _labelled(txs: pd.DataFrame, split: Split, part: str) -> pd.DataFrame:
    unlabelled, frames = split.lacks_licit(part), [txs[:0].assign(label=0, rank=0, ranked=0)]
    for step in split.steps(part):
        rows = txs[txs["step"] == step]
        label = split.targets(rows, step, part, unlabelled=unlabelled)
        rank = ranks(rows["score"].to_numpy())
        frames.append(
            rows.assign(label=label, rank=rank, ranked=rows["score"].count())[label != UNKNOWN]
        )
    return pd.concat(frames, ignore_index=True)


def _missing(missing: pd.DataFrame, test: pd.DataFrame, window_days: int | None) -> str:
    count, steps = len(missing), sorted(set(test["step"]))
    named = _listed([repr(tx) for tx in missing["id"][:NAMED]], count)
    text = (
        f"{count:,} of the {len(test):,} transactions to test on, in {span(steps, window_days)}, "
        f"{'has' if count == 1 else 'have'} no score: {named}"
    )
    if missing["step"].max() < test.loc[test["score"].notna(), "step"].min():
        last = int(missing["step"].max())
        text += f". If the model was trained up to {span([last], window_days)}, say so with --until"
    return text


def _listed(first: list[str], count: int) -> str:
    return ", ".join(first) + f" and {count - len(first):,} more" * (count > len(first))


def _rule(
    txs: pd.DataFrame,
    validation: pd.DataFrame | None,
    split: Split,
    options: TrainOptions,
    threshold: float | None,
) -> tuple[AlertRule | None, str]:
    """The alert rule, which is never fitted on the test, and where it comes from."""
    budget = options.alerts_per_step
    if threshold is None and budget is None and "alert" in txs:
        return None, "Alerts are those of the file's column `alert`."
    if threshold is not None:
        rule, source = AlertRule(threshold, budget), "as asked"
    elif validation is not None:
        rule = AlertRule.fit(validation["label"], validation["score"], budget, split.positives_only)
        source = "the best on the file's scores of the validation steps"
    else:
        are_shares = txs["score"].dropna().between(0, 1).all()
        rule = AlertRule(0.5 if are_shares else 0, budget)
        source = "since the file does not score the validation steps; --threshold sets another"
    return rule, f"Alerts are {rule}, {'as asked' if budget else source}."


def _given_alerts(rows: pd.DataFrame, txs: pd.DataFrame) -> pd.Series[bool]:
    """`ml score` raises no alert on a transaction with a verdict, so there the score decides."""
    lowest = txs.loc[txs["alert"].eq(True), "score"].min()
    if txs.loc[txs["verdict"], "alert"].eq(True).any():
        lowest = np.inf
    alerts: pd.Series[bool] = rows["verdict"] & (rows["score"] >= lowest)
    return alerts | rows["alert"].eq(True)
