"""The one loader: staged tables into the graph, each step in one Neo4j transaction."""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace

import pyarrow as pa

from cypher.derive import derive
from cypher.graph import Graph, Run
from cypher.support.threads import each_step, progress
from etl.load import accounting, compatibility, decisions, deletions, keys, placing, writing
from etl.load.arrivals import arrivals, steps
from etl.load.content import Content
from etl.load.deletions import Deletions
from etl.load.merging import Arrivals, merge
from etl.load.moving import Moves
from etl.load.removed import removed
from etl.load.summary import LoadResult
from etl.options import LoadOptions
from etl.tables import PASSED_OVER, Tables

STEPS_AT_ONCE = 2
# The tables that may stand for all of their kind in a step or a transaction.
_MAY_DELETE = {"steps", "classes", "flows", "inputs", "outputs", "chain"}


def load(graph: Graph, tables: Tables, options: LoadOptions) -> LoadResult:
    """Check the tables, write the steps that they change, and derive."""
    with nullcontext() if options.dry_run else graph.writer():
        if not graph.steps():
            compatibility.require_transactions(tables)
        if options.dry_run:
            return check(graph, tables, options)
        plan = _Plan(graph, tables, options)
        if not options.replace and plan.may_delete():
            plan.preview([step for step in plan.steps if step in plan.stored])
        outcome = plan.write()
        derive(graph)
        return plan.result(outcome)


def check(graph: Graph, tables: Tables, options: LoadOptions) -> LoadResult:
    """A dry run that an empty graph does not stop, for rows whose transactions are yet to come."""
    plan = _Plan(graph, tables, replace(options, dry_run=True))
    return plan.result(plan.preview(plan.steps))


@dataclass(frozen=True)
class _StepOutcome:
    changed: bool
    deletions: Deletions
    statuses: pa.Table


class _Plan:
    """A load's rows, each at its transaction and step. Only `write` changes the graph."""

    def __init__(self, graph: Graph, tables: Tables, options: LoadOptions) -> None:
        self.graph, self.tables, self.options = graph, tables, options
        stored = graph.read("graph/steps")
        if stored and not options.dry_run:
            graph.create_indexes("graph/indexes")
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

        self.moves, self.steps = Moves(tables), steps(tables)
        self.stored = {row["step"] for row in stored} | self.moves.steps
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

    def preview(self, steps: Sequence[int]) -> tuple[set[int], Deletions]:
        """What `write` would return for these steps. Refuses deletions that were not asked for."""
        changed, lost = self._each(self._preview_step, steps, "Checking", self.options.dry_run)
        loaded = [file for file, report in self.tables.files.items() if report.kind != PASSED_OVER]
        deletions.refuse(lost, loaded, self.options)
        return changed, lost

    def write(self) -> tuple[set[int], Deletions]:
        """Returns the steps that changed, and what was deleted."""
        if not self.stored:
            self.graph.write("graph/set_window", days=self.window_days)
        elif self.options.replace:
            self.graph.write("load/delete_orphans")
        self.moves.make(self.graph)
        return self._each(self._write_step, self.steps, "Loading", counting=True)

    def result(self, outcome: tuple[set[int], Deletions]) -> LoadResult:
        changed, lost = outcome
        files = accounting.reports(self.tables, decisions.overruled(self.tables))
        return {
            "new_transactions": sum(self.added.values()),
            "changed_steps": len(changed),
            "unchanged_steps": len(set(self.steps) - changed),
            "rows_without_transaction": sum(report.unplaced for report in files),
            "deleted": lost.counts(),
            "dry_run": self.options.dry_run,
            "files": files,
        }

    def _each(
        self,
        work: Callable[[int, Arrivals, str], _StepOutcome],
        steps: Sequence[int],
        doing: str,
        counting: bool,
    ) -> tuple[set[int], Deletions]:
        def unless_loaded(step: int) -> _StepOutcome | None:
            new = arrivals(self.tables, step)
            digest = new.digest()
            is_loaded = digest == self.last_loaded.get(step) and not new.has("records")
            return None if is_loaded else work(step, new, digest)

        changed, lost = set(self.moves.steps), Deletions()
        with closing(each_step(unless_loaded, steps, STEPS_AT_ONCE)) as outcomes:
            for step, outcome in zip(steps, progress(outcomes, doing, steps), strict=True):
                if outcome:
                    changed |= {step} if outcome.changed else set()
                    lost += outcome.deletions
                    if counting:
                        self.tables.sql.from_arrow(outcome.statuses).insert_into("statuses")
        return changed, lost

    def _preview_step(self, step: int, new: Arrivals, _digest: str) -> _StepOutcome:
        before = self.moves.preview(self.graph.read, step)
        after = merge(before, new, self.options)
        return _compare(before, after, new, before.digest() != after.digest())

    def _write_step(self, step: int, new: Arrivals, digest: str) -> _StepOutcome:
        def update(run: Run) -> _StepOutcome:
            before = Content.read(run, step)
            after = merge(before, new, self.options)
            changed = writing.write(run, step, before, after, digest)
            writing.write_records(run, new.tables["records"])
            if self.options.replace and step in self.stored:
                changed |= bool(run("load/check_flows", step=step, dated=bool(self.window_days)))
            return _compare(before, after, new, changed)

        return self.graph.atomically(update)


def _compare(before: Content, after: Content, new: Arrivals, changed: bool) -> _StepOutcome:
    statuses = accounting.of_step(before, after, new)
    return _StepOutcome(changed, Deletions.between(before, after), statuses)
