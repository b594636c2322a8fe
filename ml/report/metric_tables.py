"""Results as the rows of tables, for the terminal, the reports and Prefect's artifacts."""

from collections.abc import Sequence
from typing import cast

import pandas as pd

from cypher.counts import ADDRESS_ROLES, GraphCounts
from cypher.dates import first_day
from ml.evaluation.metrics import TITLES
from ml.evaluation.results import (
    BacktestPerformance,
    CalibrationBand,
    Evaluation,
    Performance,
    Rate,
    Seeds,
    Summary,
)
from ml.models.interface import Findings
from ml.scoring.explaining import Drivers

type Row = dict[str, object]  # the cells, by their headings
type Rows = list[Row]


def records(frame: pd.DataFrame) -> Rows:
    return cast(Rows, frame.to_dict("records"))


def headline(result: Performance) -> Rows:
    values = rates(result, result) | {"accuracy": f"{result['accuracy']:.2f}"}
    return [{"metric": metric, "value": value} for metric, value in values.items()]


def narrow(rows: Rows) -> Rows:
    """For a terminal: only PR-AUC keeps its interval, and there is no accuracy or ROC-AUC."""
    whole = ("on", "model", "step", "illicit", "PR-AUC")
    return [
        {
            name: cell if name in whole or cell is None else str(cell).split()[0]
            for name, cell in row.items()
            if name not in ("cases", "accuracy", "ROC-AUC")
        }
        for row in rows
    ]


def overall(result: Performance) -> Rows:
    """The whole test, its periods and its transactions with addresses."""
    parts: dict[str, Summary] = {result["span"]: result}
    parts |= {f"steps {period['steps']}": period for period in result["periods"]}
    covered = result["with_addresses"]
    if covered and covered["cases"] < result["cases"]:
        parts["with addresses"] = covered
    if untagged := result["untagged_senders"]:
        parts["senders without a tag"] = untagged
    return [
        {"on": name, **_row(part, result), "accuracy": part["accuracy"]}
        for name, part in parts.items()
    ]


def comparison(result: Performance) -> Rows:
    """No rows where the run has no baseline."""
    models = result["comparison"]
    return [{"model": m["title"], **rates(m, result)} for m in models if len(models) > 1]


def seeds(result: Seeds | None) -> Rows:
    """No rows for a single seed."""
    return [
        {
            "metric": TITLES[rate],
            "mean": one["mean"],
            "standard deviation": one["sd"],
            "lowest": min(one["values"]),
            "highest": max(one["values"]),
        }
        for rate, one in (result["rates"] if result else {}).items()
    ]


def settings(result: Performance) -> Rows:
    return [{"setting": name, "value": str(value)} for name, value in result["settings"].items()]


def by_step(result: Performance, window_days: int | None) -> Rows:
    return [
        {"step": step_name(part["step"], window_days), **_row(part, result)}
        for part in result["per_step"]
    ]


def step_name(step: int, window_days: int | None) -> str:
    return str(step if window_days is None else first_day(step, window_days))


def by_delay(result: BacktestPerformance) -> Rows:
    return [
        {"label delay": part["label_delay"], **rates(part, result)} for part in result["per_delay"]
    ]


def reviews(result: BacktestPerformance, window_days: int | None) -> Rows:
    return [
        {
            "step": step_name(part["step"], window_days),
            "reviewed": part["reviewed"],
            "found by score": part["fixed"],
            "with feedback": part["feedback"],
            "in a perfect order": part["possible"],
        }
        for part in result["reviews"] or ()
    ]


def confusion(result: Performance) -> Rows:
    return [
        {"label": "illicit", "alert": result["tp"], "no alert": result["fn"]},
        {"label": other_class(result), "alert": result["fp"], "no alert": result["tn"]},
    ]


def budgets(result: Performance) -> Rows:
    return [
        {
            "alerts a step": budget["alerts_per_step"],
            "illicit": budget["tp"],
            other_class(result): budget["fp"],
            "unlabelled" + " or trained on" * (result.get("split") == "random"): budget[
                "unlabelled"
            ],
            "recall": budget["recall"],
        }
        for budget in result["budgets"]
    ]


def coverage(result: Evaluation) -> Rows:
    """No rows where no address is loaded."""
    return [
        {
            "label": other_class(result) if label == "licit" else label,
            "transactions": counts["transactions"],
            "with addresses": counts["with_addresses"],
        }
        for label, counts in (result["address_coverage"] or {}).items()
    ]


def calibration(bands: Sequence[CalibrationBand]) -> Rows:
    return [
        {"score": b["score"], "illicit": b["illicit_share"], "cases": b["cases"]} for b in bands
    ]


def importances(drivers: Drivers) -> Rows:
    return [{"feature": f["title"], "mean |SHAP|": f["mean_abs_shap"]} for f in drivers.features]


def ablation(findings: Findings) -> Rows:
    """The group whose absence costs most comes first."""
    everything = findings.validation_pr_auc or 0
    return [
        {"left out": part.group, "PR-AUC": part.pr_auc, "change": part.pr_auc - everything}
        for part in sorted(findings.ablation, key=lambda part: part.pr_auc)
    ]


def address_types(counts: GraphCounts) -> Rows:
    return [
        {
            "address type": f"Add_{kind}: {role}",
            "addresses": counts["addresses"][kind],
            "metapath instances": counts["metapaths"][kind],
        }
        for kind, role in ADDRESS_ROLES.items()
    ]


def other_class(result: Performance) -> str:
    return "not known illicit" if result["positives_only"] else "licit"


def rate_title(rate: Rate, result: Performance) -> str:
    return TITLES[rate] + " (at least)" * (result["positives_only"] and rate == "precision")


def _row(part: Summary, result: Performance) -> Row:
    return {"cases": part["cases"], "illicit": part["illicit"], **rates(part, result)}


def rates(part: Summary, result: Performance) -> dict[str, str | None]:
    """The rates of one part of `result`, each with its interval."""

    def shown(rate: Rate) -> str | None:
        if part[rate] is None:
            return None
        if not part["enough"]:
            return f"{part[rate]:.2f} (too few)"
        low, high = part["intervals"][rate]
        return f"{part[rate]:.2f} [{low:.2f},{high:.2f}]"

    return {rate_title(rate, result): shown(rate) for rate in TITLES}
