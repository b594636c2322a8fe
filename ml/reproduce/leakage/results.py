"""The leakage paper's tables, from the results of its fits."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ml.classifiers import CLASSIFIERS
from ml.evaluation import auditing
from ml.evaluation.results import Audit
from ml.features import describe
from ml.reproduce.leakage import published
from ml.reproduce.leakage.experiments import MODELS, TOP, LeakageFit, LeakageResult, ShapSample
from ml.reproduce.paper_tables import Published, over_seeds, with_published

METRICS = ["accuracy", "precision", "recall", "f1", "roc_auc", "pr_auc"]
CELLS = ["tn", "fp", "fn", "tp"]


def tables(
    results: Mapping[LeakageFit, LeakageResult],
    audits: list[Audit],
    columns: list[str],
    compare: bool,
) -> dict[str, pd.DataFrame]:
    """With `compare`, the paper's figures stand beside the measured ones."""
    seeds = list(dict.fromkeys(fit.seed for fit in results))

    def paper(figures: Published) -> Published | None:
        return figures if compare else None

    def scores(
        key: str, variants: Mapping[str, Mapping[str, Any]], figures: Published | None, part: str
    ) -> pd.DataFrame:
        rows = [
            {key: name, "seed": seed, **getattr(results[LeakageFit(seed, **variant)], part)}
            for name, variant in variants.items()
            for seed in seeds
        ]
        return with_published(
            over_seeds(pd.DataFrame(rows), [key], METRICS), [key], METRICS, figures
        )

    models = {CLASSIFIERS[model].title: {"model": model} for model in MODELS}
    kinds = {kind: {"split": kind} for kind in ("temporal", "random")}
    steps = {"with": {"time_step": True}, "without": {"time_step": False}}
    first = {CLASSIFIERS[model].title: results[LeakageFit(seeds[0], model)] for model in MODELS}

    confusion = pd.DataFrame({"model": title, **record.test} for title, record in first.items())[
        ["model", *CELLS]
    ]
    crossing = pd.DataFrame(
        {"split": audit["split"], **row}
        for audit in audits
        for row in auditing.crossing_rows(audit)
    )
    by_split = scores("split", kinds, paper(published.SPLITS), "test")
    counts = crossing[crossing["between"] == "train-test"].drop(columns="between")
    return {
        "models": scores("model", models, paper(published.MODELS), "test"),
        "validation": scores("model", models, None, "val"),
        "periods": pd.DataFrame(
            {"model": title, **period} for title in first for period in first[title].periods
        ),
        "confusion": with_published(confusion, ["model"], CELLS, paper(published.CONFUSION)),
        "splits": by_split.merge(counts, on="split"),
        "partitions": pd.DataFrame(
            {"split": audit["split"], **row}
            for audit in audits
            for row in auditing.partition_rows(audit)
        ),
        "audit": with_published(crossing, ["split", "between"], ["edges"], paper(published.EDGES)),
        "shap": _shap(
            {s: results[LeakageFit(s)].shap for s in seeds}, columns, paper(published.SHAP)
        ),
        "time-step": scores("time_step", steps, paper(published.TIME_STEP), "test"),
        "fits": pd.DataFrame({**vars(fit), **record.test} for fit, record in results.items()),
    }


def _shap(
    samples: Mapping[int, ShapSample], columns: list[str], figures: Published | None
) -> pd.DataFrame:
    """The top ten, and then whichever of the paper's top ten are not among them."""
    rows = pd.concat(
        pd.DataFrame({"feature": columns, "seed": seed, "mean_abs_shap": sample.effects})
        for seed, sample in samples.items()
    )
    ranked = over_seeds(rows, ["feature"], ["mean_abs_shap"])
    ranked = ranked.sort_values("mean_abs_shap", ascending=False, kind="stable")
    ranked.insert(0, "rank", range(1, len(ranked) + 1))
    top = ranked[(ranked["rank"] <= TOP) | ranked["feature"].isin(list(figures or ()))]
    titles = [describe(name).title for name in top["feature"]]
    if titles != [name.replace("_", " ") for name in top["feature"]]:
        top.insert(2, "meaning", titles)
    return with_published(top.reset_index(drop=True), ["feature"], ["mean_abs_shap"], figures)
