"""The results of an evaluation. docs/reference/metrics.md describes their keys.

They are typed dictionaries because `evaluate` and the flows hand them to users' programs, which
read them with the keys of `--json`.
"""

from typing import Literal, TypedDict

from pydantic import JsonValue

from cypher.counts import SplitCounts

type Rate = Literal["precision", "recall", "f1", "pr_auc", "roc_auc"]


class Metrics(TypedDict):
    """For the illicit class. A rate is None where it is undefined."""

    cases: int
    illicit: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    pr_auc: float | None
    tn: int
    fp: int
    fn: int
    tp: int


class Summary(Metrics):
    """With 95% intervals, if there are `enough` cases of each class."""

    enough: bool
    intervals: dict[Rate, list[float]]


class StepSummary(Summary):
    step: int


class PeriodSummary(Summary):
    steps: str  # such as "35-42"


class ModelSummary(Summary):
    model: str
    title: str


class DelaySummary(Summary):
    label_delay: int


class Drift(Summary):
    """The results from step `since` on, where `rate` has decayed."""

    since: int
    rate: Rate


class BudgetMetrics(TypedDict):
    alerts_per_step: int
    precision: float | None
    recall: float | None
    tp: int
    fp: int
    unlabelled: int | None  # the other alerts; None for the validation of a run of format 1


class CalibrationBand(TypedDict):
    score: float
    illicit_share: float
    cases: int


class AddressCoverage(TypedDict):
    transactions: int
    with_addresses: int


class Spread(TypedDict):
    mean: float
    sd: float  # of the sample
    values: list[float]


class Seeds(TypedDict):
    """A rate that is undefined for any of the `seeds` is left out."""

    seeds: list[int]
    rates: dict[Rate, Spread]


class Audit(SplitCounts):
    split: str
    spans: dict[str, str | None]  # each partition's steps in words, or None if it is empty


class Performance(Summary):
    """What a run's evaluation and a backtest have in common."""

    steps: list[int]
    span: str
    model: str
    settings: dict[str, JsonValue]
    looks: int | None  # at these steps, this one included; None if they are no test
    seeds: Seeds | None  # every other figure is of the first seed
    on_arrival: bool
    hindsight_days: int | None  # of later transactions that a score of a dated step may have read
    positives_only: bool
    probabilities: bool
    per_step: list[StepSummary]
    periods: list[PeriodSummary]
    with_addresses: Summary | None
    untagged_senders: Summary | None  # those that had no tag at the time, if any other had one
    budgets: list[BudgetMetrics]
    comparison: list[ModelSummary]


class Evaluation(Performance):
    run: str | None  # None for a file of scores
    title: str
    without_context: int  # labelled transactions that have no score, and are left out
    split: Literal["temporal", "random"]
    optimistic: bool
    until: int
    evaluated_on: Literal["test", "validation"]
    threshold: float | None
    alerts_per_step: int | None
    address_coverage: dict[str, AddressCoverage] | None
    calibration: list[CalibrationBand] | None
    validation: Summary | None
    audit: Audit
    drift: Drift | None
    notes: list[str]
    stale: bool
    confusion_matrix: list[list[int]]
    verdict: list[str]
    warnings: list[str]


class Reviews(TypedDict):
    """The illicit among those `reviewed`: by score, with feedback, and in a perfect order."""

    step: int
    reviewed: int
    fixed: int
    feedback: int
    possible: int


class BacktestPerformance(Performance):
    label_delay: int
    late_labels: int  # transactions whose label became known or changed after their own step
    fits: int
    magnn: bool
    delay_steps: list[int]  # those on which `per_delay` is measured
    per_delay: list[DelaySummary]
    reviews: list[Reviews] | None
    reviewed_only: bool  # whether the fits got no label of the backtest's steps but those reviewed
