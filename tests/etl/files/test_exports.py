import gzip
import json
import tracemalloc
from compression import zstd
from types import SimpleNamespace

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.errors import InputError
from etl import chain
from etl.files import exports
from etl.files.entries import entries
from etl.files.exports import columns, json_lines, records
from etl.scrape import bitcoin_core
from etl.tables import staged
from tests.etl import replies
from tests.etl.replies import (
    AWKWARD_ROWS,
    EXPORTS,
    awkward,
    bitcoin_etl,
    write_lines,
    write_parquet,
)


def stage(path, wanted=None):
    """The staged rows, their row numbers, and how many transactions were left out."""
    with staged() as tables:
        left_out = sum(
            exports.stage(entry, tables, wanted)
            for entry in entries(path)
            if exports.recognise(entry)
        )
        rows = tables.sql.table("chain").select(*replies.ROW_COLUMNS, "line").fetchall()
    return SimpleNamespace(
        rows=[row[:-1] for row in rows], lines=[row[-1] for row in rows], left_out=left_out
    )


def read(path):
    return stage(path).rows


def write_array(path, records):
    path.write_text("\n\n" + json.dumps(list(records), indent=1))
    return path


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


# For each reader: how a transaction becomes a record, and how records become a file.
READERS = {
    "lines": (bitcoin_etl, lambda at, found: write_lines(at / "t.json", found)),
    "array": (replies.bigquery, lambda at, found: write_array(at / "t.json", found)),
    "parquet": (bitcoin_etl, lambda at, found: write_parquet(at / "t.parquet", found)),
    "aws": (replies.aws, lambda at, found: write_parquet(at / "t.parquet", found)),
}
every_reader = pytest.mark.parametrize(("to_record", "save"), READERS.values(), ids=READERS)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_every_export_gives_the_same_rows(tmp_path, monkeypatch, export):
    monkeypatch.setattr(chain, "BATCH", 3)
    export(tmp_path, awkward())
    assert read(tmp_path) == AWKWARD_ROWS


@every_reader
def test_only_wanted_rows_are_staged_and_the_rest_are_counted(
    tmp_path, monkeypatch, to_record, save
):
    monkeypatch.setattr(chain, "BATCH", 3)
    txs = awkward()
    path = save(tmp_path, [to_record(tx) | {"hash": tx.hash.upper()} for tx in txs])
    some, everything = stage(path, {txs[1].hash, txs[3].hash, "f" * 64}), stage(path)
    assert (some.rows, some.lines, some.left_out) == (AWKWARD_ROWS[1::2], [2, 4], 2)
    assert (everything.lines, everything.left_out) == ([1, 2, 3, 4], 0)
    assert vars(stage(path, set())) == {"rows": [], "lines": [], "left_out": 4}


def test_blocks_and_blank_lines_keep_their_numbers_and_are_not_counted_as_left_out(tmp_path):
    block, txs = json.dumps({"type": "block", "hash": "0" * 64}), awkward()
    lines = [block, "", *(json.dumps(bitcoin_etl(tx)) for tx in txs)]
    found = stage(write(tmp_path, {"t.json": "\n".join(lines)}), {txs[0].hash})
    assert (found.lines, found.left_out) == ([3], 3)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("zst", zstd)])
def test_a_compressed_export(tmp_path, export, suffix, codec):
    path = export(tmp_path, awkward())
    name = f"{path.name}.{suffix}"
    assert read(write(tmp_path, {name: codec.compress(path.read_bytes())}) / name) == AWKWARD_ROWS


def test_aws_amounts_are_bitcoins_even_if_no_output_has_an_address(tmp_path):
    record = replies.aws(awkward()[0])
    for coin in record["outputs"]:
        del coin["address"]
    del record["inputs"]
    assert read(write_parquet(tmp_path / "t.parquet", [record])) == AWKWARD_ROWS[:1]


def test_integer_amounts_beside_an_address_are_not_taken_for_bitcoins(tmp_path):
    record = replies.aws(replies.tx("t", pays=[("1A", 0)]))
    record["outputs"][0]["value"] = 5_000
    with pytest.raises(InputError, match=r"row 1: the amount 5000 is not in bitcoin-etl's layout"):
        read(write_parquet(tmp_path / "t.parquet", [record]))


def without_address(coin, script_hex):
    placeholder = "nonstandard" + "7" * 40
    lost = {"address": None} if "address" in coin else {"addresses": [placeholder]}
    return coin | lost | {"type": "nonstandard", "script_hex": script_hex}


@every_reader
@pytest.mark.parametrize("script", replies.STANDARD_SCRIPTS.values(), ids=replies.STANDARD_SCRIPTS)
def test_a_standard_script_without_its_address_is_refused(tmp_path, to_record, save, script):
    found = [to_record(tx) for tx in awkward()]
    found[2]["outputs"][1] = without_address(found[2]["outputs"][1], script)
    with pytest.raises(InputError, match=rf"row 3: the address of .* {script} is missing.*1\.5\.2"):
        read(save(tmp_path, found))


@every_reader
def test_an_export_with_no_address_and_no_script_gets_a_warning(
    tmp_path, monkeypatch, to_record, save
):
    warnings, found = [], [to_record(tx) for tx in awkward()]
    monkeypatch.setattr(
        exports.log, "warning", lambda text, *values: warnings.append(text % values)
    )
    read(save(tmp_path, found))
    assert warnings == []
    for record in found:
        for side in ("inputs", "outputs"):
            record[side] = [without_address(coin, None) for coin in record[side] or ()]
    assert len(read(path := save(tmp_path, found))) == 4
    [warning] = warnings
    assert warning.startswith(f"{path}: none of the transactions read has an address")


@every_reader
@pytest.mark.parametrize("parent", ["z" * 64, "a" * 63, "a" * 64 + "\n", "a" * 100_000], ids=len)
def test_a_parent_that_is_no_hash_is_named(tmp_path, to_record, save, parent):
    found = [to_record(tx) for tx in awkward()]
    found[3]["inputs"][2]["spent_transaction_hash"] = parent
    with pytest.raises(
        InputError, match=r"row 4: .*(not a hash|spent_transaction_hash)"
    ) as refusal:
        read(save(tmp_path, found))
    assert len(refusal.value.cause) < 250


@every_reader
def test_the_limit_on_an_address(tmp_path, to_record, save):
    def saved(length):
        return save(
            tmp_path, map(to_record, [*awkward(), replies.tx("t", pays=[("1" * length, 5)])])
        )

    assert read(saved(200))[-1][-1] == [{"address": "1" * 200, "value": 5}]
    with pytest.raises(InputError, match=r"row 5: .* 200"):
        read(saved(201))


@every_reader
def test_the_limit_on_inputs_and_outputs(tmp_path, monkeypatch, to_record, save):
    path = save(tmp_path, map(to_record, awkward()[:3]))
    monkeypatch.setattr(chain, "MAX_COINS", 4)
    assert read(path) == AWKWARD_ROWS[:3]
    monkeypatch.setattr(chain, "MAX_COINS", 3)
    with pytest.raises(InputError, match=r"row 3: .*over the limit of .* inputs or outputs"):
        read(path)


@pytest.mark.parametrize(
    ("start", "item", "end", "cause"),
    [
        ("[RECORD", ",0", "]", "row 2: is not an exported transaction"),
        ('{"outputs":[{}', ",{}", "]}", "row 1: is over the limit of 2,000,000 JSON values"),
        ('[RECORD,{"hash":"HASH","outputs":[{}', ",{}", "]}]", "row 2: is over the limit"),
        ('{"outputs":[{"addresses":[""', ',""', "]}]}", "row 1: is over the limit"),
    ],
    ids=["items of an array", "outputs", "outputs in an array", "addresses"],
)
def test_millions_of_tiny_values_are_refused_before_they_are_parsed(
    tmp_path, monkeypatch, start, item, end, cause
):
    start = start.replace("RECORD", json.dumps(bitcoin_etl(awkward()[0]))).replace("HASH", "a" * 64)
    text = start + item * 3_000_000 + end
    write(tmp_path, {"t.json.gz": gzip.compress(text.encode(), 1)})
    monkeypatch.setattr(json_lines, "MAX_RECORD", len(text))  # a buffer of this size is reserved
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * len(text)


def repeated_outputs(path, coin, count, **options):
    """`count` coinbases whose outputs have the fields `coin`, each stored once in a dictionary."""
    zeros = pa.repeat(0, count)
    fields = {name: pa.DictionaryArray.from_arrays(zeros, [text]) for name, text in coin.items()}
    coins = pa.StructArray.from_arrays([*fields.values(), pa.repeat(1.0, count)], [*coin, "value"])
    table = {
        "hash": [f"{at:064x}" for at in range(count)],
        "block_timestamp": pa.repeat(replies.START, count),
        "is_coinbase": pa.repeat(True, count),
        "outputs": pa.ListArray.from_arrays(range(count + 1), coins),
    }
    pq.write_table(pa.table(table), path, store_schema=False, write_statistics=False, **options)
    return path


@pytest.mark.parametrize("field", ["address", "type"])
def test_a_long_text_that_parquet_stores_once_is_refused_before_it_is_repeated(tmp_path, field):
    path = repeated_outputs(tmp_path / "t.parquet", {field: "x" * 500_000}, 5_000)
    with pytest.raises(InputError, match=rf"row 1: .*500,000 .*{field}.* limit of 200 characters"):
        read(path)


def test_a_long_text_in_a_later_row_group_is_named(tmp_path):
    txs = [*awkward(), *awkward()[:3], replies.tx("t", pays=[("1A", 1), ("1" * 999, 5)])]
    table = pa.Table.from_pylist([bitcoin_etl(tx) for tx in txs])
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=3)
    with pytest.raises(InputError, match="row 8: a value of 999 characters"):
        read(tmp_path)


def test_long_scripts_in_parquet_are_valid_and_are_not_unpacked(tmp_path):
    coin = {"address": "1A", "script_hex": "6a" * 250_000}
    assert len(read(repeated_outputs(tmp_path / "t.parquet", coin, 5_000))) == 5_000


def test_parquet_that_unpacks_past_the_limit(tmp_path):
    coins = pa.StructArray.from_arrays([pa.repeat(0.0, 3_000_000)], ["value"])
    table = pa.table(
        {"hash": ["a" * 64], "outputs": pa.ListArray.from_arrays([0, len(coins)], coins)}
    )
    pq.write_table(table, tmp_path / "t.parquet")
    with pytest.raises(InputError, match="200 times its packed size"):
        read(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": {"hash": "DELTA_BYTE_ARRAY"}},
        {"row_group_size": 1, "use_compliant_nested_type": False},
    ],
    ids=["plain", "delta", "a row group each"],
)
def test_other_encodings_of_parquet(tmp_path, options):
    table = pa.Table.from_pylist([replies.aws(tx) for tx in awkward()])
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert read(tmp_path) == AWKWARD_ROWS


def test_a_folder_as_bitcoin_etl_and_bigquery_leave_it(tmp_path):
    lines = [json.dumps(bitcoin_etl(tx)) for tx in awkward()]
    block = json.dumps({"type": "block", "hash": "0" * 64, "number": 5})
    files = {
        "blocks.json": block,
        "part-0.json.gz": gzip.compress(f"\ufeff{block}\r\n{lines[0]}\r\n\r\n{lines[1]}".encode()),
        "part-1.json": "",
        "part-2.json": json.dumps([replies.bigquery(tx) for tx in awkward()[2:]], indent=2),
    }
    assert read(write(tmp_path, files)) == AWKWARD_ROWS


@pytest.mark.parametrize(
    "time",
    [1704326400000, "1704326400", "2024-01-04T00:00:00Z", "2024-01-04 02:00:00.000000+02:00"],
)
def test_formats_of_the_block_time(tmp_path, time):
    record = bitcoin_etl(awkward()[0]) | {"block_timestamp": time}
    assert read(write_lines(tmp_path / "t.json", [record])) == AWKWARD_ROWS[:1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": [{"value": None, "addresses": []}]}, "not enriched"),
        ({"inputs": None}, "no `inputs`"),
        ({"inputs": []}, "no `inputs`"),
        ({"outputs": [{"value": 50.0, "type": "pubkey"}]}, "whole satoshis"),
        ({"inputs": [{"value": 5, "addresses": ["1A"]}]}, "exceed the inputs"),
        ({"outputs": [{"value": 0.29, "addresses": ["1A"]}]}, "whole satoshis"),
        ({"outputs": [{"value": 1, "address": "1A"}]}, "whole satoshis"),
        ({"outputs": [{"value": -1}]}, "negative"),
        ({"outputs": [{"value": 1e30, "addresses": []}]}, "21 million BTC"),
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


def test_indented_records_outside_an_array(tmp_path):
    text = "\n".join(json.dumps(bitcoin_etl(tx), indent=2) for tx in awkward())
    with pytest.raises(InputError, match=r"row 1: a record spans several lines; .*jq -c"):
        read(write(tmp_path, {"t.json": text}))


def test_a_bad_parquet_row_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 2)
    txs = [replies.aws(tx) for tx in awkward()]
    txs[3]["inputs"][0]["value"] = None
    with pytest.raises(InputError, match=r"row 4: .*no amount"):
        read(write_parquet(tmp_path / "t.parquet", txs))


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_truncated_export(tmp_path, export):
    path = export(tmp_path, awkward())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize("template", ["%s\n", "[\n%s\n]"], ids=["line", "array"])
def test_the_limit_on_a_line_or_array_counts_bytes(tmp_path, monkeypatch, template):
    record = bitcoin_etl(awkward()[0]) | {"note": "\N{EURO SIGN}" * 100}
    content = (template % json.dumps(record, ensure_ascii=False)).encode()
    write(tmp_path, {"t.json": content})
    monkeypatch.setattr(json_lines, "MAX_RECORD", len(content))
    assert read(tmp_path) == AWKWARD_ROWS[:1]
    monkeypatch.setattr(json_lines, "MAX_RECORD", len(content) - 1)
    with pytest.raises(InputError, match=r"row 1: .*over the limit"):
        read(tmp_path)


@settings(max_examples=100)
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


@pytest.mark.parametrize("to_record", [bitcoin_etl, replies.bigquery, replies.aws])
@settings(max_examples=40)
@given(st.lists(st.tuples(PAYMENTS, PAYMENTS), min_size=1, max_size=3))
def test_whole_columns_give_what_single_records_do(to_record, sides):
    txs = [replies.tx("t", replies.tx("p", pays=a).outputs, b) for a, b in sides] + awkward()
    exported_as, lines, aws = (
        [to_record(tx) for tx in txs],
        range(len(txs)),
        to_record is replies.aws,
    )
    fast = columns.rows(pa.Table.from_pylist(exported_as), lines, aws)
    try:
        exported = msgspec.convert(exported_as, list[records.ExportedTransaction], strict=False)
        [slow] = chain.batches(enumerate(records.transaction(tx, aws) for tx in exported))
    except ValueError:
        assert fast is None
    else:
        assert fast.to_pylist() == slow.to_pylist()


def test_recorded_exports(shared):
    folder = shared / "data" / "explorer-replies" / "bitcoin-etl-tx"
    rows = [chain.Transaction(*row, None) for row in read(folder / "enriched-50001-50002.json")]
    assert [(tx.input_count, tx.value // chain.COIN) for tx in rows] == [
        (0, 50),
        (2, 100),
        (1, 50),
        (0, 50),
    ]
    # All the other scripts are bare keys, for which this export has placeholders.
    addresses = {paid["address"] for tx in rows for paid in tx.inputs + tx.outputs}
    assert addresses == {None, "1HaHTfmvoUW6i6nhJf8jJs6tU4cHNmBQHQ"}
    with pytest.raises(InputError, match="not enriched"):
        read(folder / "unenriched-50001-50002.json")


def test_exports_that_were_once_misread(shared):
    cases = shared / "cases"
    [row] = read(cases / "aws-no-address-field.parquet")
    assert chain.Transaction(*row, None).value == 50 * chain.COIN
    for name, cause in {
        "etl-all-nonstandard.json": r"row 1: .*before 1\.5\.2",
        "limits/addr.parquet": "row 1: .*limit of 200 characters",
        "limits/array.json.gz": "row 1: is not an exported transaction",
        "limits/coins.json.gz": "row 1: is over the limit",
        "limits/parent.json": "row 1: .*not a hash",
    }.items():
        with pytest.raises(InputError, match=cause):
            read(cases / name)
