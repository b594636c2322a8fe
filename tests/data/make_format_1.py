"""Wrote format-1.tar.zst. It runs only in a checkout of commit 9a7fafb, the last of format 1.

    python make_format_1.py /tmp/format-1
    tar --zstd --numeric-owner -cf format-1.tar.zst -C /tmp/format-1 .

The archive holds a workspace of simulated data, whose server was killed, and that release's output.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from cypher.server.process import find
from etl.simulate.formats import write_export
from etl.simulate.timeline import chain
from flows.orchestration import NO_ANALYTICS
from tests.etl.explorer import Explorer

folder = Path(sys.argv[1])
workspace = folder / "workspace"
os.environ.update(NO_ANALYTICS, TXSIFT_WORKSPACE=str(workspace))


def txsift(*arguments):
    program = Path(sys.executable).with_name("txsift")
    return subprocess.check_output([program, *map(str, arguments)], cwd=folder, text=True)


txs = chain(0, 6, 150)
exported, scraped = txs[:-3], txs[-3:]
write_export(workspace / "inbox" / "history", exported)
cleared = [tx for tx in exported if tx.labelled and tx.illicit][:4]
(folder / "cleared.csv").write_text("hash,label\n" + "".join(f"{t.hash},licit\n" for t in cleared))
(folder / "scraped.txt").write_text("".join(f"{tx.hash}\n" for tx in scraped))

txsift("db", "start")
monitor = "from flows.monitor import monitor; monitor('small-forest', 20, settle_seconds=0)"
subprocess.check_call([sys.executable, "-c", monitor])
txsift("load", "cleared.csv")
with Explorer(scraped) as explorer:
    txsift("scrape", "scraped.txt", "--esplora", explorer.url)
txsift("ml", "train", "--no-compare")
txsift("ml", "score", "--steps", "all", "--out", "scores.csv")
(folder / "stats.json").write_text(txsift("stats", "--json"))
psutil.Process(find(workspace / "neo4j").pid).kill()

shutil.rmtree(workspace / "neo4j" / "logs")
for jar in (workspace / "neo4j").glob("*.jar"):  # written again at every start
    jar.unlink()
