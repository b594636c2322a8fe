"""The HBTBD paper's tables, and the numbers behind its figures, from the results of its fits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ml.evaluation.results import Rate
from ml.reproduce.hbtbd import dataset, published
from ml.reproduce.hbtbd.experiments import (
    CLASSIFIER_TITLES,
    FALSE_POSITIVE_RATES,
    HbtbdFit,
    HbtbdResult,
    SizeResult,
)
from ml.reproduce.paper_tables import over_seeds, with_published
from ml.reproduce.study import Study

Results = Mapping[HbtbdFit, HbtbdResult]

METHOD = ["classifier", "encoder", "features"]
RATES: list[Rate] = ["precision", "recall", "f1"]
INSIDE = [f"inside_test_{rate}" for rate in RATES]
SIZED = ["encoder", "training_size"]
FIGURE_8_ENCODERS = ("gcn", "evolvegcn-o", "evolvegcn-h", "magnn")


def tables(study: Study, results: Results, compare: bool) -> dict[str, pd.DataFrame]:
    """With `compare`, the paper's figures stand beside the measured ones."""
    seed, fits = next(iter(results)).seed, _fits(results)
    scores = over_seeds(fits, METHOD, [*RATES, *INSIDE])
    for rates in (RATES, INSIDE):
        scores = with_published(scores, METHOD, rates, published.SCORES if compare else None)
    if fits["note"].notna().any():
        notes = fits.loc[fits["seed"] == seed, [*METHOD, "note"]]
        causes = notes["note"].str.replace("[,;].*", "", regex=True)  # the notes give the advice
        scores = scores.merge(notes.assign(note=causes), on=METHOD)

    weights = _weights(study, results)
    sizes = _by_size({fit: record.sizes for fit, record in results.items()})
    shuffled = _by_size({fit: record.shuffled for fit, record in results.items()})
    counts = published.STATISTICS if compare else None
    return {
        "table-2": with_published(
            dataset.statistics(study), ["count_of"], ["train", "test", "total"], counts
        ),
        "figure-2": dataset.labels_by_step(study),
        "table-4": scores,
        "periods": pd.DataFrame(
            {**_method(fit, classifier), **period}
            for classifier in CLASSIFIER_TITLES.values()
            for fit, record in results.items()
            if fit.seed == seed and classifier in record.classifiers
            for period in record.classifiers[classifier].periods
        ),
        "figure-8": _shares(weights),
        "figure-8-weights": weights,
        "figure-9": over_seeds(sizes, SIZED, RATES),
        "figure-10": over_seeds(shuffled, SIZED, ["roc_auc"]),
        "figure-10-curves": _curves(shuffled[shuffled["seed"] == seed]),
        "fits": fits,
    }


def _method(fit: HbtbdFit, classifier: str) -> dict[str, str]:
    return {"classifier": classifier, "encoder": fit.title, "features": fit.features}


def _fits(results: Results) -> pd.DataFrame:
    """Table 4, with a row for each seed."""
    rows = []
    for classifier in CLASSIFIER_TITLES.values():
        for fit, record in results.items():
            row: dict[str, object] = {
                **_method(fit, classifier),
                "seed": fit.seed,
                "note": record.missing,
            }
            if classifier in record.classifiers:
                result = record.classifiers[classifier]
                row.update(result.before)
                row.update({f"inside_test_{name}": value for name, value in result.inside.items()})
            rows.append(row)
    frame = pd.DataFrame(rows)
    return frame[[*frame.columns.drop("note"), "note"]]


def _weights(study: Study, results: Results) -> pd.DataFrame:
    attributes = study.feature_sets["AF"]
    rows = [
        (classifier, fit.title, fit.seed, *_column(attributes, at), weight)
        for fit, record in results.items()
        for classifier in CLASSIFIER_TITLES.values()
        if fit.encoder in FIGURE_8_ENCODERS
        and fit.features == "AF"
        and classifier in record.classifiers
        for at, weight in enumerate(record.classifiers[classifier].weights)
    ]
    return pd.DataFrame(rows, columns=["classifier", "encoder", "seed", "column", "kind", "weight"])


def _column(attributes: tuple[str, ...], at: int) -> tuple[str, str]:
    if at < len(attributes):
        return attributes[at], "attribute"
    return f"embedding_{at - len(attributes) + 1}", "embedding"


def _shares(weights: pd.DataFrame) -> pd.DataFrame:
    """How much of each classifier's absolute weight lies on the embeddings."""
    keys, rows = ["encoder", "classifier", "seed"], []
    for key, part in weights.groupby(keys, sort=False):
        embedding, size = part["kind"] == "embedding", part["weight"].abs()
        rows.append((*key, size[embedding].sum() / (size.sum() or np.nan), embedding.mean()))
    shares = ["share_of_weight", "share_of_columns"]
    frame = over_seeds(pd.DataFrame(rows, columns=keys + shares), keys[:2], shares)
    return frame.drop(columns="share_of_columns_sd", errors="ignore")


def _by_size(results: Mapping[HbtbdFit, list[SizeResult]]) -> pd.DataFrame:
    rows = [
        {"encoder": fit.title, "seed": fit.seed, **vars(size), **size.metrics}
        for fit, sizes in results.items()
        for size in sizes
    ]
    return pd.DataFrame(rows, columns=[*SIZED, "seed", *RATES, "roc_auc", "curve"])


def _curves(shuffled: pd.DataFrame) -> pd.DataFrame:
    points = [
        (encoder, size, rate, recall)
        for encoder, size, curve in shuffled[[*SIZED, "curve"]].itertuples(index=False)
        for rate, recall in zip(FALSE_POSITIVE_RATES, curve, strict=True)
    ]
    return pd.DataFrame(points, columns=[*SIZED, "false_positive_rate", "recall"])
