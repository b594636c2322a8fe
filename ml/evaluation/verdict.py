"""An evaluation summed up in sentences, for someone who will not read its tables."""

from cypher.dates import span
from cypher.support.words import counted
from ml.evaluation.metrics import ENOUGH_CASES, TITLES, defined
from ml.evaluation.results import Evaluation, Performance
from ml.runs import Run, looks
from ml.scoring.scores import STALE, lacking_context

COVERAGE_GAP = 0.1  # between the classes' shares of transactions with addresses


def verdict(result: Evaluation) -> list[str]:
    illicit, found, alerts = result["illicit"], result["tp"], result["tp"] + result["fp"]
    where = result["span"]
    if result["split"] == "random":
        where = f"a random share of {where}"
    elif result["evaluated_on"] == "validation":
        where += " (validation)"
    if not result["enough"]:
        alerted = f"The model raised an alert on {found:,} of the illicit ones."
        return [f"{no_verdict(result, where)} {alerted}"]
    sentences = [
        f"On {where}, the model found {found:,} of {illicit:,} known illicit transactions "
        f"({result['recall']:.0%})."
    ]
    if not alerts:
        sentences.append("It raised no alert on them; set a budget with --alerts-per-step.")
    elif result["positives_only"]:
        sentences.append(f"At least {result['precision']:.0%} of its {alerts:,} alerts were right.")
    else:
        sentences.append(
            f"Of its {alerts:,} alerts on labelled transactions, {result['precision']:.0%} were "
            "right."
        )
    chance = illicit / result["cases"]
    low, high = result["intervals"]["pr_auc"]
    quality = "ranks better than chance" if low > chance else "ranks no better than chance"
    sentences.append(
        f"It {quality}: PR-AUC is {result['pr_auc']:.2f} (95% interval {low:.2f} to {high:.2f}), "
        f"where guessing gives {chance:.2g}."
    )
    if baselines := result["comparison"][1:]:
        best = max(baselines, key=lambda baseline: defined(baseline, "pr_auc"))
        baseline_low, baseline_high = best["intervals"]["pr_auc"]
        which = "The best of the other models" if len(baselines) > 1 else "The baseline"
        standing = "clearly less" if low > baseline_high else "and the two intervals overlap"
        standing = "clearly more" if high < baseline_low else standing
        sentences.append(f"{which}, {best['title']}, gets {best['pr_auc']:.2f}, {standing}.")
    return sentences + caveats(result)


def no_verdict(result: Performance, where: str) -> str:
    illicit = result["illicit"]
    return (
        f"No verdict: {where} had {illicit:,} illicit and {result['cases'] - illicit:,} other "
        f"transactions to test on, and a verdict needs {ENOUGH_CASES} of each."
    )


def caveats(result: Performance) -> list[str]:
    """What tags, seeds, the time of scoring and earlier looks do to the figures."""
    sentences = []
    if rest := result["untagged_senders"]:
        found = "there are too few to tell"
        if rest["enough"]:
            found = f"it found {rest['tp']:,} of {rest['illicit']:,} (PR-AUC {rest['pr_auc']:.2f})"
        sentences.append(f"A rule finds tagged senders. Of those with no tag at the time, {found}.")
    if (seeds := result["seeds"]) and (spread := seeds["rates"].get("pr_auc")):
        sentences.append(
            f"Those figures are of the first of {len(seeds['seeds'])} seeds. Over all of them, "
            f"PR-AUC is {spread['mean']:.3f} on average, with a standard deviation of "
            f"{spread['sd']:.3f}."
        )
    return sentences + _timing(result) + ([looks.in_words(n)] if (n := result["looks"]) else [])


def _timing(result: Performance) -> list[str]:
    """When the measured scores are given, if the steps have dates."""
    if days := result["hindsight_days"]:
        return [
            f"These scores are given in hindsight, up to {counted(days, 'day')} after a "
            "transaction arrives, when its step is complete."
        ]
    return ["Each score is the one that its transaction gets on arrival."] * result["on_arrival"]


def warnings(result: Evaluation, run: Run | None) -> list[str]:
    sentences = []
    if result["split"] == "random":
        sentences.append(
            "These results are optimistic: a random split tests on the neighbours and "
            "contemporaries of the training transactions. Expect less on future ones."
        )
    if result["evaluated_on"] == "validation":
        sentences.append(
            "These results are optimistic: no later step has labels yet, so they come from the "
            "validation steps, on which the model and its threshold were chosen."
        )
    elif result["split"] == "temporal" and run and run.knows_labels_after(result["steps"][0]):
        sentences.append(
            "These results are optimistic: the model was trained on labels that were not yet "
            "known when the test steps began. For a fair test, train with a date for --until."
        )
    if run and (drift := result["drift"]) and (validation := result["validation"]):
        rate = drift["rate"]
        steps = span([drift["since"], result["steps"][-1]], run.manifest.window_days)
        sentences.append(
            f"The model has decayed: on {steps} its {TITLES[rate]} is {drift[rate]:.2f}, against "
            f"{validation[rate]:.2f} on validation. Retrain it on the newest labels "
            "with `txsift ml train --until last`."
        )
    if result["positives_only"]:
        sentences.append(
            "There are too few licit labels, so every unlabelled transaction counts as licit. "
            "Precision is therefore a lower bound, and recall at the alert budget is the figure "
            "to trust."
            + " Scores are a ranking, not probabilities."
            * bool(run and run.manifest.positives_only)
        )
    if run and result["without_context"]:
        sentences.append(lacking_context(run, result["without_context"]))
    coverage = result["address_coverage"]
    if coverage and all(counts["transactions"] for counts in coverage.values()):
        illicit, licit = (c["with_addresses"] / c["transactions"] for c in coverage.values())
        if abs(illicit - licit) > COVERAGE_GAP:
            sentences.append(
                f"Addresses are loaded for {illicit:.0%} of the illicit transactions and "
                f"{licit:.0%} of the others, which can give the label away. Trust the results on "
                "transactions with addresses, and scrape the rest."
            )
    if coverage is None and run and run.manifest.with_addresses:
        sentences.append("The model relies on addresses, and none is loaded for these steps.")
    return sentences + [STALE] * result["stale"]
