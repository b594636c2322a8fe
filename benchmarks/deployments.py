"""Each deployment of `txsift serve`, from `prefect deployment run` to its end.

Memory is that of `serve`, with Neo4j, Prefect's server and the flow's process.
"""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.data import FEATURES, Data
from benchmarks.measure import Row, Timing, command, median, own_server, txsift, watched
from etl.simulate.timeline import chain
from tests.etl.explorer import Explorer
from tests.processes import login_of, start, until

PREFECT = Path(sys.executable).with_name("prefect")
SCRAPED = 1000


def run(data: Data) -> Iterator[Row]:
    rounds = [dict(_round(data)) for _ in range(data.repeats)]
    for work in rounds[0]:
        yield Row(work, median([timings[work] for timings in rounds]))


def _round(data: Data) -> Iterator[tuple[str, Timing]]:
    workspace, lists = data.new_folder(), data.new_folder()
    txs = chain(0, 5, 500)[: 2 * SCRAPED]
    _, step = data.last_step()
    ids = [line.partition(",")[0] for line in (step / FEATURES).read_text().splitlines()]
    rows = [f"{key},{tx.hash}" for key, tx in zip(ids, txs, strict=False)]
    for name, half in (("one.csv", rows[:SCRAPED]), ("other.csv", rows[SCRAPED:])):
        (lists / name).write_text("\n".join(["txId,hash", *half]))
    scraped = f"{SCRAPED:,} simulated transactions"

    with Explorer(txs) as explorer:
        with _serving(workspace, explorer.url) as (started, deploy):
            yield "`serve`, until it is ready", started
            yield "ingest, into an empty graph", deploy("ingest", paths=[data.folder])
            yield "train", deploy("train")
            yield "pipeline, on files that are loaded", deploy("pipeline", paths=[data.folder])
            # The chain's addresses replace those of the lists.
            one = deploy("scrape", paths=[lists / "one.csv"], hops=0, replace=True)
            yield f"scrape, {scraped}", one
            yield "monitor, the first time", deploy("monitor")
            yield "monitor, with nothing new", deploy("monitor")
        arguments = ("scrape", lists / "other.csv", "--esplora", explorer.url, "--hops", 0)
        yield f"`scrape`, {scraped}", txsift(workspace, *arguments, "--replace")
    shutil.rmtree(workspace)


@contextmanager
def _serving(workspace: Path, esplora: str) -> Iterator[tuple[Timing, Callable[..., Timing]]]:
    log = workspace / "serve.log"
    settings = own_server(workspace) | {"TXSIFT_ESPLORA_URL": esplora}
    with start(["txsift", "serve", "--every", 0], settings, log) as serve:
        started = watched(serve.pid, lambda: until(lambda: "Ctrl-C" in log.read_text(), serve, log))

        def deploy(flow: str, **parameters: object) -> Timing:
            words = [PREFECT, "deployment", "run", f"txsift-{flow}/local", "--watch"]
            words += ["--watch-interval", 1, "--params", json.dumps(parameters, default=str)]
            return watched(serve.pid, lambda: command(words, login_of(workspace)))

        yield started, deploy
        serve.terminate()
        serve.wait()
