"""The one loader: staged tables into the graph, each batch in one Neo4j transaction.

A batch is a whole numbered step, or some blocks of a dated one.
"""

from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace

import pyarrow as pa

from cypher.derive import create_indexes, derive
from cypher.graph import Graph, NoGraph, Run
from cypher.support.threads import each_step, progress
from etl.load import (
    accounting,
    arrivals,
    compatibility,
    decisions,
    deletions,
    keys,
    orphans,
    placing,
    writing,
)
from etl.load.arrivals import Batch
from etl.load.content import Content
from etl.load.dated_writing import BatchWrite
from etl.load.deletions import Deletions
from etl.load.importing import ImportFiles, NewStep
from etl.load.merging import Arrivals, merge
from etl.load.moving import Moves
from etl.load.removed import removed
from etl.load.tagging import TagChanges
from etl.load_result import LoadResult
from etl.options import LoadOptions
from etl.tables import PASSED_OVER, Tables

STEPS_AT_ONCE = 2
# The tables that may stand for all of their kind in a step or a transaction.
_MAY_DELETE = {"steps", "classes", "flows", "inputs", "outputs", "chain"}


def load(graph: Graph, tables: Tables, options: LoadOptions) -> LoadResult:
    """Check the tables, write the steps that they change, and derive."""
    with nullcontext() if options.dry_run else graph.writer():
        if not graph.steps() and (tables.given or not tables.lists):
            compatibility.require_transactions(tables)
        if options.dry_run:
            return check(graph, tables, options)
        plan = _Plan(graph, tables, options)
        if not options.replace and plan.may_delete():
            plan.preview([batch for batch in plan.batches if batch in plan.with_stored])
        before = _rule_alerts(graph) if tables.lists else 0
        plan.tags.write(graph)
        outcome = plan.write() if tables.given else (set(), Deletions())
        derive(graph)
        return plan.result(outcome, max(_rule_alerts(graph) - before, 0) if tables.lists else None)


def first_load(tables: Tables, options: LoadOptions) -> tuple[LoadResult, ImportFiles]:
    """`load` of numbered steps into a database that is yet to be made, by the offline importer."""
    plan, files = _Plan(NoGraph(), tables, options), ImportFiles(tables)
    outcome = plan.write_files(files)
    return plan.result(outcome), files


def _rule_alerts(graph: Graph) -> int:
    return int(graph.read("rules/count")[0]["alerts"]) if graph.window_days else 0


def check(graph: Graph, tables: Tables, options: LoadOptions) -> LoadResult:
    """A dry run that an empty graph does not stop, for rows whose transactions are yet to come."""
    plan = _Plan(graph, tables, replace(options, dry_run=True))
    return plan.result(plan.preview(plan.batches))


@dataclass(frozen=True)
class _Outcome:
    changed: bool
    deletions: Deletions
    statuses: pa.Table


class _Plan:
    """A load's rows, each at its transaction and step. Only `write` changes the graph."""

    def __init__(self, graph: Graph, tables: Tables, options: LoadOptions) -> None:
        self.graph, self.tables, self.options = graph, tables, options
        stored = graph.read("graph/steps")
        if stored and not options.dry_run:
            create_indexes(graph)
        self.tags = TagChanges.plan(graph, tables, options)
        placing.look_up(graph, tables)
        if stored:
            step_columns = {name for row in stored for name in row["file_columns"]}
            keys.take_as_own_features(tables, step_columns, bool(graph.window_days), options)
        self.window_days = compatibility.window(graph, tables, options.window_days, not stored)
        keys.let_hashes_decide(tables, dated=bool(self.window_days))
        placing.place(tables, self.window_days)
        compatibility.check_columns(tables, stored, removed(graph).columns)
        accounting.begin(tables)
        decisions.decide(graph, tables, options)

        self.dated = bool(self.window_days)
        self.moves, self.batches = Moves(tables, self.dated), arrivals.batches(tables)
        self.stored = {row["step"] for row in stored} | self.moves.steps
        # The batches that can lose something: a numbered step may be replaced as a whole.
        self.with_stored = (
            set(tables.fetch("SELECT DISTINCT step, batch FROM nodes WHERE is_stored"))
            if self.dated
            else {(step, 0) for step in self.stored}
        )
        self.added = dict(
            tables.fetch("SELECT step, count(*) - count(old_id) FROM defined GROUP BY step")
        )
        # A step that these very rows were last loaded into needs nothing, unless it was edited.
        self.last_loaded = {
            row["step"]: row["loaded"]
            for row in stored
            if not (
                options.replace or row["step"] in self.moves.steps or self.added.get(row["step"])
            )
        }

    def may_delete(self) -> bool:
        corrects_hashes = self.tables.fetch("SELECT 1 FROM hashes WHERE id <> hash LIMIT 1")
        return bool(self.tables.given.keys() & _MAY_DELETE or corrects_hashes)

    def preview(self, batches: Sequence[Batch]) -> tuple[set[int], Deletions]:
        """What `write` would return for these. Refuses deletions that were not asked for."""
        with closing(each_step(self._preview, batches, STEPS_AT_ONCE)) as outcomes:
            changed, lost = self._sum(batches, outcomes, "Checking", self.options.dry_run)
        loaded = [file for file, report in self.tables.files.items() if report.kind != PASSED_OVER]
        deletions.refuse(lost, loaded, self.options)
        return changed, lost

    def write(self) -> tuple[set[int], Deletions]:
        """Returns the steps that changed, and what was deleted."""
        if not self.stored:
            self.graph.write("graph/set_window", days=self.window_days)
        elif self.options.replace:
            self.graph.write("load/delete_orphans")
        if self.dated:
            return self._write_dated()
        self.moves.make(self.graph)
        with closing(each_step(self._write_step, self.batches, STEPS_AT_ONCE)) as outcomes:
            return self._sum(self.batches, outcomes, "Loading", counting=True)

    def write_files(self, files: ImportFiles) -> tuple[set[int], Deletions]:
        """As `write`, for an empty graph."""
        before = Content.read(self.graph.read, 0)

        def prepare(batch: Batch) -> tuple[NewStep, _Outcome]:
            new = arrivals.arrivals(self.tables, batch, dated=False)
            after = merge(before, new, self.options, dated=False)
            return NewStep.of(batch.step, after, new.digest()), _compare(before, after, new, True)

        def add(step: NewStep, outcome: _Outcome) -> _Outcome:
            files.add(step)
            return outcome

        with files.writing(), closing(each_step(prepare, self.batches, STEPS_AT_ONCE)) as ready:
            return self._sum(self.batches, (add(*one) for one in ready), "Reading", counting=True)

    def result(
        self, outcome: tuple[set[int], Deletions], rule_alerts: int | None = None
    ) -> LoadResult:
        changed, lost = outcome
        files = accounting.reports(self.tables, decisions.overruled(self.tables))
        return {
            "new_transactions": sum(self.added.values()),
            "changed_steps": len(changed),
            "unchanged_steps": len({batch.step for batch in self.batches} - changed),
            "rows_without_transaction": sum(report.unplaced for report in files),
            "deleted": lost.counts() | ({"tags": self.tags.deleted} if self.tables.lists else {}),
            "new_rule_alerts": rule_alerts,
            "dry_run": self.options.dry_run,
            "files": files,
        }

    def _sum(
        self,
        batches: Sequence[Batch],
        outcomes: Iterable[_Outcome | None],
        doing: str,
        counting: bool,
    ) -> tuple[set[int], Deletions]:
        changed, lost = set(self.moves.steps), Deletions()
        shown = progress(outcomes, doing, batches, "batch" if self.dated else "step")
        for batch, outcome in zip(batches, shown, strict=True):
            if outcome:
                changed |= {batch.step} if outcome.changed else set()
                lost += outcome.deletions
                if counting:
                    self.tables.sql.from_arrow(outcome.statuses).insert_into("statuses")
        return changed, lost

    def _unless_loaded(self, batch: Batch) -> tuple[Arrivals, str] | None:
        """A numbered step's rows and their digest, unless they are those of its last load."""
        new = arrivals.arrivals(self.tables, batch, self.dated)
        digest = "" if self.dated else new.digest()
        is_loaded = digest == self.last_loaded.get(batch.step) and not new.has("records")
        return None if is_loaded else (new, digest)

    def _preview(self, batch: Batch) -> _Outcome | None:
        if not (found := self._unless_loaded(batch)):
            return None
        only = arrivals.ids(self.tables, batch) if self.dated else None
        before = self.moves.preview(self.graph.read, batch.step, only)
        after = merge(before, found[0], self.options, self.dated)
        return _compare(before, after, found[0], before.digest() != after.digest())

    def _write_step(self, batch: Batch) -> _Outcome | None:
        if not (found := self._unless_loaded(batch)):
            return None
        step, (new, digest) = batch.step, found

        def update(run: Run) -> _Outcome:
            before = Content.read(run, step)
            after = merge(before, new, self.options, dated=False)
            changed = writing.write_step(run, step, before, after, digest)
            writing.write_records(run, new.tables["records"])
            if self.options.replace and step in self.stored:
                changed |= bool(run("load/check_flows", step=step))
            return _compare(before, after, new, changed)

        return self.graph.atomically(update)

    def _write_dated(self) -> tuple[set[int], Deletions]:
        """Batches share addresses, so they are written in turn. The next is prepared meanwhile."""
        graph = self.graph
        create_indexes(graph, dated=True)
        derive(graph)  # a batch builds on what is derived
        if self.options.replace:  # edits by hand may have left it wrong
            graph.write("derive/request_rebuild", clear_scores=False)
        self.moves.make(graph)

        def prepare(batch: Batch) -> tuple[BatchWrite, Arrivals, _Outcome]:
            new = arrivals.arrivals(self.tables, batch, self.dated)
            before = Content.read(graph.read, batch.step, arrivals.ids(self.tables, batch))
            after = merge(before, new, self.options, dated=True)
            write = BatchWrite(batch.step, before, after)
            return write, new, _compare(before, after, new, write.changed)

        def commit(write: BatchWrite, new: Arrivals, outcome: _Outcome) -> _Outcome:
            def work(run: Run) -> None:
                write(run)
                writing.write_records(run, new.tables["records"])

            graph.atomically(work)
            return outcome

        # A batch that adds feature columns to its step changes what the next one must read.
        in_turn = "own_features" in self.tables.given
        ready = (
            (prepare(b) for b in self.batches) if in_turn else each_step(prepare, self.batches, 1)
        )
        with closing(ready):
            outcomes = (commit(*one) for one in ready)
            result = self._sum(self.batches, outcomes, "Loading", counting=True)
        orphans.restore(graph)
        return result


def _compare(before: Content, after: Content, new: Arrivals, changed: bool) -> _Outcome:
    statuses = accounting.of_step(before, after, new)
    return _Outcome(changed, Deletions.between(before, after), statuses)
