"""The labels as they were known at the end of any step."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cypher.dates import DAY
from ml.subgraph import UNKNOWN

LABEL_COLUMNS = ["id", "step", "row", "label"]
_NO_DATES = {"known": math.nan, "ended": math.nan}


@dataclass(frozen=True)
class LabelHistory:
    """`rows` has LABEL_COLUMNS, in file order, for each label that a transaction has ever had.

    A label holds from the end of step `since`, and is replaced during step `replaced`, which is
    infinite for today's labels. `since` is never before the transaction's own step, and is that
    step for a label without a date. `known` and `ended` are those two moments in Unix seconds, or
    NaN where they have no date.
    """

    rows: pd.DataFrame

    @classmethod
    def undated(cls, labels: pd.DataFrame) -> LabelHistory:
        return cls(labels.assign(since=labels["step"], replaced=math.inf, **_NO_DATES))

    @classmethod
    def dated(cls, labels: pd.DataFrame, records: pd.DataFrame, window_days: int) -> LabelHistory:
        """`records` has LABEL_COLUMNS, `rank`, and `known` in Unix seconds or NaN.

        At any time, the highest-ranked record that is known holds. The class of the highest of all
        comes from today's `labels`, so that an edit made in Neo4j Browser counts.
        """
        records = records.sort_values("rank", ascending=False)
        ids = records["id"]
        today = labels.set_index("id")["label"].reindex(ids, fill_value=UNKNOWN).to_numpy()
        known = records["known"] // (DAY * window_days)
        since = known.clip(lower=records["step"]).fillna(records["step"])
        records = records.assign(
            label=records["label"].where(ids.duplicated(), today),
            since=since.astype("int64"),
            replaced=since.groupby(ids).cummin().groupby(ids).shift(fill_value=math.inf),
            ended=records["known"].groupby(ids).cummin().groupby(ids).shift(),
        )
        held = records[(records["since"] < records["replaced"]) & (records["label"] != UNKNOWN)]
        others = cls.undated(labels[~labels["id"].isin(ids)]).rows
        rows = pd.concat([others, held[others.columns]])
        return cls(rows.sort_values(["row", "step", "id", "since"], ignore_index=True))

    @property
    def latest(self) -> pd.DataFrame:
        """LABEL_COLUMNS of the labels that have not been replaced."""
        rows = self.rows[self.rows["replaced"] == math.inf]
        return rows.drop(columns=["since", "replaced", *_NO_DATES]).reset_index(drop=True)

    def until(self, step: int) -> LabelHistory:
        """The history as it stood at the end of `step`, with no sign of what came later."""
        rows = self.rows[self.rows["since"] <= step]
        by_then = rows["replaced"] <= step
        replaced = rows["replaced"].where(by_then, math.inf)
        return LabelHistory(rows.assign(replaced=replaced, ended=rows["ended"].where(by_then)))

    def of_step(self, step: int) -> LabelHistory:
        return LabelHistory(self.rows[self.rows["step"] == step])

    def reviewed_from(self, first: int, ids: Collection[str]) -> LabelHistory:
        """From step `first` on, only today's labels of `ids`, each known with its own step."""
        reviewed = self.latest[self.latest["id"].isin(ids)]
        earlier = self.rows[self.rows["step"] < first]
        return LabelHistory(pd.concat([earlier, self.undated(reviewed).rows], ignore_index=True))

    def steps(self) -> list[int]:
        """The steps whose transactions have had a label."""
        return sorted(map(int, self.rows["step"].unique()))

    def changes(self) -> list[int]:
        """The steps during which a label became known or was replaced."""
        steps = np.union1d(self.rows["since"], self.rows["replaced"])
        return [int(step) for step in steps if step != math.inf]

    def late(self) -> int:
        """How many transactions got a label, or lost one, after the end of their own step."""
        rows = self.rows
        return rows.loc[
            (rows["since"] > rows["step"]) | (rows["replaced"] < math.inf), "id"
        ].nunique()

    def withheld(self, step: int) -> int:
        """How many transactions up to `step` had another label then than today, or none."""
        then, today = (
            labels[labels["step"] <= step].set_index("id")["label"]
            for labels in (self.until(step).latest, self.latest)
        )
        return int(then.ne(today, fill_value=UNKNOWN).sum())
