"""Simulated transactions in the format of each explorer and export.

A coin whose address is one of SCRIPTS stands for a script of that kind, which has no address.
"""

import hashlib
import json
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from etl.simulate.coins import Coin, SimulatedTx
from etl.simulate.formats import FIRST_BLOCK
from etl.tables import SCHEMAS

SCRIPTS = {"op_return": "nulldata", "p2pk": "pubkey", "multisig": "multisig"}
STANDARD_SCRIPTS = {
    "p2pkh": "76a914" + "ab" * 20 + "88ac",
    "p2sh": "A914" + "AB" * 20 + "87",
    "p2wpkh": "0014" + "ab" * 20,
    "p2wsh": "0020" + "ab" * 32,
    "p2tr": "5120" + "ab" * 32,
}
DAY = 86_400
START = 19_726 * DAY  # 2024-01-04, when step 1409 of 14 days begins


def tx(name, spends=(), pays=(), day=0):
    """`spends` are coins, and `pays` are pairs of address and satoshis."""
    made = SimulatedTx(hashlib.sha256(name.encode()).hexdigest(), list(spends), [], 0, 250, False)
    made.outputs = [Coin(made, at, *payment) for at, payment in enumerate(pays)]
    made.fee = sum(coin.value for coin in spends) - made.value if spends else 0
    made.time = START + round(day * DAY)
    return made


def awkward():
    """Coinbases, scripts without an address, a repeated address, and 0.29 BTC, over two steps."""
    mined = tx("mined", pays=[("p2pk", 5_000_000_000), ("op_return", 0)])
    other = tx("other", pays=[("p2pk", 100_000_001), ("1Miner", 7)], day=1)
    split = tx(
        "split",
        [mined.outputs[0]],
        [("1Alice", 29_000_000), ("1Alice", 57_000_000), ("multisig", 1_000), ("op_return", 0)],
        day=2,
    )
    late = tx("late", [*split.outputs[:3], other.outputs[1]], [("bc1qbob", 85_999_999)], day=15)
    return [mined, other, split, late]


def _awkward_rows():
    """The rows that every source must stage for `awkward`, written out in full."""
    mined, other, split, late = (tx.hash for tx in awkward())

    def paid(*coins):
        return [{"address": address, "value": value} for address, value in coins]

    def spent(parent, coins, first=0):
        return [coin | {"parent": parent, "index": at} for at, coin in enumerate(coins, first)]

    reward, fees = paid((None, 5_000_000_000), (None, 0)), paid((None, 100_000_001), ("1Miner", 7))
    parts = paid(("1Alice", 29_000_000), ("1Alice", 57_000_000), (None, 1_000), (None, 0))
    whole, gathered = spent(mined, reward[:1]), spent(split, parts[:3]) + spent(other, fees[1:], 1)
    parents, bob = [split, split, split, other], paid(("bc1qbob", 85_999_999))
    return [
        (mined, START, 5_000_000_000, 0, 250, 0, 2, [], [], reward),
        (other, START + DAY, 100_000_008, 0, 250, 0, 2, [], [], fees),
        (split, START + 2 * DAY, 86_001_000, 4_913_999_000, 250, 1, 4, [mined], whole, parts),
        (late, START + 15 * DAY, 85_999_999, 1008, 250, 4, 1, parents, gathered, bob),
    ]


AWKWARD_ROWS = _awkward_rows()
ROW_COLUMNS = [name for name in SCHEMAS["chain"] if name != "height"]  # which a node's scrape lacks


def height(tx):
    """As in the simulated chain: a block every ten minutes."""
    return FIRST_BLOCK + (tx.time - START) // 600


def esplora(tx, confirmed=True):
    def output(coin):
        if coin.address in SCRIPTS:
            return {"scriptpubkey_type": coin.address, "value": coin.value}
        kind = {"scriptpubkey_type": "p2pkh", "scriptpubkey": STANDARD_SCRIPTS["p2pkh"]}
        return {**kind, "scriptpubkey_address": coin.address, "value": coin.value}

    inputs = [
        {"txid": c.parent.hash, "vout": c.index, "prevout": output(c), "is_coinbase": False}
        | {"scriptsig": "cd" * 107}
        for c in tx.inputs
    ]
    return {
        "txid": tx.hash,
        "size": tx.size,
        "fee": tx.fee,
        "vin": inputs or [{"txid": "0" * 64, "prevout": None, "is_coinbase": True}],
        "vout": [output(coin) for coin in tx.outputs],
        "status": {"confirmed": True, "block_time": tx.time, "block_height": height(tx)}
        if confirmed
        else {"confirmed": False},
    }


def address_stats(address):
    names = ("tx_count", "funded_txo_count", "funded_txo_sum", "spent_txo_count", "spent_txo_sum")
    return {
        "address": address,
        "chain_stats": dict(zip(names, (7, 5, 900, 2, 300), strict=True)),
        "mempool_stats": dict(zip(names, (1, 1, 40, 1, 30), strict=True)),
    }


def core(tx, spelling="address"):
    def output(coin):
        script = {"type": SCRIPTS.get(coin.address, "pubkeyhash")}
        if spelling == "addresses" and coin.address != "op_return":
            derived = {"p2pk": ["1Derived"], "multisig": ["1Key", "1OtherKey"]}
            script["addresses"] = derived.get(coin.address, [coin.address])
        elif coin.address not in SCRIPTS:
            script["address"] = coin.address
        return {"value": Decimal(coin.value).scaleb(-8), "scriptPubKey": script}

    inputs = [{"txid": c.parent.hash, "vout": c.index, "prevout": output(c)} for c in tx.inputs]
    return {
        "txid": tx.hash,
        "size": tx.size,
        "vin": inputs or [{"coinbase": "04ffff"}],
        "vout": [output(coin) for coin in tx.outputs],
        "blocktime": tx.time,
    }


def block(txs, previous="0" * 64):
    """As `getblock HASH 3` gives it."""
    return {
        "hash": hashlib.sha256("".join([previous, *(tx.hash for tx in txs)]).encode()).hexdigest(),
        "confirmations": 1,
        "height": height(txs[0]),
        "merkleroot": "0" * 64,
        "time": txs[0].time,
        "nTx": len(txs),
        "previousblockhash": previous,
        "tx": [{name: x for name, x in core(tx).items() if name != "blocktime"} for tx in txs],
    }


encode = msgspec.json.Encoder(decimal_format="number").encode


def bitcoin_etl(tx, number=int):
    def coin_fields(coin):
        kind, address = {
            "p2pk": ("pubkey", "1Derived"),
            "multisig": ("multisig", "1Key"),
            "op_return": ("nonstandard", "nonstandard" + "5" * 40),
        }.get(coin.address, ("pubkeyhash", coin.address))
        key = hashlib.sha256(f"{tx.hash}{coin.parent.hash}{coin.index}".encode()).hexdigest()[:40]
        script_hex = {
            "p2pk": f"2102{key:0>64}ac",
            "multisig": f"512102{key:0>64}51ae",
            "op_return": f"6a14{key}",
        }.get(coin.address, f"76a914{key}88ac")
        script = {"script_hex": script_hex, "script_asm": f"OP_DUP OP_HASH160 {key}"}
        return {**script, "type": kind, "addresses": [address], "value": number(coin.value)}

    return {
        "hash": tx.hash,
        "size": number(tx.size),
        "block_number": number(height(tx)),
        "block_timestamp": tx.time,
        "is_coinbase": not tx.inputs,
        "inputs": [
            {
                **coin_fields(c),
                "spent_transaction_hash": c.parent.hash,
                "spent_output_index": c.index,
            }
            for c in tx.inputs
        ],
        "outputs": [coin_fields(coin) for coin in tx.outputs],
    }


def bigquery(tx):
    moment = datetime.fromtimestamp(tx.time, UTC)
    return bitcoin_etl(tx, number=str) | {"block_timestamp": f"{moment:%Y-%m-%d %H:%M:%S} UTC"}


def aws(tx):
    record = bitcoin_etl(tx, number=int)
    for coin in record["inputs"] + record["outputs"]:
        coin["address"], coin["value"] = coin.pop("addresses")[0], coin["value"] / 1e8
    moment = datetime.fromtimestamp(tx.time, UTC).replace(tzinfo=None)
    return record | {"block_timestamp": moment, "inputs": record["inputs"] or None}


def bigquery_parquet(tx):
    record = bitcoin_etl(tx, number=lambda n: Decimal(n).quantize(Decimal("1e-9")))
    return record | {
        "block_timestamp": datetime.fromtimestamp(tx.time, UTC),
        "size": tx.size,
        "block_number": height(tx),
    }


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_parquet(path, records):
    pq.write_table(pa.Table.from_pylist(list(records)), path, use_deprecated_int96_timestamps=True)
    return path


EXPORTS = {
    "bitcoin-etl": lambda at, txs: write_lines(at / "etl.json", map(bitcoin_etl, txs)),
    "bigquery": lambda at, txs: write_lines(at / "000000000000", map(bigquery, txs)),
    "aws": lambda at, txs: write_parquet(at / "a.snappy.parquet", map(aws, txs)),
    "bigquery-parquet": lambda at, txs: write_parquet(at / "b.parquet", map(bigquery_parquet, txs)),
}
