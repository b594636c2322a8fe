"""The fast path: converts and checks a whole batch of exported transactions as columns.

It gives the same rows as `records`, which converts one transaction at a time. It reports no errors:
a batch that fails any check here goes to `records`, which either reads it or names the bad row.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl import chain
from etl.files.exports.records import seconds


def rows(batch: pa.Table, lines: Sequence[int], aws: bool) -> pa.Table | None:
    """The batch as rows of the table `chain`, or None if it must be read record by record."""
    try:
        return _rows(batch, lines, aws)
    except KeyError, ValueError, pa.ArrowException:
        return None


def _rows(batch: pa.Table, lines: Sequence[int], aws: bool) -> pa.Table:
    def column(name: str) -> pa.Array:
        chunks = batch[name]
        return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()  # no copy

    def optional(name: str) -> pa.Array:
        return (column(name) if name in batch.column_names else pa.nulls(len(batch))).cast("uint32")

    hashes = _lower_case_hashes(column("hash"))
    _require(hashes.is_valid())
    time = _seconds(column("block_timestamp"))
    _require((time >= chain.GENESIS) & (time < chain.YEAR_2106))
    inputs, outputs = _Coins(column("inputs"), aws), _Coins(column("outputs"), aws)
    is_coinbase = np.asarray(column("is_coinbase").fill_null(False))
    _require((is_coinbase == (inputs.counts == 0)) & (outputs.counts > 0))
    _require(is_coinbase | (inputs.totals >= outputs.totals))
    _require(outputs.are_in_order())
    parents = _lower_case_hashes(inputs.field("spent_transaction_hash"))
    return pa.table(
        {
            "hash": hashes,
            "time": time,
            "value": outputs.totals,
            "fee": np.where(is_coinbase, 0, inputs.totals - outputs.totals),
            "size": optional("size"),
            "height": optional("block_number"),
            "input_count": inputs.counts,
            "output_count": outputs.counts,
            "spends": inputs.lists(parents, parents.is_valid()),
            "inputs": inputs.as_rows(
                False, parent=parents, index=inputs.numbers("spent_output_index")
            ),
            "outputs": outputs.as_rows(check_scripts=True),
            "line": np.asarray(lines),
        }
    )


def _seconds(times: pa.Array) -> NDArray[np.int64]:
    _require(times.is_valid())
    if pa.types.is_timestamp(times.type):
        times = times.cast(pa.timestamp("s", times.type.tz)).cast(pa.int64())
    if pa.types.is_integer(times.type):
        return np.asarray(times, np.int64)
    blocks = times.dictionary_encode()
    parsed = np.array([seconds(text) for text in blocks.dictionary.to_pylist()])
    return np.asarray(parsed[np.asarray(blocks.indices)], np.int64)


def _lower_case_hashes(texts: pa.Array) -> pa.Array:
    """Each text that is not null must be a hash. A regular expression would be slower."""
    _require(pc.binary_length(texts).fill_null(64).to_numpy() == 64)
    if not _is_lower_case_hex(texts):
        texts = pc.ascii_lower(texts)
        _require(_is_lower_case_hex(texts))
    return texts


def _is_lower_case_hex(texts: pa.Array) -> bool:
    return not pc.max(pc.binary_length(pc.ascii_ltrim(texts, "0123456789abcdef"))).as_py()


def _require(condition: object) -> None:
    if not np.all(np.asarray(condition)):
        raise ValueError


class _Coins:
    """All the inputs, or all the outputs, of a batch."""

    def __init__(self, nested: pa.Array, aws: bool) -> None:
        self.counts = _lengths(nested)
        _require(self.counts <= chain.MAX_COINS)
        self.coins, self.aws = pc.list_flatten(nested), aws
        self.tx_indices = np.repeat(np.arange(len(nested)), self.counts)
        values = self.field("value").cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        _require(values >= 0)  # a null has become NaN, which fails this too
        satoshis = np.rint(values * chain.COIN if aws else values)
        totals = np.bincount(self.tx_indices, satoshis, len(nested))
        _require(aws or satoshis == values)
        _require(totals <= chain.SUPPLY)
        self.values, self.totals = satoshis.astype(np.int64), totals.astype(np.int64)

    def field(self, name: str) -> pa.Array:
        return pc.struct_field(self.coins, name)

    def numbers(self, name: str) -> pa.Array:
        given = self.field(name) if name in self.coins.type.names else pa.nulls(len(self.coins))
        return given.cast("uint32").cast("int64")

    def are_in_order(self) -> bool:
        falls = np.diff(np.asarray(self.numbers("index").fill_null(0))) < 0
        return not (falls & (np.diff(self.tx_indices) == 0)).any()

    def as_rows(self, check_scripts: bool, **more: pa.Array) -> pa.Array:
        """Each coin's address or null, its satoshis, and `more`."""
        if self.aws:
            address = self.field("address")
        else:
            listed = self.field("addresses")
            lengths = _lengths(listed)
            _require(listed.is_valid())
            address = pc.list_flatten(listed)
            if (lengths != 1).any():
                address = address.take(pa.array(np.cumsum(lengths) - 1, mask=lengths != 1))
        _require(pc.binary_length(address).fill_null(0).to_numpy() <= chain.MAX_ADDRESS)
        is_placeholder = pc.or_(
            pc.is_in(self.field("type"), pa.array(chain.TYPES_WITHOUT_ADDRESS)),
            pc.or_(pc.starts_with(address, chain.PLACEHOLDER), pc.equal(address, "")),
        )
        has_none = is_placeholder.fill_null(True)
        if check_scripts and "script_hex" in self.coins.type.names:
            scripts = self.field("script_hex").filter(has_none).cast(pa.string())
            _require(not pc.match_substring_regex(scripts, chain.SCRIPT_WITH_ADDRESS).true_count)
        address = pc.if_else(has_none, None, address.cast(pa.string()))
        coins = pa.StructArray.from_arrays(
            [address, self.values, *more.values()], ["address", "value", *more]
        )
        return self.lists(coins, coins.is_valid())

    def lists(self, values: pa.Array, keep: pa.Array) -> pa.Array:
        """For each transaction, the list of its coins' `values` where `keep` holds."""
        kept = np.asarray(keep)
        ends = np.cumsum(np.bincount(self.tx_indices[kept], minlength=len(self.counts)))
        values = values if kept.all() else values.filter(kept)
        return pa.ListArray.from_arrays(np.r_[0, ends].astype(np.int32), values)


def _lengths(lists: pa.Array) -> NDArray[np.int64]:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)
