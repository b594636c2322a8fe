import gzip
import json

import msgspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.errors import InputError
from etl import chain
from etl.files.exports import columns, json_lines, records
from etl.scrape import bitcoin_core
from tests.etl import replies
from tests.etl.replies import AWKWARD_ROWS, EXPORTS, awkward, bitcoin_etl, write_lines
from tests.etl.staging import read, write


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_every_export_gives_the_same_rows(tmp_path, monkeypatch, export):
    monkeypatch.setattr(chain, "BATCH", 3)
    export(tmp_path, awkward())
    assert read(tmp_path) == {"chain": AWKWARD_ROWS}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_hash_list_named_later_still_picks_the_rows(tmp_path, export):
    txs = awkward()
    write(tmp_path, {"Result.csv": f"txId,transaction\n7,{txs[2].hash.upper()}\n"})
    found = read(export(tmp_path, txs), tmp_path / "Result.csv")
    assert found == {"hashes": [("7", txs[2].hash)], "chain": [AWKWARD_ROWS[2]]}


def test_a_folder_as_bitcoin_etl_and_bigquery_leave_it(tmp_path):
    lines = [json.dumps(bitcoin_etl(tx)) for tx in awkward()]
    block = json.dumps({"type": "block", "hash": "0" * 64, "number": 5})
    files = {
        "blocks.json": block,
        "part-0.json.gz": gzip.compress(f"\ufeff{block}\r\n{lines[0]}\r\n\r\n{lines[1]}".encode()),
        "part-1.json": "",
        "part-2.json": json.dumps([replies.bigquery(tx) for tx in awkward()[2:]], indent=2),
    }
    assert read(write(tmp_path, files)) == {"chain": AWKWARD_ROWS}


@pytest.mark.parametrize(
    "time",
    [1704326400000, "1704326400", "2024-01-04T00:00:00Z", "2024-01-04 02:00:00.000000+02:00"],
)
def test_spellings_of_the_block_time(tmp_path, time):
    record = bitcoin_etl(awkward()[0]) | {"block_timestamp": time}
    assert read(write_lines(tmp_path / "t.json", [record])) == {"chain": AWKWARD_ROWS[:1]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": [{"value": None, "addresses": []}]}, "not enriched"),
        ({"inputs": None}, "no `inputs`"),
        ({"inputs": [{"value": 5, "addresses": ["1A"]}]}, "exceed the inputs"),
        ({"outputs": [{"value": 0.29, "addresses": ["1A"]}]}, "whole satoshis"),
        ({"outputs": [{"value": 1, "address": "1A"}]}, "whole satoshis"),
        ({"outputs": [{"value": -1}]}, "negative"),
        ({"outputs": [{"value": 1e30}]}, "all the satoshis"),
        ({"hash": "abc"}, r"\$.hash"),
        ({"block_timestamp": None}, "confirmed transactions only"),
        ({"block_timestamp": "04/01/2024"}, "not like 2024-05-01"),
        ({"block_timestamp": 45_000}, "not a Bitcoin date"),
    ],
)
def test_a_bad_record_is_named(tmp_path, change, cause):
    txs = [bitcoin_etl(tx) for tx in awkward()]
    txs[2] |= change
    with pytest.raises(InputError, match=rf"t\.json, row 3: .*{cause}"):
        read(write_lines(tmp_path / "t.json", txs))


def test_a_bad_parquet_row_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 2)
    txs = [replies.aws(tx) for tx in awkward()]
    txs[3]["inputs"][0]["value"] = None
    with pytest.raises(InputError, match=r"row 4: .*no amount"):
        read(replies.write_parquet(tmp_path / "t.parquet", txs))


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_truncated_export(tmp_path, export):
    path = export(tmp_path, awkward())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path)


def test_a_line_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "MAX_RECORD", 100)
    with pytest.raises(InputError, match="over the limit"):
        read(EXPORTS["bitcoin-etl"](tmp_path, awkward()))


@settings(max_examples=300)
@given(st.integers(0, chain.SUPPLY))
def test_amounts_in_bitcoins_come_back_exact(satoshis):
    tx = replies.tx("t", pays=[("1A", satoshis)])
    assert (
        bitcoin_core.TRANSACTIONS.read(tx.hash, replies.encode(replies.core(tx))).value == satoshis
    )
    batch = pa.Table.from_pylist([replies.aws(tx), replies.aws(awkward()[3])])
    assert columns.rows(batch, [1, 2], aws=True)["value"][0].as_py() == satoshis


PAYMENTS = st.lists(
    st.tuples(
        st.sampled_from(["1A", "1B", "", *replies.SCRIPTS]), st.integers(-1, chain.SUPPLY // 3)
    ),
    max_size=4,
)


@pytest.mark.parametrize("spell", [bitcoin_etl, replies.bigquery, replies.aws])
@settings(max_examples=60)
@given(st.lists(st.tuples(PAYMENTS, PAYMENTS), min_size=1, max_size=3))
def test_whole_columns_give_what_single_records_do(spell, sides):
    txs = [replies.tx("t", replies.tx("p", pays=a).outputs, b) for a, b in sides] + awkward()
    spelt, lines, aws = [spell(tx) for tx in txs], range(len(txs)), spell is replies.aws
    quick = columns.rows(pa.Table.from_pylist(spelt), lines, aws)
    try:
        exported = msgspec.convert(spelt, list[records.Exported], strict=False)
        [slow] = chain.batches(enumerate(records.transaction(tx, aws) for tx in exported))
    except ValueError:
        assert quick is None
    else:
        assert quick.to_pylist() == slow.to_pylist()


def test_recorded_exports(shared):
    folder = shared / "data" / "explorer-replies" / "bitcoin-etl-tx"
    rows = [chain.Transaction(*row) for row in read(folder / "enriched-50001-50002.json")["chain"]]
    assert [(tx.input_count, tx.value // chain.COIN) for tx in rows] == [
        (0, 50),
        (2, 100),
        (1, 50),
        (0, 50),
    ]
    # All the other scripts are bare keys, for which this export has made-up addresses.
    addresses = {paid["address"] for tx in rows for paid in tx.inputs + tx.outputs}
    assert addresses == {"1HaHTfmvoUW6i6nhJf8jJs6tU4cHNmBQHQ"}
    with pytest.raises(InputError, match="not enriched"):
        read(folder / "unenriched-50001-50002.json")
