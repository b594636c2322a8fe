"""The models that `ml train --model` can name. Each is imported only when it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name

from cypher.errors import TxsiftError
from ml.classifiers import CLASSIFIERS
from ml.models.interface import Model
from ml.options import DEFAULT_MODEL

PAPER_FOREST = "small-forest"


@dataclass(frozen=True)
class ModelEntry:
    title: str
    factory: str  # "module:Class", called with the model's name and a seed
    baselines: tuple[str, ...] = ()  # trained beside it, for the report to compare it with
    without_addresses: str | None = None  # the model to train instead, if this one needs them
    on_arrival: bool = False  # whether it is an ArrivalModel

    @property
    def build(self) -> Callable[[str, int], Model]:
        return resolve_name(self.factory)  # type: ignore[no-any-return]


_papers = partial(ModelEntry, factory="ml.models.papers:PaperModel")

_BASELINES = (f"magnn+{PAPER_FOREST}", PAPER_FOREST)
_HINDSIGHT = ModelEntry(
    "boosted detector", "ml.models.detector.hindsight:HindsightDetector", _BASELINES
)
_ON_ARRIVAL = ModelEntry(
    "boosted detector", "ml.models.detector.on_arrival:ArrivalDetector", _BASELINES, on_arrival=True
)

MODELS = {
    DEFAULT_MODEL: _HINDSIGHT,  # but see `entry`
    "hindsight": _HINDSIGHT,
    **{name: _papers(classifier.title) for name, classifier in CLASSIFIERS.items()},
}


def canonical(name: str) -> str:
    """A model's name as it is saved. An encoder alone feeds the HBTBD paper's forest."""
    name = name.lower().replace(" ", "")
    if name in MODELS:
        return name
    from ml.encoders import ENCODERS

    encoder, plus, classifier = name.partition("+")
    classifier = classifier if plus else PAPER_FOREST
    if encoder not in ENCODERS or classifier not in CLASSIFIERS:
        raise TxsiftError(
            f"there is no model {name!r}; choose one of {', '.join(MODELS)}, or put an encoder "
            f"({', '.join(ENCODERS)}) before a classifier, as in magnn+forest"
        )
    return f"{encoder}+{classifier}"


def check(name: str) -> None:
    """Refuse an unknown model, and one that is certain to need DGL if that is missing."""
    encoder, _, _ = canonical(name).rpartition("+")
    if encoder:
        from ml.encoders import ENCODERS

        if not ENCODERS[encoder].needs_addresses:  # or the classifier may be trained alone
            ENCODERS[encoder].network()


def entry(name: str, dated: bool = False) -> ModelEntry:
    """On a `dated` graph the default model scores on arrival, and every other in hindsight."""
    name = canonical(name)
    if dated:
        found = entry(name)
        late = replace(found, title=f"{found.title}, in hindsight")
        return _ON_ARRIVAL if name == DEFAULT_MODEL else late
    if name in MODELS:
        return MODELS[name]
    from ml.encoders import ENCODERS

    encoder, classifier = name.split("+")
    return _papers(
        f"{ENCODERS[encoder].title} with {CLASSIFIERS[classifier].title}",
        baselines=(classifier,),
        without_addresses=classifier if ENCODERS[encoder].needs_addresses else None,
    )
