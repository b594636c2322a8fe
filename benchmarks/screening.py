"""Tracing, screening, wallets and tags, on simulated data of real shapes."""

import json
import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

from embit import base58

from benchmarks.data import Data, settings_of
from benchmarks.day import Day, day, loaded
from benchmarks.measure import Row, Timing, agree, median, timed, txsift
from benchmarks.real_shapes import BLOCK, FIRST_TIME, Chain
from benchmarks.sizing import TIMED
from cypher.graph import Graph
from cypher.investigate.ledger import Ledger
from cypher.investigate.tracing import Start, Tracer
from etl.options import LoadOptions
from flows.investigation.screening import Screener
from flows.live.state import open_state
from flows.settings import Settings
from flows.workspace import loading, open_graph
from ml.runs import Run
from ml.scoring import score_new
from ml.store import open_store

SCREENED, TRACED, WARM = 200, 50, 50
SERVICES, ILLICIT_EVERY = 50, 1_000  # of the busy addresses; of the unspent coins
MESH = 16  # transactions a hop, each of which pays all of the next hop
_SWITCHED_OFF = {
    "etl.load.dated_writing.spent_together": [],
    "cypher.investigate.rules.apply": None,
    "cypher.context._tags": {},
}
EVERY_PATH = """
    MATCH (start:Tx {hash: $hash})
    MATCH (start) ((t)<-[edge:FLOWS_TO]-() WHERE t = start OR t.coinjoin IS NULL){1,5} (last)
    RETURN last.hash, sum(reduce(amount = toFloat(start.value), i IN range(0, size(t) - 1) |
                                 amount * edge[i].value / (t[i].value + t[i].fee)))
"""


def run(data: Data) -> Iterator[Row]:
    whole = day(data)
    small = loaded(data, whole.count // 10)
    with open_graph(settings := settings_of(small.workspace)) as graph:
        loading.load(settings, [_tags(small)], LoadOptions())
        tenth = _screenings(settings, graph)
    with open_graph(settings := settings_of(whole.workspace)) as graph:
        load = partial(loading.load, settings, options=LoadOptions())
        yield _traces(graph, "of random transactions", _sample(graph, TRACED))
        yield _traces(graph, "of those with the most loaded parents", _most_parents(graph))
        load([_mesh(whole.workspace / "mesh.json")])
        yield _traces(graph, f"through a mesh of {MESH} transactions a hop", [_id(6, 0)])
        tagging = timed(partial(load, [_tags(whole)]))
        alerts = graph.read("rules/count")[0]["alerts"]
        yield Row("Load tags, and apply the rules", tagging, note=f"{alerts:,} alerts")
        for what, timing in _screenings(settings, graph).items():
            work = f"Screen a loaded transaction {what}, 95th percentile"
            note = f"medians {timing.result:.0f} and {tenth[what].result:.0f} ms"
            yield Row(work, timing, "A tenth of the graph", tenth[what], "0.2 s; 0.67", note)
        yield _blocks(settings, graph, whole.chain)
    yield _million(data)


def _tags(day: Day) -> Path:
    chain, path = day.chain, day.workspace / "tags.csv"
    rows = [f"{address},exchange" for address in chain.busy[:SERVICES]]
    rows += [
        f"{coin[1]},scam" for coin in chain.coins[::ILLICIT_EVERY] if coin[1] not in chain.busy
    ]
    path.write_text("\n".join(["address,category", *rows]))
    return path


def _most_parents(graph: Graph) -> list[str]:
    text = """MATCH (t:Tx) WHERE t.coinjoin IS NULL
              RETURN t.hash ORDER BY COUNT { (t)<-[:FLOWS_TO]-() } DESC, t.hash LIMIT 5"""
    return [hash for (hash,) in graph.driver.execute_query(text).records]


def _sample(graph: Graph, count: int) -> list[str]:
    text = "MATCH (t:Tx) WHERE t.hash > '1' RETURN t.hash ORDER BY t.hash LIMIT $count"
    return [hash for (hash,) in graph.driver.execute_query(text, count=count + WARM).records]


def _screenings(settings: Settings, graph: Graph) -> dict[str, Timing]:
    found, hashes = {}, _sample(graph, SCREENED)
    screeners = {"with the model": Screener.of(settings, graph, None), "by rules": Screener(graph)}
    for what, screener in screeners.items():
        seconds = [timed(partial(screener.screen, Start(hash))).seconds for hash in hashes][WARM:]
        high = statistics.quantiles(seconds, n=20)[-1]
        found[what] = Timing(high, result=1000 * statistics.median(seconds))
    return found


def _traces(graph: Graph, what: str, hashes: list[str]) -> Row:
    """The mean time. Nothing is cut, as dust or for width, so that both sides do the same work."""

    def ours(hash: str) -> dict[str, float]:
        found = (
            Tracer(Ledger(graph.read), back=True, width=sys.maxsize, dust=0)
            .trace(Start(hash))
            .transactions
        )
        return {other: amount for other, (hop, amount) in found.items() if hop}

    def theirs(hash: str) -> dict[str, float]:
        return dict(map(tuple, graph.driver.execute_query(EVERY_PATH, hash=hash).records))

    skipped = min(len(hashes), WARM)
    hashes = hashes if len(hashes) > WARM else hashes * 2
    runs = [[timed(partial(side, hash)) for hash in hashes][skipped:] for side in (ours, theirs)]
    for a, b in zip(*([one.result for one in side] for side in runs), strict=True):
        agree(sum(abs(a.get(h, 0) - b.get(h, 0)) > 1 for h in a | b), 0, "unequal amounts")
    mine, other = (Timing(statistics.fmean(one.seconds for one in side)) for side in runs)
    size = statistics.fmean(len(one.result) for one in runs[0])
    note = f"{size:,.0f} transactions; {1000 * mine.seconds:.1f} and {1000 * other.seconds:.1f} ms"
    return Row(f"Trace five hops back {what}", mine, "Cypher on every path", other, "10", note)


def _id(layer: int, place: int) -> str:
    return f"{layer * MESH + place:064x}"


def _mesh(path: Path) -> Path:
    def coin(layer: int, payer: int, payee: int) -> dict[str, object]:
        value = 10**7 + 1000 * (payer + payee) % (1000 * MESH)
        return {"type": "pubkeyhash", "addresses": [f"mesh{layer}-{payee}"], "value": value}

    places = range(MESH)
    records = (
        {
            "hash": _id(layer, at),
            "block_timestamp": FIRST_TIME,
            "is_coinbase": False,
            "inputs": [
                coin(layer - 1, other, at) | {"spent_transaction_hash": _id(layer - 1, other)}
                for other in places
            ],
            "outputs": [coin(layer, at, other) for other in places],
        }
        for layer in range(1, 7)
        for at in places
    )
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def _blocks(settings: Settings, graph: Graph, chain: Chain) -> Row:
    """From a block's file to its alerts. Every other block has wallets and tags switched off."""

    def arrive(block: Path) -> None:
        loading.load(settings, [block], LoadOptions())
        run, since = Run.open(settings.runs), graph.read("arrivals/newest")[0]["time"]
        with open_state(settings) as state, open_store(graph, settings.scratch) as store:
            scored = score_new(graph, store, run, store.steps, since)["transactions"]
            agree(scored, BLOCK, "new scores")
            state.issue(graph, run, None, since)

    timings = []
    for number in range(2 * (TIMED + 2)):
        block = chain.write(settings.workspace / f"block-{number}.json", BLOCK)
        with ExitStack() as stack:
            for name, result in _SWITCHED_OFF.items() if number % 2 else ():
                stack.enter_context(patch(name, return_value=result))
            timings.append(timed(partial(arrive, block)))
        graph.driver.execute_query("MATCH (check:TxsiftCheck) DELETE check")
    on, off = median(timings[4::2]), median(timings[5::2])
    return Row(f"A block of {BLOCK:,} with wallets and tags", on, "Without them", off, "0.8")


def _million(data: Data) -> Row:
    random, workspace = Random(0), data.new_folder()
    with (path := workspace / "million.txt").open("w") as file:
        for _ in range(10**6):
            print(base58.encode_check(b"\0" + random.randbytes(20)), file=file)
    timing = txsift(workspace, "load", path, "--category", "scam")
    note = f"{timing.uncached:,.0f} MB outside the page cache"
    return Row("Load a list of a million addresses", timing, target="2,048 MB", note=note)
