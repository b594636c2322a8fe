from types import SimpleNamespace

import httpx
import pytest

from flows.desk import alerts, desk, ranking
from flows.desk.server import open_desk
from flows.settings import Settings
from tests.builders import rows
from tests.payments import address, load_files, load_txs, pay

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A reply waits for the newest queue, however slow the machine."""
    monkeypatch.setattr(alerts, "PATIENCE", 60)
    monkeypatch.setattr(ranking, "PATIENCE", 60)
    monkeypatch.setattr(desk, "HEAD_START", 0)


@pytest.fixture
def desk_server(txsift):
    with open_desk(Settings(desk_port=0)) as served:
        yield served


@pytest.fixture
def client(desk_server):
    login = "ana", desk_server.password
    with httpx.Client(base_url=desk_server.url, auth=login, timeout=120) as client:
        yield client


@pytest.fixture
def txs(graph, tmp_path):
    """By name. `paid` pays a gang, `ruled` spends that, and the model alerts on five others.

    `first`, `second` and `third` have one sender. `peel` and `peeled` are a peeling chain.
    """
    senders = {"first": "mule", "second": "mule", "third": "mule", "other": "shop"}
    senders |= {"ruled": "gang", "peel": "saver"}
    mined = {name: pay(f"for {name}", **{who: 10**8}) for name, who in senders.items()}
    txs = {
        name: pay(name, coin.outputs, day + 1, **{f"to_{name}": 10**7 * (day + 1)})
        for day, (name, coin) in enumerate(mined.items())
    }
    txs["peel"] = pay("peel", mined["peel"].outputs, 6, rest=9 * 10**7, cut=10**6)
    txs["peeled"] = pay("peeled", txs["peel"].outputs[:1], 7, rest2=8 * 10**7, cut2=10**6)
    load_txs(graph, tmp_path, [*mined.values(), *txs.values()])
    (tmp_path / "tags.csv").write_text(f"address,name,category\n{address('gang')},{MARKUP},scam\n")
    load_files(graph, tmp_path / "tags.csv")
    scores = {"first": 0.9, "other": 0.8, "peel": 0.7, "second": 0.6, "peeled": 0.5, "third": 0.4}
    rows(graph, "MATCH (t:Tx) SET t.score = 0.01, t.alert = false, t.run = 'r'")
    rows(
        graph,
        "UNWIND $scores AS row MATCH (t:Tx {id: row[0]}) SET t.score = row[1], "
        "t.alert = row[1] >= 0.5, t.reasons = CASE WHEN row[1] >= 0.5 THEN $reasons END",
        scores=[[txs[name].hash, score] for name, score in scores.items()],
        reasons=f"It is odd (usual: 1). See transaction {txs['ruled'].hash}; It is large",
    )
    hashes = {name: tx.hash for name, tx in (txs | {"paid": mined["ruled"]}).items()}
    return SimpleNamespace(**hashes, names={hash: name for name, hash in hashes.items()})
