import pytest

from cypher.errors import TxsiftError


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr("ml.models.detector.boosting.ROUNDS", 40)


@pytest.fixture
def no_stacking(monkeypatch):
    """The detector without MAGNN, which takes most of its time to fit."""

    def refuse(*_):
        raise TxsiftError("this test leaves it out")

    monkeypatch.setattr("ml.models.detector.hindsight.fit_stacked_magnn", refuse)
