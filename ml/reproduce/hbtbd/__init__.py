"""HBTBD: A Heterogeneous Bitcoin Transaction Behavior Dataset for Anti-Money Laundering."""

from pathlib import Path

from cypher.graph import Graph
from ml import export
from ml.reproduce import elliptic
from ml.reproduce.checkpoints import Checkpoints
from ml.reproduce.hbtbd import dataset, experiments, figures, results
from ml.reproduce.outcome import Reproduction, few_cases, publish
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
    checkpoints: Path | None = None,
) -> Reproduction:
    """Run every experiment with `seeds` seeds from 0. The report and its CSVs go in `folder`.

    Finished jobs are saved in `checkpoints` (by default inside `folder`), so a later call resumes.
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
        done = Checkpoints.under(checkpoints or folder / "kept", "hbtbd", digest, totals.digest)
        study = Study(store, split, feature_sets, done, graph.window_days)
        totals.save_in(store)
        jobs = [fit for seed in chosen for fit in experiments.fits(seed)]
        found = study.run(experiments.run, experiments.HbtbdResult, jobs, workers)
        tables = results.tables(study, found, compare=not_elliptic is None)
        addresses = [totals.note] * store.has_addresses(split.steps("train"))

    missing = [f"{cause}." for cause in tables["fits"]["note"].dropna().unique()]
    notes = [features, taking_part, SCOPE, *addresses, *missing, *few_cases(study)]
    outcome = Reproduction(folder / "hbtbd.html", tables, HEADLINE, chosen, not_elliptic, notes)
    publish(
        outcome,
        study,
        "reproduce/templates/hbtbd.html",
        TITLE,
        figures=figures,
        method=results.METHOD,
    )
    return outcome
