import csv
import os
import shutil
import threading
import time
from pathlib import Path

import pytest

from cypher.errors import TxsiftError
from etl.simulate.formats import write_export
from etl.simulate.timeline import chain
from flows.monitor import inbox
from flows.monitor import state as ledger
from flows.settings import Settings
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
def monitor(prefect, folder):
    from flows.monitor import monitor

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


def test_alerts_are_issued_once_and_stay_as_they_were(monitor, folder, graph, prefect):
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
    second = monitor()
    assert second["trained"] is None
    assert len(issued(second["alerts"])) == 20
    assert set(issued(second["alerts"])) <= {tx.hash for tx in FIFTH}
    shown = artifacts(prefect, latest_run(prefect, "txsift-monitor").id)["txsift-alerts"]
    assert [row["id"] for row in shown] == issued(second["alerts"])

    label(folder, "verdicts.csv", [tx for tx in FIFTH[:100] if tx.labelled])
    retrained = monitor()
    assert retrained["trained"] not in (None, first["trained"]) and retrained["alerts"] is None

    kept = second["alerts"].rename(folder.parent / "taken-away.csv")
    export(folder, "evening.json", FIFTH[100:])
    third = monitor()
    assert set(issued(third["alerts"])).isdisjoint(issued(kept))
    assert retrained["trained"] in third["alerts"].read_text()
    assert first["alerts"].read_text() == text


def test_an_unconfirmed_hash_is_asked_for_again_and_gets_its_label(
    monitor, folder, graph, monkeypatch
):
    *confirmed, late = SIXTH[:5]
    with Explorer(confirmed) as explorer:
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
        assert explorer.requests == [f"/tx/{late.hash}"]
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


@pytest.mark.parametrize("dying_in", ["issue", "publish"])
def test_a_run_that_dies_loses_no_alert_and_repeats_none(
    monitor, folder, graph, monkeypatch, dying_in
):
    history(folder)
    method = getattr(ledger.Ledger, dying_in)

    def die_once_scored(self, *arguments):
        if self.draft.exists():
            raise RuntimeError("power cut")
        return method(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(ledger.Ledger, dying_in, die_once_scored)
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


@pytest.mark.parametrize("backwards", [False, True])
def test_loose_files_in_any_order_give_the_graph_of_one_load(
    graph, txsift, folder, elliptic, backwards
):
    txsift("load", elliptic)
    whole, deliveries = snapshot(graph), {}
    wipe(graph)

    for file in sorted(elliptic.iterdir(), reverse=backwards):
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
