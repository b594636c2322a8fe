"""`txsift follow`, from local servers into a real graph."""

import copy
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest

from cypher.counts import stats
from cypher.graph import Graph
from etl.simulate.timeline import START, WINDOW, chain
from flows.live import following
from flows.live.state import MonitorState
from flows.settings import Settings
from tests import chains
from tests.builders import rows, snapshot, wipe
from tests.etl import replies
from tests.etl.explorer import Explorer
from tests.ml.simulated import refusal, reply

FIRST_TIME = START + 5 * WINDOW - 1800  # so that the blocks lie in two steps
TXS = copy.deepcopy(chain(0, 6, 150))[720:895]
BLOCKS = [TXS[at : at + 26] for at in range(0, len(TXS), 26)]  # most need two of Esplora's pages
for number, block in enumerate(BLOCKS):
    for tx in block:
        tx.time = FIRST_TIME + 600 * number
FIRST = replies.height(TXS[0])
PROGRESS = """MATCH (n:Tx|TxsiftBlock)
    RETURN n.height, n.state, n:TxsiftBlock AND n.hash IS NULL, n.unscored, n.unissued, count(*)"""
EVERYTHING = "MATCH (t:Tx) RETURN t.hash"


@pytest.fixture
def site():
    with Explorer() as explorer:
        yield explorer


@pytest.fixture
def follow(trained, txsift, site):
    chains.use(trained)
    return lambda *more, kind="--node": reply(txsift, "follow", "--once", kind, site.url, *more)


def rival(number):
    """Another block for this height: with some of the next one's transactions, and a new one."""
    time, kept = BLOCKS[number][0].time, BLOCKS[min(number + 1, len(BLOCKS) - 1)][:15]
    new = replace(BLOCKS[number][0], hash=f"{number + 1:064x}")
    return [new, *(replace(tx, time=time) for tx in kept)]


def standing():
    """How often each alert was issued, less how often it was withdrawn."""
    issued, withdrawn = (
        Counter(
            hash
            for path in Settings().workspace.glob(files)
            for hash in pd.read_csv(path, dtype=str)["hash"]
        )
        for files in ("alerts/*.csv", "alerts/withdrawn/*.csv")
    )
    assert not withdrawn - issued
    return issued - withdrawn


def state(graph):
    records = rows(graph, "MATCH (r)-[:LABELS]->(t) RETURN t.id, labels(t), properties(r)")
    return snapshot(graph), stats(graph), graph.steps(), records, standing()


def test_reorganisations_of_depth_1_to_6_end_as_an_undisturbed_run(
    follow, txsift, graph, site, tmp_path
):
    site.mine(BLOCKS)
    first = follow("--from", FIRST)
    alerts = rows(graph, "MATCH (t:Tx {alert: true}) RETURN t.hash, 1")
    assert (first["blocks"], first["scored"]) == (7, len(TXS))
    assert set(standing().items()) == alerts and len(alerts) > 7
    quiet = [tx.hash for tx in BLOCKS[-1] if (tx.hash, 1) not in alerts]
    (tmp_path / "cases.csv").write_text(
        f"id,hash,label\nmine,{quiet[0]},licit\nx,{quiet[-1]},illicit"
    )
    reply(txsift, "load", tmp_path / "cases.csv")
    assert follow()["blocks"] == 0
    undisturbed = state(graph)

    for depth in range(1, 7):
        kind, fork = ["--node", "--esplora"][depth % 2], len(BLOCKS) - depth
        site.mine([rival(fork)])
        assert follow(kind=kind)["orphaned"] == depth
        best = {(tx.hash,) for block in [*BLOCKS[:fork], rival(fork)] for tx in block}
        assert rows(graph, EVERYTHING) == best
        assert {(hash,) for hash in standing()} <= best
        site.mine(BLOCKS[fork:])
        assert follow(kind=kind)["blocks"] == depth
        assert state(graph) == undisturbed


def test_a_kill_after_any_write_loses_no_alert_and_repeats_none(follow, graph, site, monkeypatch):
    site.mine(BLOCKS[:2])
    follow("--from", FIRST)
    undisturbed = state(graph)
    assert standing().keys() & {tx.hash for tx in BLOCKS[1]}
    wipe(graph)
    monkeypatch.setenv("TXSIFT_WORKSPACE", str((old := Settings()).workspace.with_name("killed")))
    chains.use(next(old.runs.glob("[0-9]*")))
    died_at = set()

    def mortal(owner, name):
        method = getattr(owner, name)

        def die_afterwards(self, *arguments):
            result = method(self, *arguments)
            place = name, frozenset(rows(graph, PROGRESS)), len(standing())
            if place not in died_at:
                died_at.add(place)
                raise SystemError("power cut")
            return result

        monkeypatch.setattr(owner, name, die_afterwards)

    mortal(Graph, "atomically")
    mortal(MonitorState, "save")
    for blocks in ([BLOCKS[0], rival(1)], BLOCKS[:2]):
        site.mine(blocks)
        for _ in range(40):
            try:
                follow("--from", FIRST)
                break
            except SystemError:
                pass
    assert len(died_at) > 12
    assert state(graph) == undisturbed


def test_an_orphaned_transaction_leaves_the_cache(follow, txsift, graph, site, tmp_path):
    site.mine(BLOCKS[:2])
    orphaned = BLOCKS[1][0].hash
    (tmp_path / "case.txt").write_text(orphaned)
    scrape = ("scrape", tmp_path / "case.txt", "--esplora", site.url, "--hops", 0)
    reply(txsift, *scrape)
    assert follow()["blocks"] == 1, "by default it starts at the tip"
    site.mine([rival(1)])
    del site.esplora[orphaned]
    follow()
    assert txsift(*scrape).exit_code == 3
    assert rows(graph, EVERYTHING) == {(tx.hash,) for tx in rival(1)}


def test_it_goes_on_from_loaded_blocks_and_leaves_earlier_ones_unscored(
    follow, txsift, graph, site, tmp_path
):
    site.mine(BLOCKS[:3])
    (tmp_path / "blocks.json").write_bytes(
        b"\n".join(map(replies.encode, [*site.best.values()][:2]))
    )
    reply(txsift, "load", tmp_path / "blocks.json")
    follow()
    assert chains.scores(graph).keys() == {tx.hash for tx in BLOCKS[1] + BLOCKS[2]}


def test_it_waits_for_blocks_and_for_a_server_that_is_behind(txsift, graph, site, monkeypatch):
    site.mine(BLOCKS[:1])
    events = iter([lambda: site.mine(BLOCKS[:2]), lambda: site.mine(BLOCKS[:1])])

    def wait(seconds):
        next(events, lambda: pytest.fail("ended"))()

    monkeypatch.setattr(following, "sleep", wait)
    with pytest.raises(pytest.fail.Exception):
        txsift("follow", "--esplora", site.url)
    assert rows(graph, EVERYTHING) == {(tx.hash,) for tx in TXS[:52]}


def test_a_date_is_found_and_mistakes_are_named(txsift, graph, site):
    site.mine(BLOCKS[:4])
    command = ("follow", "--once", "--node", site.url)
    assert "start earlier" in refusal(txsift, *command, "--from", FIRST + 9)
    assert "not a step or a date" in refusal(txsift, *command, "--from", "soon")
    site.pruned = True
    assert "a block that the node still has" in refusal(txsift, *command)
    site.pruned = False
    # The search may ask for any height, so all earlier ones get the first block.
    site.best = dict.fromkeys(range(FIRST), site.best[FIRST]) | site.best
    day = f"{pd.Timestamp(BLOCKS[3][0].time, unit='s'):%d %B %Y}"
    done = txsift(*command, "--from", day)
    assert "Loaded 1 block" in done.stdout and "no saved run" in done.stderr
    assert rows(graph, EVERYTHING) == {(tx.hash,) for tx in BLOCKS[3]}
