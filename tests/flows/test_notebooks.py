import re
import subprocess
import sys
from pathlib import Path

import pytest

from cypher.errors import TxsiftError
from cypher.objects import Add, Tx
from etl.simulate import simulate
from flows.notebook import open_repository
from tests.builders import build, chain_row, hash_of, snapshot

ROOT = Path(__file__).parents[2]


def test_the_page_runs_as_it_stands(txsift, tmp_path):
    txs = simulate(tmp_path / "data", steps=6, per_step=400)
    assert txsift("load", tmp_path / "data").exit_code == 0
    page, names = (ROOT / "docs/how-to/notebooks.md").read_text(), {}
    for cell in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(cell, names)

    labels = {str(tx.id): int(tx.illicit) for tx in txs if tx.labelled}
    assert names["labelled"]["label"].to_dict() == labels
    assert names["per_step"]["illicit"].sum() == sum(labels.values())
    assert names["pr_auc"] > names["y"][~names["early"]].mean()
    [top] = (tx for tx in txs if str(tx.id) == names["tx"].id)
    assert (top.step, set(names["paid"])) == (6, {coin.address for coin in top.outputs})
    explained = names["explanation"]
    outputs = explained.base_values + explained.values.sum(axis=1)
    assert list(outputs) == pytest.approx(list(names["top"]["score"]), abs=1e-5)
    busiest = names["busiest"]["address"][0]
    seen = {tx.step for tx in txs for coin in [*tx.inputs, *tx.outputs] if coin.address == busiest}
    assert names["steps_seen"] == sorted(seen)
    assert txsift("ml", "eval").exit_code == 0


@pytest.fixture
def repository(txsift, graph):
    chain = [
        chain_row(1, 0, {"source": 100}, {"middle": 60, "kept": 39}),
        chain_row(2, 1, {"middle": 60}, {"sink": 59}, spends=[1]),
        chain_row(3, 20, {"kept": 39}, {"sink": 38}, spends=[1]),
    ]
    build(graph, chain=chain, corrections={hash_of(1): 1, hash_of(2): 0})
    with open_repository() as repository:
        yield repository


def test_objects_mirror_the_graph(repository):
    tx = repository.get(Tx, hash_of(1))
    assert (tx.step, tx.value, tx.fee, tx.illicit, tx.licit, tx.score) == (
        0,
        99,
        1,
        True,
        False,
        None,
    )
    assert {(t.id, t.licit) for t in tx.children} == {(hash_of(2), True), (hash_of(3), False)}
    assert [(add.address, add.only_spends) for add in tx.inputs] == [("source", True)]
    assert {
        (add.address, tx.outputs.get(add, "value"), add.only_receives, add.passes_through)
        for add in tx.outputs
    } == {("middle", 60, False, True), ("kept", 39, True, False)}

    kept = repository.match(Add).where(address="kept", step=0).first()
    [later] = kept.later
    [spender] = later.spent_in
    assert (later.step, spender.id, later == kept) == (1, hash_of(3), False)
    assert (list(later.earlier), list(kept.paid_by), list(spender.parents)) == ([kept], [tx], [tx])


def test_objects_cannot_change_the_graph(repository, graph):
    before, tx = snapshot(graph), repository.get(Tx, hash_of(1))
    tx.illicit = False
    for verb in ("save", "delete", "create", "merge", "push"):
        with pytest.raises(TxsiftError, match="read-only"):
            getattr(repository, verb)(tx)
    assert snapshot(graph) == before


def test_the_commands_do_without_py2neo():
    code = "import sys, flows.cli, cypher.browser; sys.exit('py2neo' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
