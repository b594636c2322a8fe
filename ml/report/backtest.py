"""A backtest's page: results per step, and against the label delay."""

from pathlib import Path

import pandas as pd

from cypher.support.words import counted
from ml.evaluation.backtest import Backtest
from ml.evaluation.results import BacktestPerformance
from ml.evaluation.verdict import caveats, no_verdict
from ml.report.page import write_page


def summary(result: BacktestPerformance) -> list[str]:
    """The outcome in sentences."""
    delay, illicit = result["label_delay"], result["illicit"]
    how = f"Refitted on labels {counted(delay, 'step')} old"
    if not result["enough"]:
        return [no_verdict(result, result["span"]), *_reviews(result)]
    low, high = result["intervals"]["pr_auc"]
    sentences = [
        f"{how}, the model found {result['tp']:,} of the {illicit:,} known illicit "
        f"transactions of {result['span']}. PR-AUC is {result['pr_auc']:.2f} (95% interval "
        f"{low:.2f} to {high:.2f}), where guessing gives {illicit / result['cases']:.2g}."
    ]
    if result["positives_only"]:
        sentences.append(
            "There are too few licit labels, so unlabelled transactions count as licit and "
            "precision is a lower bound."
        )
    if late := result["late_labels"]:
        sentences.append(
            f"The labels of {counted(late, 'transaction')} became known after their own "
            "step, and each was used only from its date on."
        )
    if not result["probabilities"]:
        sentences.append("Scores are a ranking, not probabilities.")
    return sentences + _reviews(result) + caveats(result)


def _reviews(result: BacktestPerformance) -> list[str]:
    if not (steps := result["reviews"]):
        return []
    reviewed, fixed, feedback, possible = pd.DataFrame(steps).drop(columns="step").sum()
    learned = (
        "The model learned no label of these steps but those verdicts."
        if result["reviewed_only"]
        else "After each step the model learned all its labels; with `--reviewed-only` it learns "
        "only the verdicts, as it would in use."
    )
    return [
        f"{reviewed:,} reviews of labelled transactions found {feedback:,} cases with feedback, "
        f"and {fixed:,} in the order of the scores. A perfect order finds {possible:,}. {learned}"
    ]


def write_backtest(path: Path, backtest: Backtest, window_days: int | None) -> None:
    write_page(
        path,
        "report/templates/backtest.html",
        "txsift backtest",
        model=backtest.title,
        result=backtest.result,
        verdict=summary(backtest.result),
        window_days=window_days,
    )
