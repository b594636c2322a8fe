"""Scraped cases get the context that the model reads, or no score."""

import json

import pandas as pd
import pytest

from etl.simulate.formats import write_export
from etl.simulate.timeline import chain
from ml import export
from ml.features import named_features
from tests import chains
from tests.builders import rows, wipe
from tests.etl.explorer import Explorer
from tests.ml.simulated import refusal, reply, scored

TXS = chain(0, 6, 150)
CASES = [tx.hash for tx in TXS[750::6]]


@pytest.fixture
def site():
    with Explorer(TXS) as explorer:
        yield explorer


@pytest.fixture
def cases(tmp_path):
    (tmp_path / "deposits.txt").write_text("\n".join(CASES))
    return tmp_path / "deposits.txt"


def test_scraped_cases_score_as_in_the_full_graph(trained, txsift, graph, site, cases, tmp_path):
    chains.use(trained)
    write_export(tmp_path / "export", TXS)
    reply(txsift, "load", tmp_path / "export" / "transactions.json")
    expected = export.arrivals(graph, CASES, ()).features
    assert expected["largest_receiver_uses"].max() == 20, "some past must need paging"
    reply(txsift, "ml", "score")
    scores = {hash: score for hash, score in chains.scores(graph).items() if hash in CASES}
    wipe(graph)

    partial = txsift("scrape", cases, "--esplora", site.url, "--budget", 30)
    assert (partial.exit_code, len(site.requests)) == (3, len(CASES) + 30)
    assert "at most 30" in partial.stderr.splitlines()[0]
    assert "budget" in (tmp_path / "workspace" / "scrape" / "failed-context.csv").read_text()
    digests = {step.digest for step in graph.steps()} | {"0" * 64}
    assert reply(txsift, "scrape", "--esplora", site.url)["context"] > len(CASES)
    assert {step.digest for step in graph.steps()} <= digests, "context outdates no run"
    assert len(site.requests) == len(set(site.requests))

    pd.testing.assert_frame_equal(export.arrivals(graph, CASES, ()).features, expected)
    assert set(scored(txsift, tmp_path / "scores.csv")["hash"]) == set(CASES)
    assert chains.scores(graph) == scores
    [(context,)] = rows(graph, "MATCH (t:Tx {context: true}) RETURN max(t.hash)")
    assert "another's context" in refusal(txsift, "ml", "explain", context)
    cases.write_text(context)
    reply(txsift, "load", cases)
    assert "lacks the context" in refusal(txsift, "ml", "explain", context)
    reply(txsift, "scrape", "--esplora", site.url)
    assert reply(txsift, "ml", "explain", context)["score"] > 0


def test_scoring_fetches_what_is_lacking_or_refuses(
    trained, txsift, graph, site, cases, monkeypatch
):
    chains.use(trained)
    reply(txsift, "scrape", cases, "--esplora", site.url, "--hops", 0)
    assert len(site.requests) == len(CASES)
    assert "25 transactions lack the context" in refusal(txsift, "ml", "score")
    assert named_features(export.subgraph(graph, graph.steps()[-1].step))["fan_out"].min() != 0

    # A node gives the parents, but has no index of addresses, and nor has this Esplora.
    reply(txsift, "scrape", "--node", site.url)
    site.has_histories = False
    assert "no index of addresses" in txsift("scrape", "--esplora", site.url).stderr
    assert "Name an Esplora" in refusal(txsift, "ml", "score")
    assert chains.scores(graph) == {}

    site.has_histories = True
    cases.write_text("\n".join(CASES[:5]))
    reply(txsift, "scrape", cases, "--esplora", site.url)
    some = txsift("ml", "score", "--json")
    assert (some.exit_code, json.loads(some.stdout)["without_context"]) == (3, 20)
    monkeypatch.setenv("TXSIFT_ESPLORA_URL", site.url)
    assert reply(txsift, "ml", "score")["transactions"] == len(CASES)


def test_context_that_only_one_class_has_is_not_trained_on(txsift, site, tmp_path):
    write_export(tmp_path / "licit", [tx for tx in TXS if not tx.illicit])
    write_export(tmp_path / "illicit", [tx for tx in TXS if tx.illicit])
    reply(txsift, "load", tmp_path / "licit")
    reply(txsift, "scrape", tmp_path / "illicit" / "cases.csv", "--node", site.url, "--hops", 1)

    run = reply(txsift, "ml", "train", "--no-compare")

    assert run["context"] == [1, False, False] and "only 1 hop of parents" in run["notes"][-1]
    trees = tmp_path / "workspace" / "runs" / run["run"] / "detector" / "trees.json"
    columns = json.loads(trees.read_text())["columns"]
    assert "hop1_hours" in columns
    assert not [name for name in columns if name.startswith(("hop2", "main_", "upstream"))]
