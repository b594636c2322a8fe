"""The desk and the case page in headless Chromium, at 800 px."""

import re

import pytest
from playwright.sync_api import expect

from tests.builders import build, rows
from tests.flows.desk.conftest import MARKUP
from tests.payments import address

LOCAL = ("http://127.0.0.1:", "file:")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(chromium, desk_server):
    """It fails its test on a script's error, or on a request to another host."""
    login = {"username": "ana", "password": desk_server.password}
    size, trouble = {"width": 800, "height": 800}, []
    with chromium.new_context(base_url=desk_server.url, http_credentials=login, viewport=size) as c:
        page = c.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", lambda sent: sent.url.startswith(LOCAL) or trouble.append(sent.url))
        yield page
    assert trouble == []


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") == 800
    assert page.locator("img").count() == 0


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_a_review_by_keyboard(txs, page, txsift, tmp_path):
    page.goto("/?category=model")
    shows(page, "5 open alerts")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    shows(page, f"Transaction {txs.first}")
    page.keyboard.press("n")
    page.keyboard.type(f"illicit? {MARKUP}")
    page.keyboard.press("Escape")

    page.route("**/api/decisions", lambda route: route.abort(), times=1)
    page.keyboard.press("i")
    shows(page, "The decision was not saved.")
    page.keyboard.press("i")
    shows(page, f"Transaction {txs.second}")
    shows(page, "Moved up: it shares a sender with")
    page.keyboard.press("u")
    shows(page, f"Transaction {txs.first}")
    shows(page, f"illicit? {MARKUP}")
    shows(page, "undone by ana")

    page.get_by_role("link", name=txs.ruled[:10]).click()
    shows(page, f"from {MARKUP} (scam)")
    page.get_by_role("link", name="Trace back").click()
    shows(page, "newly mined coins")
    search(page, f"https://mempool.space/address/{address('gang')}")
    shows(page, "Its wallet")
    page.get_by_role("link", name="Screen").click()
    shows(page, f"It belongs to {MARKUP}")
    search(page, "f" * 64)
    shows(page, "Unknown")
    search(page, "nonsense")
    shows(page, "neither a transaction's hash nor a Bitcoin address")

    txsift("label", txs.ruled, "illicit", "--note", "Confirmed")
    assert txsift("case", txs.ruled, "--out", tmp_path / "case.html").exit_code == 0
    page.goto((tmp_path / "case.html").as_uri())
    for part in (
        MARKUP,
        "tags.csv",
        "Confirmed",
        "Where its money came from",
        "run r",
        "Its block",
    ):
        shows(page, part)
    assert page.locator("a[href], script").count() == 0


def test_a_graph_without_hashes_dates_or_amounts(graph, page, txsift, tmp_path):
    page.goto("/")
    shows(page, "The graph is empty")
    odd = f"{MARKUP}/?&#"
    steps = {"a": 1, "b": 1, odd: 1, "d": 2}
    build(graph, steps=steps, flows=[("a", "b"), ("b", odd)], inputs=[("a", "purse")])
    page.goto("/")
    shows(page, "That does not mean that all is clean")
    alert = "SET t.score = 0.9, t.alert = true, t.reasons = 'It is odd', t.run = 'r'"
    rows(graph, f"MATCH (t:Tx) WHERE t.id IN $ids {alert}", ids=[odd, "d"])

    page.goto("/?until=1")
    shows(page, "1 open alert")
    assert page.get_by_label("BTC from").count() == 0
    page.locator("a.alert").click()
    shows(page, "Not known: this graph has no amounts")
    expect(page.get_by_role("link", name="Neo4j Browser")).to_have_attribute(
        "href", re.compile("cmd=edit&arg=MATCH")
    )
    page.locator("[data-expand=b]").click()
    expect(page.locator("#picture rect")).to_have_count(3)
    page.keyboard.press("l")
    shows(page, "is marked licit")
    shows(page, "No alert passes these filters")
    search(page, "purse")
    shows(page, "spends from it")
    assert txsift("case", odd, "--out", tmp_path / "case.html").exit_code == 0
    assert txsift("case", "none", "--out", tmp_path / "none.html").exit_code == 2
