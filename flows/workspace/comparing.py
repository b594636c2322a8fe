"""Gathering what `ml compare` names: saved runs, files of scores, and models to train."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cypher.errors import TxsiftError
from flows.settings import Settings
from flows.workspace.models import open_modelling, score_file
from ml import models, training
from ml.evaluation.score_files import ScoreFile, of_file
from ml.evaluation.tested import Tested, of_run
from ml.experiments import comparing
from ml.options import TrainOptions
from ml.runs import Run


def compare(
    settings: Settings,
    names: Sequence[str],
    named_models: Sequence[str],
    options: TrainOptions,
    threshold: float | None,
) -> tuple[comparing.Comparison, int | None]:
    """Also returns the days in a step. The runs that it trains are saved, but not made current."""
    wanted = list(dict.fromkeys(map(models.canonical, named_models)))
    listed: list[str | None] = [*dict.fromkeys(names)] if names or len(wanted) > 1 else [None]
    items = [_open(settings, name, wanted) for name in listed]
    present = {item.manifest.options.model for item in items if isinstance(item, Run)}
    first = next((item.manifest for item in items if isinstance(item, Run)), None)
    if first and options.until is None and options.split == "temporal":  # the same split as that
        options = replace(options, split=first.options.split, until=first.options.until)
        options = (
            replace(options, seed=first.options.seed) if options.split == "random" else options
        )
    to_train = _with_their_settings([name for name in wanted if name not in present], options)
    with open_modelling(settings) as (graph, store, workers):

        def tested(item: Run | ScoreFile) -> Tested:
            if isinstance(item, Run):
                return of_run(graph, store, item, workers)
            return of_file(graph, store, settings.runs, item, options, threshold)

        subjects = [tested(item) for item in items]
        for one in to_train:
            subjects.append(tested(training.train(graph, store, settings.runs, one, workers, None)))
    return comparing.compare(subjects, store.window_days), store.window_days


def _open(settings: Settings, name: str | None, wanted: list[str]) -> Run | ScoreFile:
    if name and (Path(name).is_file() or (Path(name).suffix and not Path(name).is_dir())):
        return score_file(Path(name))
    run = Run.open(settings.runs, name)
    if run.manifest.options.model in wanted:
        run = replace(run, named=run.manifest.options.model)
    run.require_named()
    return run


def _with_their_settings(names: list[str], options: TrainOptions) -> list[TrainOptions]:
    """Each model gets those of the settings that it has."""
    given, found = options.settings or {}, []
    for name in names:
        known = models.entry(name).settings(name).model_fields
        own = {key: value for key, value in given.items() if key in known}
        models.check(name, own)
        found.append(replace(options, model=name, settings=own or None, compare=False))
    for key in given.keys() - {key for one in found for key in one.settings or {}}:
        raise TxsiftError(f"no model that is to be trained has the setting {key!r}")
    if options.seeds > 1 and not found:
        raise TxsiftError("--seeds is for models that are trained here; a saved run has its own")
    return found
