import csv
import os
import shutil
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from cypher.citations import short
from cypher.errors import TxsiftError
from etl.simulate.formats import write_export
from etl.simulate.timeline import chain
from flows.live import inbox
from flows.live.state import MonitorState
from flows.settings import Settings
from tests import chains
from tests.builders import rows, snapshot, wipe
from tests.etl.explorer import Explorer
from tests.processes import artifacts, latest_run

TXS = chain(0, 6, 150)
HISTORY = [tx for tx in TXS if tx.step <= 4]
FIFTH, SIXTH = ([tx for tx in TXS if tx.step == step] for step in (5, 6))
NOTHING = {"loaded": [], "scraped": 0, "trained": None, "alerts": None}


@pytest.fixture
def folder(txsift):
    Settings().inbox.mkdir(parents=True)
    return Settings().inbox


@pytest.fixture
def monitor(prefect, folder, monkeypatch):
    """With the rules off, so that every alert is the model's."""
    from flows.monitor import monitor

    monkeypatch.setattr("cypher.investigate.rules._update", lambda graph, hashes: None)
    return lambda: monitor(model="small-forest", alerts_per_step=20, settle_seconds=0)


def export(folder, name, txs):
    write_export(folder.parent / "export", txs)
    (folder.parent / "export" / "transactions.json").rename(folder / name)


def label(folder, name, txs, flipped=False):
    lines = [f"{tx.hash},{'illicit' if tx.illicit != flipped else 'licit'}" for tx in txs]
    (folder / name).write_text("\n".join(["hash,label", *lines]))


def history(folder):
    label(folder, "cases.csv", [tx for tx in HISTORY if tx.labelled])
    export(folder, "history.json", HISTORY)


def issued(path):
    with Path(path).open() as file:
        return [row["id"] for row in csv.DictReader(file)]


def test_alerts_are_issued_once_and_stay_as_they_were(monitor, folder, graph, prefect, txsift):
    assert monitor() == NOTHING
    history(folder)
    first = monitor()
    text = first["alerts"].read_text()
    assert first["trained"] and rows(graph, "MATCH (t:Tx) RETURN count(t)") == {(len(HISTORY),)}
    unlabelled = "MATCH (t:Tx&!Illicit&!Licit {alert: true}) RETURN t.id"
    assert {(name,) for name in issued(first["alerts"])} == rows(graph, unlabelled)

    before = snapshot(graph)
    assert monitor() == NOTHING
    assert snapshot(graph) == before
    assert not artifacts(prefect, latest_run(prefect, "txsift-monitor").id)

    export(folder, "morning.json", FIFTH[:100])
    assert monitor()["alerts"] is None, "this model reads whole steps, and waits for this one"
    export(folder, "evening.json", FIFTH[100:])
    second = monitor()
    assert second["trained"] is None
    assert len(issued(second["alerts"])) == 20
    assert set(issued(second["alerts"])) <= {tx.hash for tx in FIFTH}
    shown = artifacts(prefect, latest_run(prefect, "txsift-monitor").id)["txsift-alerts"]
    assert [row["id"] for row in shown] == [*map(short, issued(second["alerts"]))]

    label(folder, "verdicts.csv", [tx for tx in FIFTH[:100] if tx.labelled])
    retrained = monitor()
    assert retrained["trained"] not in (None, first["trained"]) and retrained["alerts"] is None

    kept = second["alerts"].rename(folder.parent / "taken-away.csv")
    export(folder, "late.json", [replace(tx, hash=tx.hash[::-1]) for tx in FIFTH])
    assert monitor()["alerts"] is None, "the step has had its 20 alerts"
    export(folder, "next.json", SIXTH)
    fourth = monitor()
    assert set(issued(fourth["alerts"])).isdisjoint(issued(kept))
    assert retrained["trained"] in fourth["alerts"].read_text()

    unscored = "MATCH (t:Tx) WHERE t.score IS NULL RETURN count(t)"
    assert txsift("derive", "--all").exit_code == 0
    assert rows(graph, unscored) == {(len(TXS) + len(FIFTH),)}
    earlier = {key for path in (first["alerts"], kept, fourth["alerts"]) for key in issued(path)}
    assert monitor()["alerts"] is None and len(earlier) == 6 * 20
    assert rows(graph, unscored) == {(0,)}
    assert first["alerts"].read_text() == text


def test_it_uses_the_current_run_and_keeps_its_scores(trained, prefect, folder, graph, txsift):
    from flows.monitor import monitor

    chains.use(trained)
    write_export(folder.parent / "earlier", HISTORY + FIFTH)
    assert txsift("load", folder.parent / "earlier").exit_code == 0
    assert txsift("ml", "score").exit_code == 0
    scores = chains.scores(graph)

    export(folder, "morning.json", SIXTH[:100])
    first = monitor(settle_seconds=0)
    assert first["trained"] is None
    assert chains.scores(graph).keys() == scores.keys() | {tx.hash for tx in SIXTH[:100]}
    assert set(issued(first["alerts"])) & {tx.hash for tx in SIXTH}

    label(folder, "verdicts.csv", SIXTH[:20])
    export(folder, "evening.json", SIXTH[100:])
    newer = monitor(settle_seconds=0)["trained"]
    assert scores.items() <= chains.scores(graph).items()
    assert rows(graph, "MATCH (t:Tx) RETURN t.run, count(*)") == {
        (None, len(HISTORY)),
        (trained.name, 250),
        (newer, 50),
    }
    assert "the monitor, on new labels" in txsift("ml", "use").stdout


def test_the_rules_need_no_model_and_are_outside_its_budget(trained, prefect, folder, graph):
    from flows.monitor import monitor

    def by_rule(path):
        return Counter(row["rule"] for row in csv.DictReader(path.read_text().splitlines()))

    def open_rule_alerts():
        return len(rows(graph, "MATCH (t:Tx) WHERE t.rule IS NOT NULL RETURN t.id"))

    export(folder, "morning.json", SIXTH[:60])
    payee = SIXTH[0].outputs[0].address
    (folder / "list.csv").write_text(f"address,category\n{payee},scam")
    first = by_rule(monitor(settle_seconds=0)["alerts"])
    assert first == {"1": open_rule_alerts()}

    chains.use(trained)
    export(folder, "evening.json", SIXTH[60:])
    (folder / "more.csv").write_text(f"address,category\n{SIXTH[-1].outputs[0].address},scam")
    write_export(folder / "earlier", [replace(tx, labelled=False) for tx in FIFTH])
    second = by_rule(monitor(settle_seconds=0, alerts_per_step=1)["alerts"])
    assert second["1"] == open_rule_alerts() - first["1"] > 0
    assert 1 <= second["0"] <= 2, "one for each step"


def test_an_unconfirmed_hash_is_asked_for_again_and_gets_its_label(
    monitor, folder, graph, monkeypatch
):
    *confirmed, late = SIXTH[:5]
    with Explorer([*TXS[:750], *confirmed]) as explorer:
        monkeypatch.setenv("TXSIFT_ESPLORA_URL", explorer.url)
        monkeypatch.setenv("TXSIFT_SCRAPE_RATE", "none")
        explorer.esplora[late.hash] = (
            b'{"txid":"%b","vin":[],"vout":[],"size":1,"fee":0,"status":{"confirmed":false}}'
            % late.hash.encode()
        )
        label(folder, "cases.csv", SIXTH[:5])
        assert monitor()["scraped"] == 4

        explorer.add([late])
        explorer.requests.clear()
        assert monitor()["scraped"] == 1
        assert monitor() == NOTHING
        assert explorer.requests[0] == f"/tx/{late.hash}"
        assert not {f"/tx/{tx.hash}" for tx in confirmed} & set(explorer.requests)
    labels = rows(graph, "MATCH (t:Tx&(Illicit|Licit)) RETURN t.hash, t:Illicit")
    assert labels == {(tx.hash, tx.illicit) for tx in SIXTH[:5]}


def test_a_faulty_file_fails_one_run_and_holds_up_nothing(monitor, folder):
    (folder / "bad.csv").write_text(f"hash,label\n{TXS[0].hash},perhaps\n")
    history(folder)

    with pytest.raises(TxsiftError, match=r"bad\.csv, row 2"):
        monitor()

    assert len(list(folder.parent.glob("alerts/*.csv"))) == 1
    assert monitor() == NOTHING
    label(folder, "bad.csv", TXS[:1])
    assert monitor()["loaded"] == ["bad.csv"]


@pytest.mark.parametrize("dying_in", ["_send", "publish"])
def test_a_run_that_dies_loses_no_alert_and_repeats_none(
    monitor, folder, graph, monkeypatch, dying_in
):
    history(folder)
    method = getattr(MonitorState, dying_in)

    def die_once_scored(self, *arguments):
        if self.draft.exists():
            raise RuntimeError("power cut")
        return method(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(MonitorState, dying_in, die_once_scored)
        monitor()
    monitor()

    [path] = folder.parent.glob("alerts/*")
    alerts = rows(graph, "MATCH (t:Tx&!Illicit&!Licit {alert: true}) RETURN t.id")
    assert sorted(issued(path)) == sorted(name for (name,) in alerts)


def receive(graph, folder, deliveries):
    deliveries = inbox.look(folder, deliveries, 0)
    inbox.receive(graph, folder, deliveries, None, folder.parent)
    return deliveries


def test_a_label_that_waited_does_not_undo_a_later_correction(graph, folder):
    early, late = TXS[:2]
    export(folder, "early.json", [early])
    label(folder, "monday.csv", [early, late], flipped=True)
    deliveries = receive(graph, folder, {})
    label(folder, "tuesday.csv", [early])
    deliveries = receive(graph, folder, deliveries)
    (folder / "tuesday.csv").unlink()
    export(folder, "late.json", [late])
    deliveries = receive(graph, folder, deliveries)

    labels = rows(graph, "MATCH (t:Tx&(Illicit|Licit)) RETURN t.hash, t:Illicit")
    assert labels == {(early.hash, early.illicit), (late.hash, not late.illicit)}
    assert all(delivery.done for delivery in deliveries.values())


def test_cleared_cases_stay_cleared_when_their_list_grows(graph, folder):
    export(folder, "block.json", TXS[:10])

    def cases(name, txs, word):
        (folder / name).write_text("hash,label\n" + "".join(f"{t.hash},{word}\n" for t in txs))

    cases("cases.csv", TXS[:9], "illicit")
    deliveries = receive(graph, folder, {})
    cases("cleared.csv", TXS[:4], "licit")
    deliveries = receive(graph, folder, deliveries)
    cases("cases.csv", TXS[:10], "illicit")
    receive(graph, folder, deliveries)

    assert rows(graph, "MATCH (t:Licit) RETURN t.id") == {(tx.hash,) for tx in TXS[:4]}
    assert rows(graph, "MATCH (t:Illicit) RETURN t.id") == {(tx.hash,) for tx in TXS[4:10]}


def test_what_was_removed_stays_out_when_its_files_are_read_again(graph, txsift, folder):
    def deliver(txs):
        export(folder, "block.json", txs)
        label(folder, "cases.csv", txs)
        lines = "".join(f"{tx.hash},1,2\n" for tx in txs)
        (folder / "my_features.csv").write_text(f"hash,risk,age\n{lines}")

    gone, unlabelled, *others = TXS[:4]
    deliver(TXS[:3])
    deliveries = receive(graph, folder, {})
    for what in ([gone.hash], ["--labels", unlabelled.hash], ["--column", "risk"]):
        assert txsift("remove", *what).exit_code == 0
    deliver(TXS[:4])
    deliveries = receive(graph, folder, deliveries)

    assert rows(graph, "MATCH (t:Tx) RETURN t.id, t:Illicit|Licit, t.features") == {
        (unlabelled.hash, False, (2.0,)),
        *((tx.hash, True, (2.0,)) for tx in others),
    }
    assert inbox.to_scrape(graph, deliveries) == []


def test_a_file_that_would_delete_is_refused(graph, folder):
    (folder / "txs_features.csv").write_text("txId,step,x\n1,1,0.5\n2,1,0.5\n")
    deliveries, before = receive(graph, folder, {}), snapshot(graph)
    (folder / "txs_features.csv").write_text("txId,step,x\n1,1,0.75\n")

    [delivery] = receive(graph, folder, deliveries).values()

    assert "would delete 1 transaction" in delivery.refused
    assert snapshot(graph) == before


@pytest.mark.long
def test_loose_files_in_any_order_give_the_graph_of_one_load(graph, txsift, folder, elliptic):
    txsift("load", elliptic)
    whole, deliveries = snapshot(graph), {}
    wipe(graph)

    for file in sorted(elliptic.iterdir()):  # the file of steps comes last
        shutil.copy(file, folder)
        deliveries = receive(graph, folder, deliveries)

    assert snapshot(graph) == whole


def test_files_that_are_still_arriving_are_left_for_later(tmp_path):
    for name in ("whole.csv", "growing.csv", "big.csv.part", ".hidden", "~$open.csv"):
        (tmp_path / name).write_text("hash\n")
    os.utime(tmp_path / "growing.csv", (0, 0))
    done = threading.Event()

    def copy():
        while not done.is_set():
            with (tmp_path / "growing.csv").open("a") as file:
                file.write("0")
            time.sleep(0.01)

    threading.Thread(target=copy).start()
    found = inbox.look(tmp_path, {}, 1)
    done.set()

    assert list(found) == ["whole.csv"]
