"""The models that `ml train --model` can name. Each is imported only when it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

from cypher.errors import TxsiftError
from ml.classifiers import CLASSIFIERS
from ml.models.interface import Model

DEFAULT = "detector"
PAPER_FOREST = "small-forest"


@dataclass(frozen=True)
class Entry:
    title: str
    factory: str  # "module:Class", called with the model's name and a seed
    rivals: tuple[str, ...] = ()  # trained beside it, for the report to compare it with
    without_addresses: str | None = None  # the model to train instead, if this one needs them

    @property
    def build(self) -> Callable[[str, int], Model]:
        return resolve_name(self.factory)  # type: ignore[no-any-return]


_papers = partial(Entry, factory="ml.models.papers:PaperModel")

MODELS = {
    DEFAULT: Entry(
        "boosted detector", "ml.models.detector:Detector", (f"magnn+{PAPER_FOREST}", PAPER_FOREST)
    ),
    **{name: _papers(recipe.title) for name, recipe in CLASSIFIERS.items()},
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


def entry(name: str) -> Entry:
    name = canonical(name)
    if name in MODELS:
        return MODELS[name]
    from ml.encoders import ENCODERS

    encoder, classifier = name.split("+")
    return _papers(
        f"{ENCODERS[encoder].title} with {CLASSIFIERS[classifier].title}",
        rivals=(classifier,),
        without_addresses=classifier if ENCODERS[encoder].needs_addresses else None,
    )
