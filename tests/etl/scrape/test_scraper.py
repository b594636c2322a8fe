"""Scraping as far as the staged tables, against local servers."""

import base64
import csv
import gzip
import json
import logging
import os
import pickle
import re
import signal
import socket
import time
import zlib
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl import chain
from etl.scrape import bitcoin_core, client, download, esplora
from etl.scrape.cache import ReplyCache
from etl.scrape.scraper import Scraper
from etl.scrape.server import Rate, ScrapeError, Server
from etl.tables import staged
from tests.etl import replies
from tests.etl.explorer import Explorer
from tests.etl.replies import AWKWARD_ROWS, awkward

HASHES = [tx.hash for tx in awkward()]
KINDS = ["esplora", "core"]


@pytest.fixture
def site():
    with Explorer(awkward()) as explorer:
        yield explorer


@pytest.fixture(scope="module")
def tables():
    with staged() as shared_tables:
        yield shared_tables


@pytest.fixture
def scrape(site, tables, tmp_path):
    def run(hashes=HASHES, kind="esplora", url=None, patience=3, **options):
        server = Server(kind, url or site.url, patience=patience, **options)
        with closing(Scraper(server, tmp_path)) as scraper:
            tables.sql.execute("DELETE FROM chain")
            scraper.transactions(hashes, tables)
        outcome = scraper.counts()
        rows = tables.sql.table("chain").select(*replies.ROW_COLUMNS).fetchall()
        listed = outcome["failed_file"] and scraper.failure_lists[0].read_text().splitlines()
        return SimpleNamespace(**outcome, rows=rows, causes=dict(csv.reader((listed or [])[1:])))

    return run


@pytest.fixture
def totals(site, tmp_path):
    def run(*addresses):
        with closing(Scraper(Server("esplora", site.url, patience=1), tmp_path)) as scraper:
            rows = list(scraper.totals(addresses))
            listed = "".join(path.read_text() for path in scraper.failure_lists)
            return SimpleNamespace(**scraper.counts(), rows=rows, listed=listed)

    return run


def many(site, count):
    txs = [replies.tx(str(n), pays=[(f"1A{n}", n)]) for n in range(count)]
    site.add(txs)
    return [tx.hash for tx in txs]


@pytest.mark.parametrize("kind", KINDS)
def test_rows_and_no_second_request_even_to_another_server(scrape, site, kind):
    assert scrape(kind=kind).rows == AWKWARD_ROWS
    assert len(site.requests) == (4 if kind == "esplora" else 1)
    with Explorer() as another:
        for other_kind in KINDS:
            again = scrape(kind=other_kind, url=another.url)
            assert (again.rows, again.cached, another.requests) == (AWKWARD_ROWS, 4, [])


def test_the_list_of_addresses_that_nodes_gave_before_version_22(scrape, site):
    site.core = {tx.hash: replies.encode(replies.core(tx, "addresses")) for tx in awkward()}
    assert scrape(kind="core").rows == AWKWARD_ROWS


def test_batches_hold_only_what_is_not_cached(scrape, site):
    hashes = many(site, 250)
    scrape(hashes[5:10], "core")
    assert len(scrape(hashes, "core").rows) == 250
    assert sorted(map(len, site.batches)) == [5, 45, 100, 100]
    assert sorted(call for batch in site.batches for call in batch) == sorted(
        [hash, 2] for hash in hashes
    )


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, b"Transaction not found"), "HTTP 404 'Transaction not found'"),
        ((400, b"Invalid hex string"), "HTTP 400 'Invalid hex string'"),
        ((200, b"<html>Sign in</html>"), "malformed"),
        ((200, b""), "truncated"),
        ((200, b"\xff\xfe"), "malformed"),
        ((200, b'{"x":' + b"[" * 100_000), "not what was asked for"),
        ((200, b'{"error": "busy"}'), "missing required field"),
        ((200, replies.encode(replies.esplora(awkward()[1]))), "describes another"),
        ((200, replies.encode(replies.esplora(awkward()[0], confirmed=False))), "not confirmed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_listed_and_asked_again(scrape, site, tmp_path, reply, cause):
    site.first(reply)
    first = scrape()
    assert (first.rows, first.failed, list(first.causes)) == (AWKWARD_ROWS[1:], 1, HASHES[:1])
    assert cause in first.causes[HASHES[0]]
    second = scrape()
    assert (second.rows, second.fetched, second.failed) == (AWKWARD_ROWS, 1, 0)
    assert not list(tmp_path.glob("*.csv"))


def test_a_nodes_answers_item_by_item(scrape, site):
    txs = [replies.core(tx) for tx in awkward()]
    del txs[1]["blocktime"], txs[2]["vin"][0]["prevout"]
    site.core = {tx["txid"]: replies.encode(tx) for tx in txs[1:]}
    result = scrape(kind="core")
    assert result.rows == AWKWARD_ROWS[3:]
    causes = ["No such mempool", "not confirmed", "version 25"]
    assert all(cause in said for cause, said in zip(causes, result.causes.values(), strict=True))


NO_INDEX = "No such mempool transaction. Use -txindex or provide a block hash"


@pytest.mark.parametrize(
    ("code", "message", "advice", "temporary"),
    [
        (-5, NO_INDEX, "start it with -txindex$", False),
        (-5, "Blockchain transactions are still in the process of being indexed", "later", True),
        (-28, "Loading block index", "not ready", True),
        (-32601, "Method not found", "full node", False),
        (-1, "Block not available (pruned data)", "is pruned", False),
    ],
)
def test_a_node_that_cannot_serve(scrape, site, code, message, advice, temporary):
    site.core, site.rpc_error = {}, {"code": code, "message": message}
    with pytest.raises(ScrapeError, match=advice) as refusal:
        scrape(kind="core")
    assert refusal.value.temporary is temporary


def test_a_pruned_node_is_not_told_to_add_an_index(scrape, site):
    site.core, site.rpc_error, site.pruned = {}, {"code": -5, "message": NO_INDEX}, True
    with pytest.raises(ScrapeError, match="is pruned") as refusal:
        scrape(kind="core")
    assert "txindex" not in str(refusal.value) and not refusal.value.temporary

    site.intercept = lambda request: (403, b"") if b"getblockchaininfo" in request.body else None
    with pytest.raises(ScrapeError, match=r"-txindex \(a pruned node cannot have one\)"):
        scrape(kind="core")


@pytest.mark.parametrize(
    ("kind", "status", "advice"),
    [
        ("esplora", 401, "check the user and password"),
        ("core", 401, "check the user and password"),
        ("esplora", 403, "block this machine"),
        ("core", 403, "^(?!.*password).*rpcallowip"),
        ("esplora", 407, "proxy"),
        ("esplora", 302, "final URL"),
    ],
)
def test_a_permanent_refusal_is_tried_only_once(scrape, site, kind, status, advice):
    site.intercept = lambda request: (status, b"", {"Location": f"{site.url}/elsewhere"})
    with pytest.raises(ScrapeError, match=advice) as refusal:
        scrape(kind=kind)
    assert (len(site.requests), refusal.value.temporary) == (1, False)


def test_a_permanent_fault_after_some_replies_is_in_the_outcome(scrape, site):
    site.intercept = lambda request: (401, b"") if len(site.requests) > 1 else None
    result = scrape()
    assert (result.rows, result.temporary) == (AWKWARD_ROWS[:1], False)
    assert "HTTP 401" in result.stopped


@pytest.mark.parametrize(
    "reply",
    [(501, b"Invalid transaction ID"), (200, b"not gzip", {"Content-Encoding": "gzip"})],
    ids=["501", "bad gzip"],
)
def test_a_permanent_fault_of_one_hash_is_not_retried(scrape, site, reply):
    site.first(reply)
    assert (list(scrape().causes), len(site.requests)) == (HASHES[:1], 4)


def test_a_server_that_only_fails_stops_the_scrape_as_temporary(scrape, site, monkeypatch):
    monkeypatch.setattr(client, "ATTEMPTS", 1)
    monkeypatch.setattr(download, "MAX_FAILURES_IN_A_ROW", 2)
    site.intercept = lambda request: (503, b"")
    with pytest.raises(ScrapeError, match=r"in a row .*HTTP 503.*later") as refusal:
        scrape()
    assert pickle.loads(pickle.dumps(refusal.value)).temporary


def test_a_silent_server_is_a_temporary_fault(scrape, site, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", (15, 0.02))
    site.latency = 0.5
    with pytest.raises(ScrapeError, match="ReadTimeout") as refusal:
        scrape(patience=0.01)
    assert refusal.value.temporary


@pytest.mark.parametrize(
    ("code", "temporary"), [(socket.EAI_NONAME, False), (socket.EAI_AGAIN, True)]
)
def test_a_host_name_that_does_not_resolve(scrape, monkeypatch, code, temporary):
    def fail(*arguments):
        raise socket.gaierror(code, "cannot resolve")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    with pytest.raises(ScrapeError, match="check the URL") as refusal:
        scrape()
    assert refusal.value.temporary is temporary


def test_mistakes_in_the_connection_settings_are_permanent(scrape, site, monkeypatch, tmp_path):
    https = site.url.replace("http", "https")
    with pytest.raises(ScrapeError, match="check that it serves https") as no_tls:
        scrape(url=https)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "absent.pem"))
    with pytest.raises(ScrapeError, match=r"Cannot send .*REQUESTS_CA_BUNDLE") as no_bundle:
        scrape(url=https)
    with pytest.raises(ScrapeError, match=r"Cannot send .*InvalidURL") as bad_host:
        scrape(url="http://.localhost")
    assert not any(error.value.temporary for error in (no_tls, no_bundle, bad_host))


def test_a_self_hosted_mempools_coinbase(scrape, site):
    reply = replies.esplora(awkward()[1])
    reply["vin"][0]["txid"] = reply["vout"][0]["scriptpubkey_address"] = ""
    site.esplora[HASHES[1]] = replies.encode(reply)
    assert scrape().rows == AWKWARD_ROWS


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("parent", "not a hash|txid"), ("address", "standard script"), ("inputs", r"\$\.vin")],
)
def test_an_impossible_transaction_is_not_cached(scrape, site, kind, fault, cause):
    reply = getattr(replies, kind)(awkward()[3])
    script = replies.STANDARD_SCRIPTS["p2tr"]
    if fault == "parent":
        reply["vin"][0]["txid"] = ""
    elif fault == "inputs":
        reply["vin"] = []
    else:
        reply["vout"] = [{"value": 0, "scriptpubkey": script, "scriptPubKey": {"hex": script}}]
    getattr(site, kind)[HASHES[3]] = replies.encode(reply)
    first = scrape(kind=kind)
    assert first.rows == AWKWARD_ROWS[:3] and re.search(cause, first.causes[HASHES[3]])
    site.add(awkward())
    assert scrape(kind=kind).fetched == 1


def changed_totals(confirmed=(), unconfirmed=(), **fields):
    reply = replies.address_stats("1A") | fields
    reply["chain_stats"].update(confirmed)
    reply["mempool_stats"].update(unconfirmed)
    return replies.encode(reply)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (changed_totals(electrum=True), "Electrum server"),
        (changed_totals({"spent_txo_sum": 901}), "spent more"),
        (changed_totals({"spent_txo_count": 6}), "spent more"),
        (changed_totals(unconfirmed={"spent_txo_sum": 641}), "spent more"),
        (changed_totals({"funded_txo_count": 0, "spent_txo_count": 0}), "no output"),
        (changed_totals({"spent_txo_count": 5}), "no output"),
        (changed_totals({"funded_txo_sum": 2 * chain.SUPPLY}), "21 million"),
        (changed_totals({"tx_count": 0}), "number of transactions"),
        (changed_totals({"tx_count": 8}), "number of transactions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_totals_that_cannot_be_true_are_refused_and_not_cached(
    totals, site, tmp_path, reply, cause
):
    site.addresses["1A"] = reply
    result = totals("1A", "1B")
    assert [row["address"] for row in result.rows] == ["1B"] and cause in result.listed
    with closing(ReplyCache(tmp_path)) as cache:
        assert cache.keys == {"esplora/address/1B"}


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 10**9), max_size=3), st.integers(0, 3))), st.data()
)
def test_the_totals_of_any_real_history_are_accepted(history, data):
    reply, unspent = replies.address_stats("1A"), []
    mined = data.draw(st.integers(0, len(history)))
    for name, txs in {"chain_stats": history[:mined], "mempool_stats": history[mined:]}.items():
        stats = reply[name] = dict.fromkeys(reply[name], 0)
        for received, spends in txs:
            spent, unspent = unspent[:spends], unspent[spends:] + received
            stats["tx_count"] += bool(spent or received)
            for side, amounts in {"funded": received, "spent": spent}.items():
                stats[f"{side}_txo_count"] += len(amounts)
                stats[f"{side}_txo_sum"] += sum(amounts)
    row = esplora.TOTALS.read("1A", replies.encode(reply))
    assert row["balance"] + row["unconfirmed_received"] - row["unconfirmed_sent"] == sum(unspent)


def test_a_cached_reply_that_is_now_refused_is_fetched_again(totals, site, tmp_path):
    site.addresses["1A"] = changed_totals({"funded_txo_sum": 600}, electrum=True)
    with closing(ReplyCache(tmp_path)) as cache:
        cache.store({"esplora/address/1A": site.addresses["1A"]}, {})
    refused = totals("1A")
    assert (refused.rows, refused.cached, refused.failed) == ([], 0, 1)
    assert "Electrum server" in refused.listed

    site.addresses.clear()
    fetched, cached = totals("1A"), totals("1A")
    assert [row["received"] for row in fetched.rows + cached.rows] == [900, 900]
    assert (fetched.fetched, fetched.cached, cached.cached, len(site.requests)) == (1, 0, 1, 2)


def test_a_mempool_without_an_address_index(totals, site):
    site.intercept = lambda request: (405, b"Address lookups cannot be used with this backend.")
    with pytest.raises(ScrapeError, match="has no address index") as refusal:
        totals("1A", "1B")
    assert (len(site.requests), refusal.value.temporary) == (1, False)


@pytest.mark.parametrize("kind", KINDS)
def test_the_limit_on_the_objects_in_a_reply(scrape, site, kind):
    getattr(site, kind)[HASHES[0]] = b'{"vout":[%b{}]}' % (b"{}," * client.MAX_OBJECTS)
    result = scrape(kind=kind)
    assert result.rows == AWKWARD_ROWS[1:] and "500,000 JSON objects" in result.causes[HASHES[0]]


def test_a_server_that_is_not_running(scrape):
    with Explorer() as gone:
        pass
    with pytest.raises(ScrapeError, match="check the URL") as refusal:
        scrape(url=gone.url)
    assert refusal.value.temporary


@pytest.mark.parametrize("status", [200, 404])
def test_a_web_site_in_place_of_the_api(scrape, site, status):
    site.intercept = lambda request: (status, b"<html>Explorer</html>")
    with pytest.raises(ScrapeError, match="ends in /api") as refusal:
        scrape(many(site, 300))
    assert not refusal.value.temporary
    assert len(site.requests) <= download.MAX_FAILURES_IN_A_ROW + 2 * client.WORKERS


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "fault",
    [
        (429, b'{"error": "Too Many Requests", "message": "Blockstream Explorer API NOTICE"}'),
        (429, b"", {"Retry-After": "soon"}),
        (408, b""),
        (503, b"Work queue depth exceeded"),
        (200, b'{"txid', {"Content-Length": 500}),
    ],
    ids=["429", "invalid Retry-After", "408", "503", "cut short"],
)
def test_backing_off_for_longer_each_time(scrape, site, kind, fault):
    site.first(fault, fault)
    assert scrape(kind=kind, patience=5).rows == AWKWARD_ROWS
    first, second = (b - a for a, b in pairwise(site.arrivals[:3]))
    assert first >= 0.05
    assert second >= 0.1


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_every_request_back(scrape, site, as_date):
    until = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    site.first((429, b"", {"Retry-After": until if as_date else 3600}))
    with pytest.raises(ScrapeError, match=r"pause of 3,[56]\d\d s"):
        scrape()
    site.first((429, b"", {"Retry-After": "0.4"}))
    assert scrape().rows == AWKWARD_ROWS
    assert site.arrivals[2] - site.arrivals[1] >= 0.4


def test_429_for_ever_stops_with_what_there_is_and_resumes(scrape, site):
    site.intercept = lambda request: (429, b"") if len(site.requests) > 1 else None
    first = scrape(patience=0.3)
    assert (first.rows, list(first.causes)) == (AWKWARD_ROWS[:1], HASHES[1:])
    assert "HTTP 429" in first.stopped and first.temporary
    site.first()
    second = scrape()
    assert (second.rows, second.temporary) == (AWKWARD_ROWS, False)
    assert site.requests.count(f"/tx/{HASHES[0]}") == 1


@pytest.mark.parametrize("reply", [(500, b"oops"), (None, b"")], ids=["500", "hangs up"])
def test_one_hash_that_always_fails_holds_up_no_other(scrape, site, reply):
    site.intercept = lambda request: reply if HASHES[1] in request.path else None
    result = scrape()
    assert (list(result.causes), result.stopped, len(result.rows)) == ([HASHES[1]], None, 3)
    assert site.requests.count(f"/tx/{HASHES[1]}") == client.ATTEMPTS


def test_the_limit_on_a_reply_counts_unpacked_bytes(scrape, site, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY", 2**16)
    site.first((200, gzip.compress(b" " * 2**20), {"Content-Encoding": "gzip"}))
    assert "over the limit" in scrape().causes[HASHES[0]]


def test_a_batch_that_is_too_large_is_split(scrape, site, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY", max(map(len, site.core.values())) + 100)
    assert scrape(kind="core").rows == AWKWARD_ROWS


def test_requests_run_concurrently(scrape, site):
    site.latency = 0.1
    scrape(many(site, 21))
    assert site.busiest(0.1) > 1


def test_never_over_the_rate_even_when_some_requests_are_held_up(scrape, site, monkeypatch):
    send, delays = client.HTTPAdapter.send, iter([0, 0.5, 0.45, 0.4, 0.35])

    def held_up(*arguments, **options):
        time.sleep(next(delays, 0))
        return send(*arguments, **options)

    monkeypatch.setattr(client.HTTPAdapter, "send", held_up)
    assert scrape(many(site, 45), rate="20/s").failed == 0
    assert site.busiest(1) <= 20


def test_an_interrupt_loses_no_finished_request(scrape, site):
    hashes, site.latency = many(site, 150), 0.02

    def interrupt(request):
        if len(site.requests) == 40:
            os.kill(os.getpid(), signal.SIGINT)

    site.intercept = interrupt
    with pytest.raises(KeyboardInterrupt):
        scrape(hashes, rate="300/s")
    assert len(site.requests) < 150
    assert len(scrape(hashes).rows) == 150
    assert sorted(site.requests) == sorted(f"/tx/{hash}" for hash in hashes)


@pytest.mark.parametrize("kind", KINDS)
def test_credentials_reach_the_server_and_nothing_else(scrape, site, tmp_path, caplog, kind):
    logging.getLogger("etl.scrape").addHandler(caplog.handler)
    caplog.set_level(logging.INFO, "etl.scrape")
    url = site.url.replace("//", "//jo:sesame%2F1@") + "/sesame-in-path?key=sesame-in-query"
    echo = b"bad key sesame-in-query at /sesame-in-path for sesame/1"
    site.first((503, echo), (400, echo))
    results = [scrape(kind=kind, url=url), scrape(kind=kind, url=url)]
    logging.getLogger("etl.scrape").removeHandler(caplog.handler)
    assert results[1].rows == AWKWARD_ROWS
    assert site.headers[0]["Authorization"] == "Basic " + base64.b64encode(b"jo:sesame/1").decode()
    assert site.requests[0].startswith("/sesame-in-path")
    assert site.requests[0].endswith("?key=sesame-in-query")
    with closing(ReplyCache(tmp_path)) as cache, cache._cache.responses.connection() as sql:
        stored = [
            (k, zlib.decompress(v)) for k, v in sql.execute("SELECT key, value FROM responses")
        ]
    assert "HTTP 503" in caplog.text
    assert "bad key" in str(results[0].causes)
    assert "sesame" not in f"{stored} {results} {caplog.text} {Server(kind, url)!r}"


@pytest.mark.parametrize(
    "url", ["blockstream.info/api", "ftp://host", "http://jo:se/same@host", "http://jo:12#sesame@h"]
)
def test_a_bad_url_is_not_echoed(url):
    with pytest.raises(ScrapeError, match="URL is not like") as refusal:
        Server("core", url)
    assert "same" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "rate", "limit"),
    [
        ("https://blockstream.info/api", None, Rate(700, 3600)),
        ("https://explorer.example/api", None, Rate(5, 1)),
        ("http://127.0.0.1:3000", None, None),
        ("http://localhost:3000", "60 per Minute", Rate(60, 60)),
        ("http://localhost:3000", "0.5/s", Rate(1, 2)),
        ("http://localhost:3000", "8", Rate(8, 1)),
        ("https://explorer.example/api", "none", None),
    ],
)
def test_limits(url, rate, limit):
    assert Server("esplora", url, rate).limit() == limit


@pytest.mark.parametrize("rate", ["0/s", "-1", "fast", "5/week", "5/ms"])
def test_a_bad_rate(rate):
    with pytest.raises(ScrapeError, match="not like 5/s"):
        Server("esplora", "http://localhost", rate)


def test_a_long_scrape_says_so_and_points_to_quicker_routes(scrape, site, monkeypatch):
    said = []
    monkeypatch.setattr(download.log, "info", lambda text, *values: said.append(text % values))
    site.first((401, b""))
    with pytest.raises(ScrapeError):
        scrape([f"{n:064x}" for n in range(2_000)], rate="7/hour")
    assert "2,000 transactions" in said[0]
    assert "12 days" in said[0]
    assert "BigQuery" in said[1]


def test_a_proxy_is_used(scrape, site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Explorer() as behind:
        assert (scrape(url=behind.url).rows, behind.requests) == (AWKWARD_ROWS, [])


def test_a_cache_that_is_full_or_damaged(scrape, tmp_path):
    with closing(ReplyCache(tmp_path)) as cache, cache._cache.responses.connection() as sql:
        sql.execute("PRAGMA max_page_count = 1")
        with pytest.raises(ScrapeError, match="disk is not full"):
            cache.store({"k": os.urandom(2**16)}, {})
    cache.path.write_bytes(b"not a database" * 100)
    with pytest.raises(ScrapeError, match="move it away"):
        scrape()


def test_an_address_is_escaped_in_the_url_and_in_the_list_of_failures(site, tmp_path):
    site.first((400, b"Invalid Bitcoin address"))
    with closing(Scraper(Server("esplora", site.url), tmp_path)) as scraper:
        assert list(scraper.totals(["=1/2?"])) == []
    assert site.requests == ["/address/%3D1%2F2%3F"]
    assert scraper.failure_lists[0].read_text().splitlines()[1].startswith("'=1/2?,HTTP 400")


def test_a_cache_of_format_1_still_opens(tmp_path):
    record = b"\x82\xa8_content\xc4\x02{}\xaacreated_at\xb92024-05-01T00:00:00+00:00"
    with closing(ReplyCache(tmp_path)) as cache, cache._cache.responses.connection() as sql:
        sql.execute("INSERT INTO responses VALUES ('k', ?, NULL)", [zlib.compress(record)])
        assert (cache.get("k").content, cache.get("k").created_at.year) == (b"{}", 2024)


@pytest.mark.parametrize(("kind", "name"), [("esplora", "esplora-tx"), ("core", "core-tx-prevout")])
def test_recorded_transactions(scrape, site, shared, kind, name):
    recorded = {}
    for path in (shared / "data" / "explorer-replies" / name).iterdir():
        text = path.read_bytes().strip()
        tx = json.loads(text, parse_float=lambda btc: int(btc.replace(".", "")))
        recorded[tx["txid"]] = tx
        # Those from a node were cut from blocks, and so lack the block's time.
        site.esplora[tx["txid"]] = text
        site.core[tx["txid"]] = text[:-1] + b',"blocktime":1700000000}'
    rows = [chain.Transaction(*row, None) for row in scrape(list(recorded), kind).rows]
    assert len(rows) == 8
    for row, tx in zip(rows, recorded.values(), strict=True):
        addressed = [out["value"] for out in tx["vout"] if "address'" in str(out)]
        assert (row.fee, row.size) == (tx.get("fee", 0), tx["size"])
        assert sum(paid["value"] for paid in row.outputs if paid["address"]) == sum(addressed)
        assert len(row.spends) == len([coin for coin in tx["vin"] if coin.get("prevout")])


def test_other_recorded_replies(shared):
    folder = shared / "data" / "explorer-replies"
    old = (folder / "core-tx-old" / "coinbase-p2pk-verbosity1.json").read_bytes()
    row = bitcoin_core.TRANSACTIONS.read(json.loads(old)["txid"], old)
    assert (row.value, row.outputs) == (50 * chain.COIN, [(None, 50 * chain.COIN)])
    genesis = (folder / "esplora-address" / "address-genesis.json").read_bytes()
    totals = esplora.TOTALS.read("1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa", genesis)
    assert (totals["balance"], totals["unspent_tx_count"]) == (5_710_665_717, 67_955)


def test_recorded_replies_of_a_self_hosted_mempool(shared):
    coinbase = (shared / "cases" / "mempool-coinbase.json").read_bytes()
    row = esplora.TRANSACTIONS.read(json.loads(coinbase)["txid"], coinbase)
    assert (row.value, row.fee, len(row.outputs)) == (312_500_000, 0, 2)
    address = (shared / "cases" / "mempool-electrum-address.json").read_bytes()
    with pytest.raises(client.Failure, match="Electrum"):
        esplora.TOTALS.read(json.loads(address)["address"], address)
