"""The models that `ml train --model` can name. Each is imported only when it is chosen."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name

from cypher.errors import TxsiftError
from ml.classifiers import CLASSIFIERS
from ml.model_settings import Settings, Values, checked
from ml.models import outside
from ml.models.interface import Model
from ml.options import DEFAULT_MODEL

__all__ = ["MODELS", "Model", "ModelEntry", "canonical", "check", "entry"]

PAPER_FOREST = "small-forest"


@dataclass(frozen=True)
class ModelEntry:
    title: str
    factory: str  # a Model, as "module:Class"
    baselines: tuple[str, ...] = ()  # trained beside it, for the report to compare it with
    without_addresses: str | None = None  # the model to train instead, if this one needs them
    on_arrival: bool = False  # whether it is an ArrivalModel

    @property
    def kind(self) -> type[Model]:
        return resolve_name(self.factory)  # type: ignore[no-any-return]

    def settings(self, name: str) -> type[Settings]:
        return self.kind.settings_of(name)

    def build(self, name: str, seed: int, settings: Values | None = None) -> Model:
        return self.kind(name, seed, checked(self.settings(name), settings or {}, name))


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
    "flow-magnn": ModelEntry("Flow-MAGNN", "ml.models.detector.network:FlowModel", _BASELINES),
    **{name: _papers(classifier.title) for name, classifier in CLASSIFIERS.items()},
}


def canonical(name: str) -> str:
    """A model's name as it is saved. An encoder alone feeds the HBTBD paper's forest."""
    if outside.is_outside(name := name.strip()):
        if not re.fullmatch(outside.NAME, name) or ".py:" in name:
            raise TxsiftError(
                f"{name!r} is not MODULE:CLASS; for the class Net in ./models.py, write models:Net"
            )
        return name
    name = name.lower().replace(" ", "")
    if name in MODELS:
        return name
    if name in outside.installed():
        return outside.installed()[name]
    from ml.encoders import ENCODERS

    encoder, plus, classifier = name.partition("+")
    classifier = classifier if plus else PAPER_FOREST
    if encoder not in ENCODERS or classifier not in CLASSIFIERS:
        raise TxsiftError(
            f"there is no model {name!r}; choose one of {', '.join(MODELS | outside.installed())}, "
            f"put an encoder ({', '.join(ENCODERS)}) before a classifier, as in magnn+forest, or "
            "name your own as MODULE:CLASS"
        )
    return f"{encoder}+{classifier}"


def check(name: str, settings: Values | None = None, dated: bool = False) -> None:
    """Refuse an unknown model or setting, and a model that is certain to need a missing DGL."""
    name = canonical(name)
    checked(entry(name, dated).settings(name), settings or {}, name)
    encoder, _, _ = name.rpartition("+")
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
    if outside.is_outside(name):
        return ModelEntry(name.partition(":")[2], outside.factory(name), (PAPER_FOREST,))
    from ml.encoders import ENCODERS

    encoder, classifier = name.split("+")
    return _papers(
        f"{ENCODERS[encoder].title} with {CLASSIFIERS[classifier].title}",
        baselines=(classifier,),
        without_addresses=classifier if ENCODERS[encoder].needs_addresses else None,
    )
