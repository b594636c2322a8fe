import sys
from dataclasses import replace

import pytest

from ml import encoders
from ml.reproduce.hbtbd import figures


@pytest.fixture
def trained(monkeypatch):
    """The name, seed and examples of each encoder fitted, for one epoch to be quick."""
    fit, calls = encoders.fit, []

    def briefly(name, examples, training, scratch):
        examples = list(examples)
        encoder = fit(name, examples, replace(training, epochs=1), scratch)
        calls.append((name, training.seed, examples))
        return encoder

    monkeypatch.setattr(encoders, "fit", briefly)
    return calls


@pytest.fixture
def no_dgl(monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small reproduction's time."""
    for drawing in ("weights", "by_training_size", "shuffled_roc"):
        monkeypatch.setattr(figures, drawing, lambda *_: [])
