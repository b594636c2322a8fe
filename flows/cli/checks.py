"""Mistakes in options that can be refused at once, before Neo4j is started."""

from typing import TYPE_CHECKING

from cypher.errors import TxsiftError
from ml.options import TrainOptions

if TYPE_CHECKING:
    from flows.settings import Settings


def check_step(text: str) -> None:
    """Refuse what is neither a number nor a date. Only the graph knows which of them it takes."""
    from cypher.dates import step_on

    if not text.strip().isdecimal():
        step_on(text.strip(), window_days=1)


def check_steps(text: str) -> None:
    """Refuse what is not a range of steps or dates."""
    from cypher.step_ranges import _RANGE

    if text.strip().lower() == "all":
        return
    if not (match := _RANGE.fullmatch(text.strip().lower())):
        raise TxsiftError(
            f"{text!r} is not a range of steps; write 35-49, 35, 2024-01-01..2024-03-01 or all"
        )
    for end in filter(None, match.group(1, 3)):
        check_step(end)


def check_training(settings: Settings, options: TrainOptions) -> None:
    from flows.cluster import check_cluster
    from ml import models
    from ml.outputs import check_folder

    if isinstance(options.until, str) and options.until.strip().lower() != "last":
        check_step(options.until)
    models.check(options.model)
    check_cluster(settings)
    check_folder(settings.runs)
