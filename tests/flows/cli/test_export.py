import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ml import export
from ml.features import NAMED
from ml.optional import require_dgl
from tests.builders import build, chain_row, hash_of


@pytest.fixture
def out(tmp_path):
    return tmp_path / "exports" / "out"


@pytest.fixture
def small(graph):
    """Step 1 has no label or address. In step 2, "c" is of type C only through unlabelled t3."""
    build(
        graph,
        steps={"t1": 1, "t2": 2, "t3": 2, "t4": 3},
        classes={"t2": 1, "t4": 0},
        features={"t1": [1, 2], "t2": [3, np.nan], "t3": [5, 6], "t4": [7, 8]},
        flows=[("t1", "t2"), ("t2", "t3")],
        inputs=[("t2", "b"), ("t3", "c"), ("t4", "a")],
        outputs=[("t2", "c"), ("t3", "a")],
    )


def table(folder, name, *columns):
    frame = pd.read_parquet(folder / f"{name}.parquet")
    return set(frame[list(columns or frame)].fillna(-9).itertuples(index=False, name=None))


def test_parquet_holds_the_whole_graph(txsift, small, out):
    result = txsift("export", "--out", out, "--json")

    assert json.loads(result.stdout)["rows"] == {
        "transactions": 4,
        "features": 4,
        "addresses": 4,
        "edges": 5,
        "flows": 2,
    }
    assert table(out, "transactions", "step", "id", "label") == {
        (1, "t1", -1),
        (2, "t2", 1),
        (2, "t3", -1),
        (3, "t4", 0),
    }
    assert table(out, "features") == {("t1", 1, 2), ("t2", 3, -9), ("t3", 5, 6), ("t4", 7, 8)}
    assert table(out, "addresses", "step", "address", "type", "earlier_steps") == {
        (2, "a", "A", 0),
        (2, "b", "B", 0),
        (2, "c", "C", 0),
        (3, "a", "B", 1),
    }
    assert table(out, "edges", "step", "id", "address", "direction") == {
        (2, "t2", "b", "IN"),
        (2, "t3", "c", "IN"),
        (3, "t4", "a", "IN"),
        (2, "t2", "c", "OUT"),
        (2, "t3", "a", "OUT"),
    }
    assert table(out, "flows") == {(2, "t1", "t2", 1), (2, "t2", "t3", 2)}


@pytest.mark.parametrize("form", ["parquet", "dgl", "pyg"])
def test_scope_and_steps_choose_what_is_written(txsift, small, out, form):
    out.mkdir(parents=True)
    txsift("export", "--out", out, "--scope", "labelled", "--steps", "1-2", "--format", form)

    assert table(out, "transactions", "id") == {("t2",)}
    assert table(out, "addresses", "address", "type") == {("b", "B"), ("c", "A")}
    assert json.loads((out / "export.json").read_text())["steps"] == [1, 2]


def test_chain_data_keeps_its_times_and_exact_amounts(txsift, graph, out):
    most = 2_099_999_997_690_001
    build(graph, chain=[chain_row(1, 19_000.5, {"x": most}, {"y": most - 3})])
    txsift("export", "--out", out)

    assert table(out, "transactions", "hash", "time", "fee") == {
        (hash_of(1), pd.Timestamp("2022-01-08 12:00", tz="UTC"), 3)
    }
    assert table(out, "edges", "address", "value") == {("x", most), ("y", most - 3)}
    assert list(pd.read_parquet(out / "features.parquet")) == ["id", *NAMED]


def test_heterographs_agree_with_the_tables(txsift, small, out):
    txsift("export", "--out", out, "--format", "dgl")
    [graph], _ = require_dgl("the test").load_graphs(str(out / "step-2.bin"))
    ids = pd.read_parquet(out / "transactions.parquet")["id"].to_numpy()
    addresses = pd.read_parquet(out / "addresses.parquet")["address"].to_numpy()

    def names(kind, nodes):
        return (ids if kind == "Tx" else addresses)[graph.nodes[kind].data["index"][nodes].numpy()]

    assert sorted(graph.ntypes) == ["Add_A", "Add_B", "Add_C", "Tx"]
    assert {
        (source, edge, target)
        for start, edge, end in graph.canonical_etypes
        for source, target in zip(
            *map(names, (start, end), graph.edges(etype=edge), strict=True), strict=True
        )
    } == {
        ("b", "IN_B", "t2"),
        ("c", "IN_C", "t3"),
        ("t2", "OUT_C", "c"),
        ("t3", "OUT_A", "a"),
        ("t2", "FLOWS_TO", "t3"),
    }
    np.testing.assert_equal(graph.nodes["Tx"].data["feat"].numpy(), [[3, np.nan], [5, 6]])
    assert graph.nodes["Tx"].data["label"].tolist() == [1, -1]


def test_the_example_in_the_docs_learns(txsift, graph, tmp_path, monkeypatch):
    numbers = range(60)
    build(
        graph,
        steps={f"t{n}": 1 + n // 30 for n in numbers},
        classes={f"t{n}": int(n % 3 == 0) for n in numbers},
        features={f"t{n}": [1, np.nan] for n in numbers},
        inputs=[(f"t{n}", f"own{n}" if n % 3 else "shared") for n in numbers],
    )
    monkeypatch.chdir(tmp_path)
    txsift("export", "--format", "dgl")
    page = (Path(__file__).parents[3] / "docs/how-to/export.md").read_text()

    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], variables := {})

    scored = variables["scored"]
    assert set(scored.loc[scored["score"] > 0.5, "id"]) == {f"t{n}" for n in range(30, 60, 3)}


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="PyTorch Geometric 2.8 fails on 3.15")
@pytest.mark.filterwarnings("ignore:There exist node types")
def test_a_pyg_network_learns_from_the_files(txsift, graph, tmp_path, monkeypatch):
    numbers = range(120)
    build(
        graph,
        steps={f"t{n}": 1 + n // 30 for n in numbers},
        classes={f"t{n}": int(n % 3 == 0) for n in numbers if n % 10},
        features={f"t{n}": [1, np.nan] for n in numbers},
        inputs=[(f"t{n}", f"own{n}" if n % 3 else "shared") for n in numbers],
    )
    monkeypatch.chdir(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "torch_geometric", None)
        assert txsift("export", "--format", "pyg", "--until", 3).exit_code == 0
    page = (Path(__file__).parents[3] / "docs/how-to/export.md").read_text()

    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1], variables := {})

    variables["data"].validate()
    ids, txs = np.array(variables["ids"]), variables["txs"]
    for part, (first, last) in {"train": (0, 60), "val": (60, 90), "test": (90, 120)}.items():
        assert set(ids[txs[f"{part}_mask"]]) == {f"t{n}" for n in range(first, last) if n % 10}
    result = json.loads(
        txsift("ml", "eval", "--scores", "scores.csv", "--until", 3, "--json").stdout
    )
    assert (result["pr_auc"], result["f1"], result["cases"]) == (1, 1, 27)


def test_nothing_is_overwritten(txsift, small, out):
    out.mkdir(parents=True)
    (out / "notes.txt").write_text("mine")
    for place in (out, out / "notes.txt"):
        result = txsift("export", "--out", place)
        assert (result.exit_code, "is in use" in result.stderr) == (2, True)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_a_load_during_the_export_leaves_nothing(txsift, graph, small, out, monkeypatch):
    read = export.subgraph

    def interrupted(source, step, *rest):
        if step == 3:
            build(graph, corrections={"t3": 1})
        return read(source, step, *rest)

    monkeypatch.setattr(export, "subgraph", interrupted)
    result = txsift("export", "--out", out)

    assert (result.exit_code, "changed while it was read" in result.stderr) == (2, True)
    assert list(out.parent.iterdir()) == []


def test_without_dgl_it_says_so_and_leaves_nothing(txsift, small, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    result = txsift("export", "--out", out, "--format", "dgl")
    assert (result.exit_code, "needs DGL" in result.stderr, out.exists()) == (2, True, False)


def test_an_empty_graph_is_named_as_the_cause(txsift, out):
    result = txsift("export", "--out", out)
    assert (result.exit_code, "the graph is empty" in result.stderr) == (2, True)
