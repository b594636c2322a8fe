"""The queue: alerts filtered, ranked with the verdicts so far, and grouped."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, Field, model_validator
from scipy.special import expit

from cypher.citations import separated
from cypher.dates import DAY, step_on
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.investigate.categories import ILLICIT
from cypher.investigate.reviews import State
from flows.desk.alerts import Alerts, Snapshot
from flows.desk.background import Background
from flows.desk.ranking import UNSCORED, Rankings
from flows.investigation.case import when
from ml.feedback import log_odds
from ml.subgraph import SATOSHIS

GROUPS, MEMBERS, OF_ONE_GROUP = 25, 4, 100  # on a page
KINDS = ("rule", "model", "feedback", *ILLICIT)


def _decimal(text: object) -> object:
    """A decimal comma is a point, unless it could also separate thousands."""
    whole, comma, part = f"{text}".partition(",")
    is_decimal = comma and "." not in whole + part and (len(part) != 3 or whole in ("", "0"))
    return f"{whole}.{part}" if is_decimal else text


Btc = Annotated[float | None, BeforeValidator(_decimal), Field(ge=0, allow_inf_nan=False)]


class Filters(BaseModel):
    since: Annotated[str | None, Field(description="A date or, on Elliptic, a step.")] = None
    until: Annotated[str | None, Field(description="The last day or step, included.")] = None
    min_btc: Btc = None
    max_btc: Btc = None
    category: Annotated[str | None, Field(description=f"One of {', '.join(KINDS)}.")] = None
    state: Literal["open", "later", "illicit", "licit", "all"] = "open"
    group: Annotated[str | None, Field(description="Only the group of this alert.")] = None
    page: Annotated[int, Field(ge=1, le=10**6)] = 1

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if f"{value}".strip()}


@dataclass(frozen=True)
class Move:
    """Why verdicts have moved an alert: it `relation` the transaction `by`, which has `verdict`."""

    up: bool
    relation: str
    by: str
    verdict: Literal["illicit", "licit"]


@dataclass(frozen=True)
class Alert:
    """`score` is the stored one, and `priority` is that after the verdicts of its step."""

    id: str
    when: str
    step: int
    time: int | None
    satoshis: int | None
    state: State
    raised_by: list[str]
    score: float | None
    priority: float
    moved: Move | None
    reasons: list[str]


@dataclass(frozen=True)
class Group:
    """The first `alerts` of the `size` that share a wallet or a peeling chain."""

    size: int
    wallet: str | None  # if they all have the same
    alerts: list[Alert]


@dataclass(frozen=True)
class Page:
    """The order lacks a verdict while `ranking`, and other changes while `updating`."""

    groups: list[Group]
    alerts: int  # that pass the filters
    pages: int
    states: dict[str, int]  # how many of each pass the other filters
    ranking: bool
    updating: bool
    has_amounts: bool


class Queue:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._alerts = graph, Alerts(graph, Background())
        self._rankings = Rankings(graph)

    def page(self, filters: Filters, patience: float | None = None) -> Page | None:
        """None if the alerts are still being read for the first time after `patience` seconds."""
        if not (found := self._ranked(patience)):
            return None
        rows, snapshot, ranking, updating = found
        rows = _filtered(rows, filters, snapshot.window_days)
        states = {f"{state}": count for state, count in rows["state"].value_counts().items()}
        rows = _in_order(rows if filters.state == "all" else rows[rows["state"] == filters.state])
        group, names = pd.factorize(rows["group"])
        size, count = (OF_ONE_GROUP, len(rows)) if filters.group else (GROUPS, len(names))
        first = (filters.page - 1) * size
        members = [rows[group == at] for at in range(first, min(first + size, len(names)))]
        if filters.group:
            members, shown = [rows][: len(rows)], [rows[first : first + size]][: len(rows)]
        else:
            shown = [part[:MEMBERS] for part in members]
        alerts = self._described(pd.concat([rows[:0], *shown]), snapshot.window_days)
        groups = [
            Group(len(whole), _shared_wallet(whole), [alerts[id] for id in part.index])
            for whole, part in zip(members, shown, strict=True)
        ]
        has_amounts = bool(snapshot.rows["satoshis"].notna().any())
        return Page(groups, len(rows), -(-count // size), states, ranking, updating, has_amounts)

    def first(self, filters: Filters, after: str | None = None) -> str | None:
        """The id of the highest alert that passes the filters, or of the one below `after`."""
        if not (found := self._ranked(None)):
            return None
        rows = _filtered(found[0], filters, found[1].window_days)
        ids = _in_order(rows[rows["state"].isin([filters.state]) | (filters.state == "all")]).index
        place = int(ids.get_indexer(pd.Index([after], dtype="str"))[0]) + 1
        return str(ids[place]) if place < len(ids) else None

    def place_of(self, id: str, step: int) -> Alert | None:
        """Also prepares its step for a verdict."""
        if not (found := self._ranked(0)):
            return None
        rows, snapshot, *_ = found
        self._rankings.prepare(snapshot, step)
        return self._described(rows[rows.index == id], snapshot.window_days).get(id)

    def _ranked(self, patience: float | None) -> tuple[pd.DataFrame, Snapshot, bool, bool] | None:
        if not (found := self._alerts.current(patience)):
            return None
        snapshot, reading = found
        rows, ranking = self._rankings.applied(snapshot)
        rows["level"] = log_odds(rows["score"].fillna(UNSCORED)) + rows["shift"].fillna(0)
        is_listed = rows["by_model"] | rows["by_rule"] | rows["raised"] | (rows["state"] != "open")
        return rows[is_listed], snapshot, ranking, reading

    def _described(self, rows: pd.DataFrame, window_days: int | None) -> dict[str, Alert]:
        stored = {row["id"]: row for row in self._graph.read("desk/reasons", ids=[*rows.index])}
        alerts = {}
        for id, given in zip(rows.index, rows.to_dict("records"), strict=True):
            row: dict[Any, Any] = {
                name: None if value != value else value for name, value in given.items()
            }
            texts = [text for key in ("rule", "reasons") if (text := stored.get(id, {}).get(key))]
            kinds = {"rule": row["by_rule"], "model": row["by_model"], "feedback": row["raised"]}
            verdict: Literal["illicit", "licit"] = "illicit" if row["illicit"] else "licit"
            is_open = row["state"] in ("open", "later")
            alerts[id] = Alert(
                id=id,
                when=when(row["step"], row["time"], window_days),
                step=row["step"],
                time=row["time"] and int(row["time"]),
                satoshis=None if row["satoshis"] is None else int(row["satoshis"]),
                state=row["state"],
                raised_by=[kind for kind, holds in kinds.items() if holds] + row["categories"],
                score=row["score"],
                priority=float(expit(row["level"])),
                moved=Move(row["shift"] > 0, row["relation"], row["by"], verdict)
                if row["by"] and is_open
                else None,
                reasons=[reason for text in texts for reason in separated(text)],
            )
        return alerts


def _filtered(rows: pd.DataFrame, filters: Filters, window_days: int | None) -> pd.DataFrame:
    """By all but the state. An unknown amount passes no filter of amounts."""
    kept, place = pd.Series(True, rows.index), rows["time"] // DAY if window_days else rows["step"]
    if filters.since:
        kept &= place >= _day_or_step(filters.since, window_days)
    if filters.until:
        kept &= place <= _day_or_step(filters.until, window_days)
    if filters.min_btc is not None:
        kept &= rows["satoshis"] >= np.rint(filters.min_btc * SATOSHIS)
    if filters.max_btc is not None:
        kept &= rows["satoshis"] <= np.rint(filters.max_btc * SATOSHIS)
    if filters.group:
        kept &= rows["group"] == rows["group"].get(filters.group)
    if category := (filters.category or "").strip().lower():
        if category not in KINDS:
            raise TxsiftError(
                f"{category[:50]!r} is no category; choose one of {', '.join(KINDS)}."
            )
        column = {"rule": "by_rule", "model": "by_model", "feedback": "raised"}.get(category)
        kept &= (
            rows[column] if column else np.array([category in c for c in rows["categories"]], bool)
        )
    return rows[kept]


def _day_or_step(text: str, window_days: int | None) -> int:
    if window_days:
        return step_on(text.strip()[:100], 1)
    if not (text.strip().isdecimal() and len(text) < 10):
        raise TxsiftError(f"{text[:50]!r} is not a step; this graph's are numbers, such as 34.")
    return int(text)


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """The newest verdicts first. Of the others, the rules' alerts, then by priority and time."""
    keys = (-rows["time"].fillna(0), -rows["level"], ~rows["by_rule"], -rows["decided"].fillna(-1))
    return rows.iloc[np.lexsort(keys)]


def _shared_wallet(rows: pd.DataFrame) -> str | None:
    wallets = rows["wallet"].unique()
    return wallets[0] if len(wallets) == 1 and isinstance(wallets[0], str) else None
