"""`ml eval --scores`."""

import gzip

import pandas as pd
import pytest

from cypher.errors import InputError
from etl.files.scores import read_scores
from etl.simulate import simulate_export
from tests.builders import build
from tests.ml.simulated import refusal, reply, scored

HASH = "ab" * 32


def test_a_runs_scores_by_hash_give_the_runs_results(txsift, tmp_path):
    simulate_export(tmp_path / "chain", steps=6, per_step=150)
    reply(txsift, "load", tmp_path / "chain")
    reply(txsift, "ml", "train", "--model", "logistic")
    expected, path = reply(txsift, "ml", "eval"), tmp_path / "scores.csv"
    table = scored(txsift, path)

    found = [reply(txsift, "ml", "eval", "--scores", path)]
    table.assign(hash=table["hash"].str.upper())[["score", "hash"]][::-1].to_csv(path)
    found += [reply(txsift, "ml", "eval", "--scores", path, "--threshold", expected["threshold"])]

    same = ("pr_auc", "intervals", "confusion_matrix", "per_step", "budgets", "audit", "span")
    for result in found:
        assert list(result) == list(expected) and result["run"] is None
        assert {key: result[key] for key in same} == {key: expected[key] for key in same}
    assert expected["tp"] and [result["looks"] for result in found] == [2, 2]


@pytest.fixture
def judge(txsift, graph, tmp_path):
    """Steps 1 to 4 each have an illicit, a licit and an unlabelled transaction."""
    steps = {f"{kind}{step}": step for step in range(1, 5) for kind in "ilu"}
    build(graph, steps=steps, classes={tx: int(tx[0] == "i") for tx in steps if tx[0] != "u"})

    def run(rows, *options, ask=reply):
        (tmp_path / "s.csv").write_text("\n".join(["id,score", *rows.split()]))
        return ask(txsift, "ml", "eval", "--scores", tmp_path / "s.csv", *options)

    return run


def test_missing_repeated_and_unknown_ids_are_named(judge):
    message = judge("i3,1 l3, x9,0 i3,1 i4,0 y9,0", ask=refusal)
    assert "2 ids are not in the graph: 'x9' in row 4, 'y9' in row 7" in message
    assert "1 id is given more than once: 'i3' in row 5" in message
    assert "2 of the 4 transactions to test on, in steps 3-4, have no score: 'l3', 'l4'" in message
    assert "up to step 3, say so with --until" in judge("i4,1 l4,0", ask=refusal)


def test_the_threshold_never_comes_from_the_test(judge):
    test = "i3,.3 l3,.1 i4,.3 l4,.1"
    assert (judge(test)["threshold"], judge(test)["tp"]) == (0.5, 0)
    assert judge(f"{test} i2,.8 l2,.6")["threshold"] == pytest.approx(0.7)
    assert judge("i3,3 l3,-1 i4,3 l4,-1")["f1"] == 1
    assert judge(f"{test} u3,.9 u4,0", "--alerts-per-step", 1)["tp"] == 1
    assert "2 other transactions of the test steps have no score" in judge(test)["notes"][-1]


@pytest.mark.parametrize(
    "text",
    [
        f"id,score\n7,0.25\n{HASH},1.250\n",
        f"\ufeffMy model\r\n\r\nTxId;Score\r\n7;0,25\r\n;\r\n{HASH.upper()};1,250\r\n",
        f"\tprobability\ttx_id\tprediction\n0\t2.5e-1\t7.0\t0\n1\t1.25\t{HASH}\t1\n",
        f"id;score\n7;0.250\n{HASH};1.250\n",
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "s.csv.gz").write_bytes(gzip.compress(text.encode()))
    found = read_scores(tmp_path / "s.csv.gz")
    assert found[["key", "score"]].to_numpy().tolist() == [["7", 0.25], [HASH, 1.25]]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_parquet_and_workbooks_are_read(tmp_path, suffix):
    table, path = pd.DataFrame({"txId": [7, 8], "score": [0.25, 1e-9]}), tmp_path / f"s.{suffix}"
    (table.to_parquet if suffix == "parquet" else table.to_excel)(path, index=False)
    assert read_scores(path)[["key", "score"]].to_numpy().tolist() == [["7", 0.25], ["8", 1e-9]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,score\n1,0.5\n2,high\n", "row 3: 'high' in column 'score' is not a plain number"),
        ("id,score\n1,inf\n", "row 2: .* infinite"),
        ("id,risk\n1,0.5\n", "has no header that names"),
        ("", "has no header that names"),
        ("id,score,Score\n1,0,1\n", "call only one of them score"),
        ("id,score,alert\n1,0,perhaps\n", "row 2: the alert 'perhaps'"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, cause):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_scores(tmp_path / "s.csv")
