"""HBTBD: A Heterogeneous Bitcoin Transaction Behavior Dataset for Anti-Money Laundering."""

from pathlib import Path

from cypher.graph import Graph
from ml import export
from ml.reproduce import elliptic
from ml.reproduce.hbtbd import dataset, experiments, report, results
from ml.reproduce.kept import Kept
from ml.reproduce.outcome import Outcome, few_cases, publish
from ml.reproduce.study import Study, read_steps
from ml.runs import data_digest
from ml.store import open_store
from ml.store.workers import InProcess, Workers

TITLE = "HBTBD, reproduced"
HEADLINE = {"table-4": "Table 4. The columns “inside test” are leaky, as in the authors' code"}
SCOPE = (
    "As in the paper, the graph holds labelled transactions only. It therefore reveals which test "
    "transactions have labels, which nobody knows in live use."
)


def reproduce(
    graph: Graph,
    folder: Path,
    seeds: int = 1,
    workers: Workers | None = None,
    scratch: Path | None = None,
    kept: Path | None = None,
) -> Outcome:
    """Run every experiment with `seeds` seeds from 0. The report and its CSVs go in `folder`.

    Finished work waits in `kept` (by default inside `folder`) for a later call to resume from.
    """
    workers, chosen = workers or InProcess(graph), list(range(seeds))
    with open_store(graph, scratch, "labelled") as store:
        labels = export.labels(graph)
        folder.mkdir(parents=True, exist_ok=True)
        read_steps(graph, store, labels, workers)
        split, taking_part = dataset.choose_split(store, labels)
        feature_sets, features = dataset.feature_sets(store.feature_names)
        totals, not_elliptic = dataset.Totals.of(graph), elliptic.difference(graph)

        digest = data_digest(store.digests, store.steps[-1])
        done = Kept.under(kept or folder / "kept", "hbtbd", digest, totals.digest)
        study = Study(store, split, feature_sets, done, graph.window_days)
        totals.leave_in(store)
        jobs = [fit for seed in chosen for fit in experiments.fits(seed)]
        found = study.run(experiments.run, jobs, workers)
        tables = results.tables(study, found, compare=not_elliptic is None)
        addresses = [totals.said] * store.has_addresses(split.steps("train"))

    missing = [f"{cause}." for cause in tables["fits"]["note"].dropna().unique()]
    notes = [features, taking_part, SCOPE, *addresses, *missing, *few_cases(study)]
    outcome = Outcome(folder / "hbtbd.html", tables, HEADLINE, chosen, not_elliptic, notes)
    publish(outcome, study, TITLE, *report.sections(study, tables, chosen[0]))
    return outcome
