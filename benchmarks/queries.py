"""Each saved query as Neo4j Browser runs it, picture included: on the data, and beside a hub."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import Data
from benchmarks.measure import Row, timed
from cypher.explore import NAMES, saved
from cypher.graph import Graph
from cypher.support.words import counted

HUB = 100_000


def run(data: Data) -> Iterator[Row]:
    with data.graph() as graph:
        _score(graph)
        try:
            yield from (_row(graph, name, "", data.repeats, {}) for name in NAMES)
        finally:
            graph.driver.execute_query(
                "MATCH (t:Tx) WHERE t.score IS NOT NULL AND t.run = 'benchmark' "
                "REMOVE t.score, t.alert, t.reasons, t.run"
            )
    if data.size == "full":
        with data.graph(_hub(data.new_folder())) as graph:
            for name in NAMES:
                values = {"tx": "10"} if "tx" in saved(name).defaults else {}
                yield _row(graph, name, f", an address of {HUB:,}", data.repeats, values)


def _row(graph: Graph, name: str, where: str, repeats: int, values: dict[str, str]) -> Row:
    ask = partial(graph.driver.execute_query, saved(name).given(*values), values)
    first, again = timed(ask), timed(ask, repeats)
    rows = counted(len(again.result.records), "row")
    note = f"{rows}; {first.seconds:.2f} s the first time, with planning"
    return Row(f"query {name}{where}", again, target="1 s", note=note)


def _score(graph: Graph) -> None:
    """Made-up scores in the last 15 steps, so that there are alerts to list."""
    for step in graph.steps()[-15:]:
        graph.driver.execute_query(
            "MATCH (t:Tx {step: $step}) WHERE t.score IS NULL WITH t, rand() AS score "
            "SET t += {score: score, alert: score > 0.98, reasons: 'made up', run: 'benchmark'}",
            step=step.step,
        )


def _hub(folder: Path) -> Path:
    """A chain of transactions that all pay one address, which the next step spends from."""
    ids = range(1, HUB + 1)
    files = {
        "elliptic_txs_features.csv": [*(f"{n},1" for n in ids), f"{HUB + 1},2"],
        "elliptic_txs_classes.csv": ["txId,class", f"{HUB},1", "1,2"],
        "elliptic_txs_edgelist.csv": ["txId1,txId2", *(f"{n},{n + 1}" for n in ids)],
        "TxAddr_edgelist.csv": ["txId,output_address", *(f"{n},hub" for n in ids)],
        "AddrTx_edgelist.csv": ["input_address,txId", f"hub,{HUB + 1}"],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder
