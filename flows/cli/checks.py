"""Mistakes in options that can be refused at once, before Neo4j is started."""

from typing import TYPE_CHECKING

from cypher.errors import TxsiftError
from ml.options import TrainOptions

if TYPE_CHECKING:
    from flows.settings import Settings
    from ml.runs import Run


def check_step(text: str) -> None:
    """Refuse what is neither a number nor a date. Only the graph knows which of them it takes."""
    from cypher.dates import step_on

    if not text.strip().isdecimal():
        step_on(text.strip(), window_days=1)


def check_steps(text: str) -> None:
    """Refuse what is not a range of steps or dates."""
    from cypher.step_ranges import parsed_range

    for end in filter(None, (parsed_range(text) or ())[::2]):
        check_step(end)


def check_until(options: TrainOptions) -> None:
    if isinstance(options.until, str) and options.until.strip().lower() != "last":
        check_step(options.until)


def check_training(settings: Settings, options: TrainOptions) -> None:
    from flows.cluster import check_cluster
    from ml import models
    from ml.outputs import check_folder

    check_until(options)
    models.check(options.model, options.settings)
    check_cluster(settings)
    check_folder(settings.runs)


def open_run(settings: Settings, name: str | None, model: str | None) -> Run:
    """A run that can score: if it is of the user's own model, `model` must name that."""
    from ml.runs import Run

    run = Run.open(settings.runs, name, model)
    if run.named not in (None, run.manifest.options.model):
        raise TxsiftError(
            f"run {run.name} is of the model {run.manifest.options.model}, not {run.named}; choose "
            "another with --run, from those that `txsift ml runs` lists"
        )
    run.require_named()
    return run
