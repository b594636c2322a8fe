"""What reviewers have decided on the desk, and where a transaction then stands.

A `TxsiftReview` node is written at once, even while a load holds the graph. It is `pending` until
etl.verdicts has made a label record of it, and counts on the desk all the same.
"""

import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from cypher.dates import day_of, moment
from cypher.errors import UnknownError
from cypher.graph import Graph

SOURCE = "txsift desk"

type Action = Literal["illicit", "licit", "later"]
type State = Literal["open", "later", "illicit", "licit"]


@dataclass(frozen=True)
class Review:
    """`tx` is a hash, which outlasts a change of id, or else an id. `time` is in Unix seconds.

    `record` is the number of its label record, from just before that is written.
    """

    key: str
    tx: str
    decision: Action
    author: str
    time: float
    note: str | None = None
    category: str | None = None
    undone_by: str | None = None
    record: int | None = None
    pending: bool = False


@dataclass(frozen=True)
class Entry:
    """A line of a transaction's history. One with a `key` can be undone."""

    when: str | None
    decision: str
    author: str | None
    note: str | None
    category: str | None
    source: str | None
    state: str
    key: str | None = None


@dataclass(frozen=True)
class Decisions:
    """One transaction's label as it is stored, its label records and its reviews, oldest first."""

    id: str
    step: int
    label: Literal["illicit", "licit"] | None
    corrected: bool
    records: list[dict[str, Any]]
    reviews: list[Review]

    def record_of(self, review: Review) -> dict[str, Any] | None:
        mark = review.record, SOURCE, int(review.time), review.decision
        keys = "number", "source", "known", "class"
        return next((one for one in self.records if tuple(map(one.get, keys)) == mark), None)

    @property
    def state(self) -> State:
        kept = [one for one in self.reviews if not one.undone_by]
        is_later = bool(kept) and kept[-1].decision == "later"
        return self._holding()[0] or ("later" if is_later else "open")

    @property
    def verdict(self) -> bool | None:
        """Whether a user has decided that it is illicit. A data set's label is no verdict."""
        label, is_verdict = self._holding()
        return label == "illicit" if label and is_verdict else None

    def history(self) -> list[Entry]:
        """A review stands for its own records."""
        holding, entries = self._top_review() or self._top_record(), list[tuple[float, Entry]]()
        for record in self.records:
            if record.get("source") != SOURCE or not self.reviews:
                known, at = record.get("known"), record.get("recorded")
                when = f"{day_of(known)}" if known else at and moment(at)
                state = "holds" if record is holding else "replaced"
                details = {key: record.get(key) for key in ("author", "note", "category", "source")}
                entry = Entry(when, record.get("class", "removed"), state=state, **details)
                entries.append((at or 0, entry))
        kept = [one for one in self.reviews if not one.undone_by]
        holding = kept[-1] if self.state == "later" else holding
        for one in self.reviews:
            holds = holding is one or holding is (self.record_of(one) or one)
            state = "holds" if holds else "replaced"
            entry = Entry(
                *(moment(one.time), one.decision, one.author, one.note, one.category, SOURCE),
                state=f"undone by {one.undone_by}" if one.undone_by else state,
                key=None if one.undone_by else one.key,
            )
            entries.append((one.time, entry))
        return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]

    def _holding(self) -> tuple[Literal["illicit", "licit"] | None, bool]:
        if review := self._top_review():
            return "illicit" if review.decision == "illicit" else "licit", True
        if not any(one.pending and one.undone_by for one in self.reviews):
            return self.label, self.corrected
        record = self._top_record() or {}
        return record.get("class"), not record.get("published")

    def _top_review(self) -> Review | None:
        """The newest verdict that has no record yet."""
        waiting = (one for one in self.reviews[::-1] if one.pending and not one.undone_by)
        return next((one for one in waiting if not self.record_of(one)), None)

    def _top_record(self) -> dict[str, Any] | None:
        undone = [self.record_of(one) for one in self.reviews if one.undone_by]
        ranked = [one for one in self.records if "rank" in one and one not in undone]
        return max(ranked, key=lambda one: one["rank"], default=None)


def decisions(graph: Graph, keys: Collection[str]) -> dict[str, Decisions]:
    """By id, for the transactions with these ids or hashes that exist."""
    rows = graph.read("reviews/of_transactions", keys=list(keys))
    for row in rows:
        row["reviews"] = [Review(**one) for one in row["reviews"]]
    return {row["id"]: Decisions(**row) for row in rows}


def add(
    graph: Graph, tx: str, decision: Action, author: str, note: str | None, category: str | None
) -> Review:
    """`tx` is an id or a hash."""
    if not (found := graph.read("scores/find", id=tx)):
        raise UnknownError(f"The graph has no transaction {tx[:100]!r}.")
    key, pending = found[0]["hash"] or found[0]["id"], decision != "later"
    review = Review(
        uuid.uuid4().hex, key, decision, author, time.time(), note, category, pending=pending
    )
    graph.write_beside("reviews/add", review=vars(review))
    return review


def undo(graph: Graph, key: str, author: str) -> Review:
    for row in graph.write_beside("reviews/undo", key=key, author=author):
        return Review(**row["review"])
    raise UnknownError("There is no such decision.")
