"""Work is done again only if the files or the graph have changed."""

import shutil

import pytest

import etl.files
from etl.simulate import simulate
from flows.settings import Settings
from flows.workspace import last_load
from ml import export
from tests.ml.simulated import reply


@pytest.fixture
def folder(tmp_path, txsift, monkeypatch):
    monkeypatch.setattr(last_load, "SETTLED_SECONDS", 0)
    simulate(tmp_path / "data", steps=5, per_step=120)
    reply(txsift, "load", tmp_path / "data")
    return tmp_path / "data"


def counting(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or real(*given))
    return calls


def test_a_load_reads_its_files_unless_they_and_the_graph_are_the_same(folder, txsift, monkeypatch):
    reads = counting(monkeypatch, etl.files, "read_all")
    recalled = reply(txsift, "load", folder)
    assert not reads
    Settings().path("last-load.json").write_text("damaged")
    assert reply(txsift, "load", folder) == recalled and len(reads) == 1

    assert txsift("remove", "--step", 5).exit_code == 0
    assert reply(txsift, "load", folder)["new_transactions"] == 120
    classes = folder / "elliptic_txs_classes.csv"
    classes.write_text(classes.read_text().replace(",1\n", ",2\n", 1))
    assert reply(txsift, "load", folder)["changed_steps"] == 1


def test_a_file_that_has_only_just_been_written_is_always_read(tmp_path):
    (tmp_path / "labels.csv").touch()

    assert last_load.request_of([tmp_path], last_load.LoadOptions()) is None


def test_exports_are_kept_through_scoring_but_not_through_an_edit_or_a_copy(
    folder, txsift, graph, monkeypatch, tmp_path
):
    reply(txsift, "ml", "train", "--model", "logistic", "--until", 4)
    exports = counting(monkeypatch, export, "subgraph")
    first = reply(txsift, "ml", "eval")
    assert len(exports) == 1  # the test step
    reply(txsift, "ml", "score")
    assert reply(txsift, "ml", "eval")["pr_auc"] == first["pr_auc"] and len(exports) == 1

    graph.driver.execute_query("MATCH (t:Tx {step: 5}) SET t.features = [x IN t.features | 0.0]")
    assert reply(txsift, "ml", "eval")["pr_auc"] != first["pr_auc"] and len(exports) == 2
    assert len(list(Settings().exports.glob("*/"))) == 1

    monkeypatch.setenv(
        "TXSIFT_WORKSPACE", str(shutil.copytree(Settings().workspace, tmp_path / "b"))
    )
    reply(txsift, "ml", "eval")
    assert len(exports) == 3
