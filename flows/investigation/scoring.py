"""The current run's score for one transaction, which need not be loaded. Nothing is stored."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from cypher import context
from cypher.citations import separated
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.investigate.ledger import Remote
from etl.scrape.context import reachable, without_loading
from etl.scrape.remote import FromServer
from flows.investigation.screening import ModelScore
from flows.settings import Settings
from ml import export
from ml.models.context import has_context
from ml.runs import Run
from ml.scoring.arrivals import evidence, model_of

FOLLOWED_WITHIN = 3 * 3600  # seconds; the graph then stands in for a node's lacking histories


def current_model(
    settings: Settings, graph: Graph, remote: Remote | None, model: str | None
) -> Callable[[str], ModelScore] | None:
    if not (run := Run.current(settings.runs, model)):
        return None
    if not run.main.on_arrival:
        return lambda hash: _stored(graph, run, hash)
    run.require_named()
    return _OnArrival(graph, remote, run).score


def _stored(graph: Graph, run: Run, hash: str) -> ModelScore:
    for row in graph.read("scores/of_run", hash=hash, run=run.name):
        return ModelScore(row["score"], row["alert"], separated(row["reasons"]), run.name)
    return _no_score(f"Run {run.name} reads whole steps, and `txsift ml score` has not scored it")


@dataclass(frozen=True)
class _OnArrival:
    graph: Graph
    remote: Remote | None
    run: Run

    def score(self, hash: str) -> ModelScore:
        try:
            unloaded = self._unloaded_context(hash)
        except _NoContext as cause:
            needs = self.run.manifest.context
            return _no_score(f"The model needs its context ({needs}), but {cause}")
        found = context.read(self.graph, [hash], unloaded=unloaded)
        batch = export.arrivals_in(self.graph, found, self.run.manifest.feature_names)
        if len(batch.supplied.columns) and batch.supplied.isna().all(axis=None):
            return _no_score("The model reads your own feature columns, which it lacks")
        [score] = model_of(self.run).score_arrivals(batch)
        [reasons] = evidence(self.run, found, batch, [0]).for_alerts()
        is_alert = bool(score >= self.run.main.rule.threshold)
        return ModelScore(float(score), is_alert, reasons, self.run.name)

    def _unloaded_context(self, hash: str) -> list[context.Stored]:
        needs = self.run.manifest.context or context.Depth()
        loaded = pd.DataFrame(context.stored(self.graph, [hash]), columns=context.Stored._fields)
        if has_context(loaded.astype({"hops": float, "history": bool}), needs).any():
            return []
        if not isinstance(self.remote, FromServer):
            raise _NoContext("no server is named")
        scraper = self.remote.scraper
        depth = needs._replace(history=needs.history and reachable(scraper, 1).history)
        found, cause = without_loading(self.graph, scraper, hash, depth)
        if cause:
            raise _NoContext(cause)
        if needs.history and not depth.history and not self._is_followed(found, hash):
            raise _NoContext("a node has no addresses' past, and `txsift follow` is not up to date")
        return found

    def _is_followed(self, found: list[context.Stored], hash: str) -> bool:
        since = self.graph.read("blocks/next")[0]["since"]
        times = [tx.time for tx in found if tx.hash == hash]
        if since is None or not times:
            return False
        newest = self.graph.read("arrivals/newest")[0]["time"] or 0
        return bool(since <= times[0] <= newest + FOLLOWED_WITHIN)


class _NoContext(TxsiftError):
    pass


def _no_score(cause: str) -> ModelScore:
    return ModelScore(None, False, [cause])
