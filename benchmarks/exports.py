"""Reading bulk exports into checked rows: the time, and the memory at ten times the size.

`python -m benchmarks.exports READER FILE` is one measured run.
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import chain as concatenate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, command, in_turn
from cypher.support.sql import scratch_database
from etl.files import read_all
from etl.simulate.timeline import chain
from etl.tables import staged
from tests.etl import replies

COPIES = 30  # of a simulated chain of about 5,000 transactions


def run(data: Data) -> Iterator[Row]:
    txs = chain(0, 10, 500)
    for title, write in (("JSON lines", _write_json), ("Parquet", _write_parquet)):
        folder = data.new_folder()
        small = write(folder / "small", txs, COPIES)
        sides = (partial(_measure, reader, small) for reader in _READERS)
        ours, theirs = in_turn(data.repeats, *sides)
        agree(ours.result, theirs.result, "transactions, payments and amounts")
        work = f"Read {ours.result[0]:,} transactions as {title}"
        yield Row(work, ours, "DuckDB, which checks nothing", theirs, "2")
        if data.size != "small":
            tenfold = _measure("txsift", write(folder / "large", txs, 10 * COPIES))
            agree(tenfold.result, [10 * total for total in ours.result], "the totals")
            note = f"{tenfold.megabytes / ours.megabytes:.2f} times the memory"
            yield Row("The same, ten times as large", tenfold, target="no more memory", note=note)
        shutil.rmtree(folder)


def _copy(records: list[dict], number: int) -> list[dict]:
    return [record | {"hash": f"{number:08x}{record['hash'][8:]}"} for record in records]


def _write_json(stem: Path, txs: list, copies: int) -> Path:
    records = [replies.bitcoin_etl(tx) for tx in txs]
    with stem.with_suffix(".json").open("wb") as out:
        for record in concatenate.from_iterable(_copy(records, n) for n in range(copies)):
            out.write(replies.encode(record) + b"\n")
    return stem.with_suffix(".json")


def _write_parquet(stem: Path, txs: list, copies: int) -> Path:
    """As one row group, which is the hardest to stream."""
    table = pa.Table.from_pylist([replies.aws(tx) for tx in txs])
    hashes = [{"hash": tx.hash} for tx in txs]
    parts = [
        table.set_column(0, "hash", pa.array([record["hash"] for record in _copy(hashes, n)]))
        for n in range(copies)
    ]
    pq.write_table(pa.concat_tables(parts), stem.with_suffix(".parquet"))
    return stem.with_suffix(".parquet")


def _measure(reader: str, path: Path) -> Timing:
    """The time leaves out the imports; the memory includes them."""
    process = command([sys.executable, "-m", __name__, reader, path])
    seconds, totals = json.loads(process.result)
    return Timing(seconds, process.megabytes, totals)


def _with_txsift(path: Path) -> tuple[float, list[int]]:
    start = time.perf_counter()
    with staged(path.parent) as tables:
        read_all([path], tables)
        seconds = time.perf_counter() - start
        tables.sql.execute("SET memory_limit = '48MiB'")  # the check is no part of the peak
        totals = "SELECT count(*), sum(len(inputs) + len(outputs)), sum(value) FROM chain"
        return seconds, list(tables.sql.execute(totals).fetchone())


def _with_duckdb(path: Path) -> tuple[float, list[int]]:
    """Into a table on disk with the same columns, and amounts in satoshis."""
    start, aws = time.perf_counter(), path.suffix == ".parquet"
    coin = "address: c.addresses[1], value: c.value"
    if aws:
        coin = "address: c.address, value: round(c.value * 1e8)::BIGINT"
    with scratch_database(path.parent) as (_, sql):
        sql.execute(f"""
            CREATE TABLE chain AS
            SELECT hash, block_timestamp, block_number, size,
                   [{{{coin}, parent: c.spent_transaction_hash}} FOR c IN inputs] AS inputs,
                   [{{{coin}}} FOR c IN outputs] AS outputs
            FROM '{path}'
        """)
        seconds = time.perf_counter() - start
        totals = """SELECT count(*), sum(coalesce(len(inputs), 0) + len(outputs)),
                           sum(list_sum([c.value FOR c IN outputs])) FROM chain"""
        return seconds, list(sql.execute(totals).fetchone())


_READERS = {"txsift": _with_txsift, "duckdb": _with_duckdb}

if __name__ == "__main__":
    print(json.dumps(_READERS[sys.argv[1]](Path(sys.argv[2]))))
