"""Scoring a step must not slow down with history."""

from collections.abc import Iterator

from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, agree, timed, txsift
from etl.simulate import simulate
from ml import scoring, training
from ml.runs import TrainOptions
from ml.store import open_store

PER_STEP = 300


def run(data: Data) -> Iterator[Row]:
    short, long = (_scoring(data, earlier) for earlier in (48, 480))
    for how, after_short, after_long in zip(("", ", whole command"), short, long, strict=True):
        yield Row(
            f"score a step after 480 earlier ones{how}",
            after_long,
            "after 48",
            after_short,
            "about 1",
            f"simulated, {PER_STEP} transactions a step",
        )


def _scoring(data: Data, earlier: int) -> tuple[Timing, Timing]:
    """With a run trained on all the earlier steps: in this process, and as a command."""
    folder, new = data.new_folder(), earlier + 1
    simulate(folder, steps=new, per_step=PER_STEP)
    settings = settings_of(data.loaded(folder))
    with data.graph(folder) as graph:
        with open_store(graph, settings.scratch) as store:
            options = TrainOptions(until=earlier, compare=False)
            trained = training.train(graph, store, settings.runs, options)

        def score() -> int:
            with open_store(graph, settings.scratch) as store:
                return scoring.score(graph, store, trained, [new])["transactions"]

        agree(score(), PER_STEP, "the transactions scored")
        whole = txsift(settings.workspace, "ml", "score", "--steps", new, repeats=data.repeats)
        return timed(score, 3 * data.repeats), whole
