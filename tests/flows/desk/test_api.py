"""The desk through its JSON API."""

import json
import stat

import httpx
import pytest

from cypher.errors import GraphError
from cypher.graph import Graph, connect
from cypher.investigate import reviews
from etl.verdicts import record_pending
from flows.desk.server import open_desk
from flows.settings import Settings
from ml import export
from tests.builders import build, rows
from tests.etl.explorer import Explorer
from tests.payments import address, pay, tag_file
from tests.processes import until

RECORDS = "MATCH (r:LabelRecord)-[:LABELS]->(t) RETURN t.id, r.number, r.class, r.author, r.note"


def queue(client, txs, **filters):
    groups = client.get("/api/alerts", params=filters).json()["groups"]
    return [[txs.names[alert["id"]] for alert in group["alerts"]] for group in groups]


def decide(client, tx, decision, **more):
    reply = client.post("/api/decisions", json={"transaction": tx, "decision": decision, **more})
    assert reply.status_code == 201, reply.text
    return reply.json()["key"]


def recorded(graph):
    until(lambda: not graph.read("reviews/pending")[0]["keys"])
    return rows(graph, RECORDS)


def test_the_queue_groups_and_filters(txs, client):
    by_rule, by_model = [["ruled"], ["paid"]], [["first", "second"], ["other"], ["peel", "peeled"]]
    assert queue(client, txs) == by_rule + by_model
    assert queue(client, txs, category="Scam") == by_rule
    assert queue(client, txs, min_btc="0,2", max_btc=0.4, since="") == [["other"], ["second"]]
    day = client.get(f"/api/transactions/{txs.other}").json()["when"][:10]
    assert queue(client, txs, since=day, until=day) == [["other"]]
    assert queue(client, txs, group=txs.second) == [["first", "second"]]
    assert queue(client, txs, page=2) == queue(client, txs, state="licit") == []
    for name, wrong in {"since": "1/2/24", "min_btc": "1,000", "category": "x", "page": 0}.items():
        reply = client.get("/api/alerts", params={name: wrong})
        assert reply.status_code == 422 and (f"{wrong}" in reply.text or name in reply.text)


def test_a_verdict_ranks_the_rest_again_and_becomes_a_label(txs, client, graph, txsift):
    scores = rows(graph, "MATCH (t:Tx) RETURN t.id, t.score")
    key = decide(client, f"https://mempool.space/tx/{txs.first}", "illicit", note="' }) DELETE t")

    assert queue(client, txs, category="model")[0] == ["second"]
    [[raised]] = [g["alerts"] for g in client.get("/api/alerts?category=feedback").json()["groups"]]
    moved = {"up": True, "relation": "shares a sender with", "by": txs.first, "verdict": "illicit"}
    assert (raised["id"], raised["moved"], raised["score"]) == (txs.third, moved, 0.4)
    assert recorded(graph) == {(txs.first, 1, "illicit", "ana", "' }) DELETE t")}
    assert json.loads(txsift("label", txs.first, "--json").stdout)["label"] == "illicit"
    assert rows(graph, "MATCH (t:Tx) RETURN t.id, t.score") == scores

    client.delete(f"/api/decisions/{key}")
    assert queue(client, txs, category="model")[0] == ["first", "second"]
    assert len(recorded(graph)) == 2 and txs.first not in set(export.labels(graph)["id"])
    decide(client, txs.first, "licit")
    decide(client, txs.peel, "later")
    assert queue(client, txs, category="model") == [["other"], ["peeled"], ["second"]]
    assert queue(client, txs, state="later") == [["peel"]]


def test_verdicts_outlast_a_load_a_restart_and_a_second_reviewer(txs, server, txsift, monkeypatch):
    monkeypatch.setattr("flows.desk.desk.record_pending", lambda graph, scratch: None)
    with connect(server.uri, "neo4j", server.password) as load, load.writer():
        for author, decision in (("ana", "illicit"), ("bö", "licit")):
            with open_desk(Settings(desk_port=0)) as desk:
                client = httpx.Client(base_url=desk.url, auth=(author, desk.password), timeout=120)
                decide(client, txs.other, decision)
                assert queue(client, txs, state=decision) == [["other"]]
                history = client.get(f"/api/transactions/{txs.other}").json()["history"]
        assert not rows(load, RECORDS)

    assert [(one["author"], one["state"]) for one in history] == [
        ("ana", "replaced"),
        ("bö", "holds"),
    ]
    said = json.loads(txsift("label", txs.other, "--json").stdout)
    assert (said["label"], [one["author"] for one in said["history"]]) == ("licit", ["ana", "bö"])


def test_undo_brings_back_a_data_sets_label_and_a_crash_doubles_no_record(graph, monkeypatch):
    build(graph, steps={"a": 1}, classes={"a": 0})
    review, write = reviews.add(graph, "a", "illicit", "ana", None, None), Graph.write

    def die_at_the_end(self, name, **values):
        if name == "reviews/done":
            raise GraphError
        return write(self, name, **values)

    for label, corrected, count in (("illicit", True, 2), ("licit", False, 3)):
        assert reviews.decisions(graph, ["a"])["a"].state == label
        with monkeypatch.context() as patch, pytest.raises(GraphError):
            patch.setattr(Graph, "write", die_at_the_end)
            record_pending(graph, None)
        record_pending(graph, None)
        found = reviews.decisions(graph, ["a"])["a"]
        assert (found.label, found.corrected, len(found.records)) == (label, corrected, count)
        reviews.undo(graph, review.key, "bo")


def test_an_exchange_screens_a_deposit_that_is_not_loaded(txsift, tmp_path, monkeypatch):
    mined = pay("mined", gang=50_000)
    deposit = pay("deposit", mined.outputs, 1, desk=40_000)
    txsift("load", tag_file(tmp_path / "tags.csv", gang="scam"))
    with Explorer([mined]) as explorer:
        monkeypatch.setenv("TXSIFT_ESPLORA_URL", explorer.url)
        explorer.broadcast(deposit)
        with open_desk(Settings(desk_port=0)) as desk:
            login = {"Authorization": f"Bearer {desk.password}"}
            client = httpx.Client(base_url=desk.url, headers=login, timeout=120)
            for confirmed in (False, True):
                reply = client.post("/api/screen", json={"subjects": [deposit.hash, "0" * 64]})
                found = [(one["alert"], one["confirmed"]) for one in reply.json()["results"]]
                assert found == [(True, confirmed), (None, None)]
                explorer.add([deposit])
            assert client.get("/api/trace", params={"q": mined.hash}).json()["satoshis"] == 50_000
            assert client.get(f"/api/wallets/{address('gang')}").json()["tags"][0]["name"] == "gang"
            described = client.get("/openapi.json").json()
            assert "/api/screen" in described["paths"] and described["security"]
        assert txsift("case", deposit.hash, "--out", tmp_path / "case.html").exit_code == 0
    assert "from gang (scam)" in (tmp_path / "case.html").read_text()


def test_only_its_own_user_and_its_own_pages_get_in(txs, client, desk_server, graph):
    body = {"transaction": txs.first, "decision": "licit"}

    def status(**given):
        return client.post("/api/decisions", **{"json": body} | given).status_code

    assert httpx.get(desk_server.url).status_code == status(auth=("ana", "wröng")) == 401
    assert status(headers={"Host": "attacker.example"}) == 400
    assert status(headers={"Origin": "http://127.0.0.1:1"}) == 403
    assert status(headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}) == 403
    assert status(json=body | {"note": "x" * 2**20}) == 413
    assert status(json=body | {"decision": "maybe"}) == 422
    assert status(json=None, content=b'{"transaction": "\\ud800"}') == 422
    assert status(json=body | {"transaction": "none"}) == 404
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=link).status_code == 200
    assert client.get("/report", params={"run": "../.."}).status_code == 404
    assert not rows(graph, "MATCH (review:TxsiftReview) RETURN review.key")
    assert stat.S_IMODE((Settings().path("desk") / "password").stat().st_mode) == 0o600
