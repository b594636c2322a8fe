"""A simulated chain in the layouts of the real files."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from math import log1p
from pathlib import Path
from statistics import fmean

from cypher.investigate.categories import ILLICIT
from cypher.support.files import whole, write_whole
from etl.simulate.coins import Coin, SimulatedTx, total
from etl.simulate.timeline import BLOCK, START

FIRST_BLOCK = 824_000
LISTED_AFTER = 30 * 86_400  # seconds from an address's first use


def write_elliptic(folder: Path, txs: Sequence[SimulatedTx]) -> None:
    """Elliptic's three files and Elliptic++'s two address lists."""
    classes = {True: "1", False: "2"}
    _write_csv(
        folder / "elliptic_txs_features.csv",
        [(tx.id, tx.step, *(f"{value:.6g}" for value in _features(tx))) for tx in txs],
    )
    _write_csv(
        folder / "elliptic_txs_classes.csv",
        [("txId", "class")]
        + [(tx.id, classes[tx.illicit] if tx.labelled else "unknown") for tx in txs],
    )
    flows = [(coin.parent.id, tx.id) for tx in txs for coin in tx.inputs]
    inputs = [(coin.address, tx.id) for tx in txs for coin in tx.inputs]
    outputs = [(tx.id, coin.address) for tx in txs for coin in tx.outputs]
    _write_csv(folder / "elliptic_txs_edgelist.csv", [("txId1", "txId2"), *dict.fromkeys(flows)])
    _write_csv(folder / "AddrTx_edgelist.csv", [("input_address", "txId"), *dict.fromkeys(inputs)])
    _write_csv(
        folder / "TxAddr_edgelist.csv", [("txId", "output_address"), *dict.fromkeys(outputs)]
    )


def write_export(folder: Path, txs: Sequence[SimulatedTx]) -> None:
    """transactions.json, as bitcoin-etl's enriched export, and cases.csv, of hashes and labels."""
    write_whole(
        folder / "transactions.json", "".join(json.dumps(_export_record(tx)) + "\n" for tx in txs)
    )
    words = {True: "illicit", False: "licit"}
    _write_csv(
        folder / "cases.csv",
        [("hash", "label")] + [(tx.hash, words[tx.illicit] if tx.labelled else "") for tx in txs],
    )


def write_tags(folder: Path, txs: Sequence[SimulatedTx]) -> None:
    """tags.csv, with each known owner's main address. Illicit ones are listed with a delay."""
    rows: dict[str, tuple[object, ...]] = {}
    for tx in txs:
        for coin in tx.outputs:
            if coin.tag:
                known = tx.time + LISTED_AFTER * (coin.tag[1] in ILLICIT)
                day = datetime.fromtimestamp(known, UTC).date()
                rows.setdefault(coin.address, (coin.address, *coin.tag, day))
    _write_csv(folder / "tags.csv", [("address", "name", "category", "known"), *rows.values()])


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(rows)


def _features(tx: SimulatedTx) -> list[float]:
    """As in Elliptic: the transaction's own features, then some averaged over its parents."""
    parents = [_own_features(coin.parent) for coin in tx.inputs] or [[0.0] * 4]
    return _own_features(tx) + [fmean(parent[k] for parent in parents) for k in range(4)]


def _own_features(tx: SimulatedTx) -> list[float]:
    values = [coin.value for coin in tx.outputs]
    return [
        log1p(sum(values)),
        log1p(tx.fee / tx.size),
        len(tx.inputs),
        len(values),
        log1p(tx.size),
        max(values) / sum(values),
        sum(value % 1000 == 0 for value in values) / len(values),
        log1p(max((tx.time - coin.parent.time for coin in tx.inputs), default=0) / BLOCK),
    ]


def _export_record(tx: SimulatedTx) -> dict[str, object]:
    block = FIRST_BLOCK + (tx.time - START) // BLOCK
    return {
        "hash": tx.hash,
        "size": tx.size,
        "virtual_size": tx.size,
        "version": 1,
        "lock_time": 0,
        "block_number": block,
        "block_hash": f"{block:064x}",
        "block_timestamp": tx.time,
        "is_coinbase": not tx.inputs,
        "inputs": [
            {
                **_export_coin(index, coin),
                "spent_transaction_hash": coin.parent.hash,
                "spent_output_index": coin.index,
            }
            for index, coin in enumerate(tx.inputs)
        ],
        "outputs": [_export_coin(coin.index, coin) for coin in tx.outputs],
        "input_count": len(tx.inputs),
        "output_count": len(tx.outputs),
        "input_value": total(tx.inputs),
        "output_value": tx.value,
        "fee": tx.fee,
    }


def _export_coin(index: int, coin: Coin) -> dict[str, object]:
    return {"index": index, "type": "pubkeyhash", "addresses": [coin.address], "value": coin.value}
