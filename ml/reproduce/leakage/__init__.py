"""Leakage-Resistant and Explainable Machine Learning for Bitcoin Transaction Analysis."""

from pathlib import Path

from cypher.graph import Graph
from ml import export, splits
from ml.evaluation import auditing
from ml.features import NAMED
from ml.reproduce import elliptic
from ml.reproduce.checkpoints import Checkpoints
from ml.reproduce.leakage import experiments, figures, results
from ml.reproduce.outcome import Reproduction, few_cases, publish
from ml.reproduce.study import Study, paper_split, read_steps
from ml.runs import data_digest
from ml.store import open_store
from ml.store.workers import InProcess, Workers

TITLE = "Leakage-resistant evaluation, reproduced"
HEADLINE = {
    "models": "Three models on later steps",
    "splits": "The random forest by split, with what joins training to test",
    "time-step": "The random forest with and without the time step",
}
CELL_TITLES = {
    "tn": "licit, passed",
    "fp": "licit, flagged",
    "fn": "illicit, missed",
    "tp": "illicit, found",
}


def reproduce(
    graph: Graph,
    folder: Path,
    seeds: int = 1,
    workers: Workers | None = None,
    scratch: Path | None = None,
    checkpoints: Path | None = None,
) -> Reproduction:
    """Run every experiment with `seeds` seeds from 42. The report and its CSVs go in `folder`.

    Finished jobs are saved in `checkpoints` (by default inside `folder`), so a later call resumes.
    """
    workers, chosen = workers or InProcess(graph), [splits.PAPER_SEED + n for n in range(seeds)]
    # Supplied columns are the same in either scope, and fewer rows are quicker to read.
    scope = "labelled" if export.feature_names(graph) else "all"
    with open_store(graph, scratch, scope) as store:
        labels = export.labels(graph)
        split = paper_split(labels, store.steps, splits.PAPER_CUTS)
        folder.mkdir(parents=True, exist_ok=True)
        read_steps(graph, store, labels, workers)
        audits = [auditing.audit(graph, each) for each in (split, splits.shuffled(labels))]
        not_elliptic = elliptic.difference(graph)

        columns, note = _columns(store.feature_names)
        done = Checkpoints.under(
            checkpoints or folder / "kept", "leakage", data_digest(store.digests, store.steps[-1])
        )
        study = Study(store, split, {experiments.FEATURES: columns}, done, graph.window_days)
        jobs = [fit for seed in chosen for fit in experiments.fits(seed)]
        found = study.run(experiments.run, experiments.LeakageResult, jobs, workers)

    inputs = [experiments.TIME_STEP, *columns]
    tables = results.tables(found, audits, inputs, compare=not_elliptic is None)
    notes = [
        note,
        "The time step is an input too, as in the paper. No other txsift model reads it.",
        "The random split is here to show how much it overstates results. Trust the temporal one.",
        *few_cases(study),
    ]
    outcome = Reproduction(folder / "leakage.html", tables, HEADLINE, chosen, not_elliptic, notes)
    sample = found[experiments.LeakageFit(chosen[0])].shap
    publish(
        outcome,
        study,
        "reproduce/templates/leakage.html",
        TITLE,
        audits=audits,
        confusion=tables["confusion"].rename(columns=_cell_title),
        model_curves=figures.curves(study, found, chosen[0]),
        sample_size=len(sample.values),
        beeswarm=figures.beeswarm(sample, inputs),
    )
    return outcome


def _cell_title(column: str) -> str:
    """Words for `tp` and the like, which keep a suffix such as `_paper`."""
    cell, underscore, suffix = column.partition("_")
    return CELL_TITLES.get(cell, cell) + underscore + suffix


def _columns(supplied: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """The models' inputs, and a sentence that says what they are."""
    if elliptic.has_columns(supplied):
        return elliptic.COLUMNS, f"The models read feature_1 to {elliptic.COLUMNS[-1]}."
    if supplied:
        return supplied, f"The graph's {len(supplied)} feature columns stand in for Elliptic's."
    return NAMED, (
        f"The graph has no feature columns, so {len(NAMED)} features derived from the graph stand "
        "in for Elliptic's."
    )
