"""What the flows return: dictionaries, with the keys of `txsift run --json`."""

from pathlib import Path
from typing import TypedDict

from cypher.counts import GraphCounts
from etl.load_result import LoadResult
from ml.evaluation.results import Audit, Evaluation
from ml.scoring import ScoreSummary
from ml.scoring.explaining import FeatureImportance


class TrainResult(TypedDict):
    simulated: bool
    run: str
    report: Path
    counts: GraphCounts
    audit: Audit
    evaluation: Evaluation
    drivers: list[FeatureImportance]
    scores: ScoreSummary
    notes: list[str]
    seconds: dict[str, float]  # by stage


class PipelineResult(TrainResult):
    loaded: LoadResult


class MonitorResult(TypedDict):
    loaded: list[str]  # the inbox's files that were read
    scraped: int
    trained: str | None  # the new run
    alerts: Path | None  # the new CSV
