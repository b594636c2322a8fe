"""Training and backtests use a label only from the date it became known."""

from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from etl.simulate import simulate_export
from etl.simulate.timeline import START, WINDOW
from ml import export
from ml.runs import Run
from tests.builders import DAY, build, chain_row, hash_of
from tests.ml.simulated import refusal, reply, scored

pytestmark = pytest.mark.usefixtures("few_trees")

QUICK = ("ml", "train", "--model", "logistic")


def day(step, offset=0):
    """A day of the simulated chain's step, which counts from 1."""
    return f"{pd.Timestamp(START + (step - 1) * WINDOW + offset * DAY, unit='s'):%Y-%m-%d}"


@pytest.fixture
def chain(txsift, tmp_path):
    """Seven steps, loaded without labels. Returns the transactions that a case list would have."""
    txs = simulate_export(tmp_path / "export", steps=7, per_step=120)
    reply(txsift, "load", tmp_path / "export" / "transactions.json")
    return txs[::2]


@pytest.fixture
def label(txsift, tmp_path):
    """Loads a new case list of (hash, illicit, date)."""
    names = (f"list-{number}.csv" for number in range(99))

    def load(cases):
        path = tmp_path / next(names)
        lines = [f"{tx},{'illicit' if bad else 'licit'},{date}\n" for tx, bad, date in cases]
        path.write_text("hash,label,date\n" + "".join(lines))
        reply(txsift, "load", path)

    return load


def evidence(graph, run, txs):
    """The label features with which a run scores these transactions."""
    model = Run.open(Path(run["folder"]).parent).model()
    inputs = model.explain_arrivals(export.arrivals(graph, [tx.hash for tx in txs], ())).inputs
    return inputs.filter(regex="_(illicit|other)$").fillna(0)


def known_at(graph, step):
    labels = export.label_history(graph).until(step).latest
    return {int(tx, 16): label for tx, label in zip(labels["id"], labels["label"], strict=True)}


def test_the_graph_gives_each_label_as_it_was(txsift, graph):
    def record(number, label, day=None):
        return {"id": hash_of(number), "label": label, "known": day and day * DAY}

    rows = [chain_row(number, 14, outputs={"a": 1}) for number in range(1, 5)]
    build(graph, chain=rows, corrections=[record(1, 1, 27), record(2, 1, 28), record(3, 0)])
    build(graph, corrections=[record(1, 0, 42), record(4, 1, 15)])
    assert txsift("label", hash_of(3), "illicit").exit_code == 0
    graph.driver.execute_query("MATCH (t:Tx {id: $id}) REMOVE t:Illicit SET t:Licit", id=hash_of(4))

    assert [known_at(graph, step) for step in (0, 1, 2, 3, 10**6)] == [
        {},
        {1: 1, 3: 0, 4: 0},
        {1: 1, 2: 1, 3: 0, 4: 0},
        {1: 0, 2: 1, 3: 0, 4: 0},
        {1: 0, 2: 1, 3: 1, 4: 0},
    ]


def test_numbered_steps_have_no_dates(graph):
    late = {"id": hash_of(1), "label": 1, "known": 20_000 * DAY}
    build(graph, steps={hash_of(1): 1}, corrections=[late])
    assert known_at(graph, 1) == {1: 1}


@pytest.mark.parametrize(("seed", "licit_labels"), [(0, True), (1, False)])
def test_scrambling_labels_dated_later_changes_no_score(
    txsift, graph, tmp_path, chain, label, seed, licit_labels
):
    """Also with positives only, where one label makes its whole step count."""
    random, until = Random(seed), 5
    cases = [tx for tx in chain if licit_labels or tx.illicit]
    known = {tx.hash: tx.step + random.choice([0, 0, 0, 1, 2]) for tx in cases}
    label((tx.hash, tx.illicit, day(known[tx.hash], 13)) for tx in cases)

    def scores():
        run = reply(txsift, "ml", "train", "--until", day(until), "--no-compare")
        # A new label closes its transaction's alert, and changes nothing else.
        trained = scored(txsift, tmp_path / "run.csv", "--steps", "all")[["id", "score"]]
        backtest = reply(
            txsift, "ml", "backtest", "--from", day(until), "--out", tmp_path / "b.csv"
        )
        replayed = pd.read_csv(tmp_path / "b.csv").set_index(["step", "id"]).sort_index()
        return run, trained, replayed, backtest

    run, trained, replayed, backtest = scores()
    assert evidence(graph, run, chain).any(axis=None)
    assert trained["score"].nunique() > 20
    withheld = sum(tx.step <= until < known[tx.hash] for tx in cases)
    assert f"The labels of {withheld} transactions" in run["notes"][0]
    assert backtest["late_labels"] == sum(known[tx.hash] > tx.step for tx in cases)

    # New labels and corrections for every step, dated on the first day after the cut.
    label((tx.hash, random.random() < 0.5, day(until + 1)) for tx in chain if tx.step <= until + 1)
    _, trained_again, replayed_again, backtest_again = scores()
    pd.testing.assert_frame_equal(trained_again, trained)
    unchanged = (replayed_again == replayed).all(axis=1).groupby("step").all()
    assert unchanged.tolist() == [True, True, False]  # step 7 may use what step 6 brought
    assert backtest_again["illicit"] > backtest["illicit"]  # but it is measured on today's labels


def test_labels_that_all_came_late_need_until_last(txsift, graph, chain, label):
    cases = [tx for tx in chain if tx.step <= 5]
    label((tx.hash, tx.illicit, day(9)) for tx in cases)

    early = sum(tx.step <= 3 for tx in cases)
    assert f"of {early} transactions" in (said := refusal(txsift, *QUICK))
    assert day(4) in said
    assert "--until last" in said
    assert "--until last" in refusal(txsift, "ml", "backtest")

    run = reply(txsift, "ml", "train", "--until", "last", "--no-compare")
    saved = Run.open(Path(run["folder"]).parent)
    assert len(pd.read_parquet(saved.folder / "split.parquet")) == len(cases)
    assert not any("became known" in note for note in run["notes"])
    # No label was known in time to be a feature of a training step, but all are there for scoring.
    assert not evidence(graph, run, chain).any(axis=None)
    senders = saved.model().counts["senders"].totals[-1].sum()
    assert senders == sum(min(len({coin.address for coin in tx.inputs}), 4) for tx in cases)

    label((tx.hash, tx.illicit, day(9)) for tx in chain if tx.step > 5)
    result = reply(txsift, "ml", "eval")
    assert (result["evaluated_on"], result["optimistic"]) == ("test", True)
    assert "not yet known when the test steps began" in result["warnings"][0]


def test_a_live_score_uses_a_label_from_its_day_until_it_is_corrected(txsift, graph, chain, label):
    label((tx.hash, tx.illicit, day(tx.step, 13)) for tx in chain)
    first = START // DAY + 7 * 14
    days = [first, first + 1.5, first + 2.1, first + 15.5, first + 16]
    build(graph, chain=[chain_row(n, at, {"gang": 9}, {"x": 1}) for n, at in enumerate(days)])
    label([(hash_of(0), True, day(8, 1))])
    label([(hash_of(0), False, day(9, 1))])

    run = reply(txsift, "ml", "train", "--until", "last", "--no-compare")

    found = evidence(graph, run, [SimpleNamespace(hash=hash_of(n)) for n in range(5)])
    assert found["senders_illicit"].tolist() == [0, 0, 0.5, 0.5, 0]
    assert found["senders_other"].tolist() == [0, 0, 0, 0, 0.5]


def test_training_sees_the_class_before_a_correction_and_testing_todays(txsift, chain, label):
    label((tx.hash, tx.illicit, day(tx.step, 13)) for tx in chain)
    cleared = [tx for tx in chain if tx.illicit][::4]
    label((tx.hash, False, day(9)) for tx in cleared)

    def trained_on(*options):
        folder = Path(reply(txsift, *QUICK, *options)["folder"])
        return pd.read_parquet(folder / "split.parquet").query("part != 'test'")

    assert trained_on("--until", "last")["label"].sum() == sum(
        tx.illicit and tx not in cleared for tx in chain
    )
    rows = trained_on()
    assert rows["label"].sum() == sum(tx.illicit for tx in chain if tx.step <= 4)
    result = reply(txsift, "ml", "eval")
    assert not result["optimistic"]
    assert result["illicit"] == sum(tx.illicit and tx not in cleared for tx in chain if tx.step > 4)
    sizes = reply(txsift, "audit")["sizes"]
    assert [sizes["train"], sizes["val"]] == np.bincount(rows["part"] == "val").tolist()


def test_a_backtest_whose_cases_are_all_withdrawn_says_so(txsift, chain, label):
    label((tx.hash, tx.illicit, day(tx.step, 13)) for tx in chain if tx.step <= 4)
    label((tx.hash, False, day(6)) for tx in chain if tx.step <= 4 and tx.illicit)
    said = refusal(txsift, "ml", "backtest", "--from", day(5))
    assert f"as of {day(6)}" in said
