"""An evaluation's tables, as rows for the terminal and for the report."""

from typing import Any

from cypher.dates import first_day
from ml.evaluation.metrics import TITLES, Result

type Rows = list[dict[str, Any]]


def headline(result: Result) -> Rows:
    values = rates(result, result) | {"accuracy": f"{result['accuracy']:.2f}"}
    return [{"metric": metric, "value": value} for metric, value in values.items()]


def narrow(rows: Rows) -> Rows:
    """For a terminal: only PR-AUC keeps its interval, and there is no accuracy or ROC-AUC."""
    kept = ("on", "model", "step", "illicit", "PR-AUC")
    return [
        {
            name: cell if name in kept or cell is None else cell.split()[0]
            for name, cell in row.items()
            if name not in ("cases", "accuracy", "ROC-AUC")
        }
        for row in rows
    ]


def overall(result: Result) -> Rows:
    """The whole test, its periods and its transactions with addresses."""
    parts = {result["span"]: result} | {f"steps {p['steps']}": p for p in result["periods"]}
    covered = result["with_addresses"]
    if covered and covered["cases"] < result["cases"]:
        parts["with addresses"] = covered
    return [
        {"on": name, **_row(part, result), "accuracy": part["accuracy"]}
        for name, part in parts.items()
    ]


def comparison(result: Result) -> Rows:
    """No rows where the run has no rival."""
    models = result["comparison"]
    return [{"model": m["title"], **rates(m, result)} for m in models if len(models) > 1]


def by_step(result: Result, window_days: int | None) -> Rows:
    def name(step: int) -> str:
        return str(step if window_days is None else first_day(step, window_days))

    return [{"step": name(part["step"]), **_row(part, result)} for part in result["per_step"]]


def confusion(result: Result) -> Rows:
    return [
        {"label": "illicit", "alert": result["tp"], "no alert": result["fn"]},
        {"label": other_class(result), "alert": result["fp"], "no alert": result["tn"]},
    ]


def budgets(result: Result) -> Rows:
    return [
        {
            "alerts a step": budget["alerts_per_step"],
            "illicit found": budget["tp"],
            "recall": budget["recall"],
            title("precision", result): budget["precision"],
        }
        for budget in result["budgets"]
    ]


def coverage(result: Result) -> Rows:
    """No rows where no address is loaded."""
    return [
        {
            "label": other_class(result) if label == "licit" else label,
            "transactions": counts["transactions"],
            "with addresses": counts["with_addresses"],
        }
        for label, counts in (result["address_coverage"] or {}).items()
    ]


def other_class(result: Result) -> str:
    return "not known illicit" if result["positives_only"] else "licit"


def title(rate: str, result: Result) -> str:
    return TITLES[rate] + " (at least)" * (result["positives_only"] and rate == "precision")


def _row(part: Result, result: Result) -> dict[str, Any]:
    return {"cases": part["cases"], "illicit": part["illicit"], **rates(part, result)}


def rates(part: Result, result: Result) -> dict[str, str | None]:
    """The rates of one part of `result`, each with its interval."""

    def shown(rate: str) -> str | None:
        if part[rate] is None:
            return None
        if not part["enough"]:
            return f"{part[rate]:.2f} (too few)"
        low, high = part["intervals"][rate]
        return f"{part[rate]:.2f} [{low:.2f},{high:.2f}]"

    return {title(rate, result): shown(rate) for rate in TITLES}
