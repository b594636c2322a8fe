"""What `records` does to one transaction, done to whole columns at once.

This is the quick way for a batch with nothing odd in it. It words no errors: any other batch is
left to `records`, which reads it or names the row.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl import chain
from etl.files.exports.records import seconds


def rows(batch: pa.Table, lines: Sequence[int], aws: bool) -> pa.Table | None:
    """The batch as rows of the table `chain`, or None if something in it is odd."""
    try:
        return _rows(batch, lines, aws)
    except KeyError, ValueError, pa.ArrowException:
        return None


def _rows(batch: pa.Table, lines: Sequence[int], aws: bool) -> pa.Table:
    def column(name: str) -> pa.Array:
        return batch[name].combine_chunks()

    _expect(pc.match_substring_regex(column("hash"), chain.HASH).fill_null(False))
    time = _seconds(column("block_timestamp"))
    _expect((time >= chain.GENESIS) & (time < chain.YEAR_2106))
    inputs, outputs = _Side(column("inputs"), aws), _Side(column("outputs"), aws)
    mined = np.asarray(column("is_coinbase").fill_null(False))
    _expect((mined == (inputs.counts == 0)) & (outputs.counts > 0))
    _expect(mined | (inputs.totals >= outputs.totals))
    parents = inputs.field("spent_transaction_hash")
    return pa.table(
        {
            "hash": pc.ascii_lower(column("hash")),
            "time": time,
            "value": outputs.totals,
            "fee": np.where(mined, 0, inputs.totals - outputs.totals),
            "size": column("size").cast(pa.uint32()),
            "input_count": inputs.counts,
            "output_count": outputs.counts,
            "spends": inputs.lists(pc.ascii_lower(parents), pc.not_equal(parents, "")),
            "inputs": inputs.payments(),
            "outputs": outputs.payments(),
            "line": np.asarray(lines),
        }
    )


def _seconds(times: pa.Array) -> NDArray[np.int64]:
    _expect(times.is_valid())
    if pa.types.is_timestamp(times.type):
        times = times.cast(pa.timestamp("s", times.type.tz)).cast(pa.int64())
    if pa.types.is_integer(times.type):
        return np.asarray(times, np.int64)
    blocks = times.dictionary_encode()
    parsed = np.array([seconds(text) for text in blocks.dictionary.to_pylist()])
    return np.asarray(parsed[np.asarray(blocks.indices)], np.int64)


def _expect(holds: object) -> None:
    if not np.all(np.asarray(holds)):
        raise ValueError


class _Side:
    """All the inputs, or all the outputs, of a batch."""

    def __init__(self, nested: pa.Array, aws: bool) -> None:
        self.counts = _lengths(nested)
        self.coins, self.aws = pc.list_flatten(nested), aws
        self.owners = np.repeat(np.arange(len(nested)), self.counts)
        values = self.field("value").cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        _expect(values >= 0)  # a null has become NaN, which fails this too
        satoshis = np.rint(values * chain.COIN if aws else values)
        totals = np.bincount(self.owners, satoshis, len(nested))
        _expect(aws or satoshis == values)
        _expect(totals <= chain.SUPPLY)
        self.values, self.totals = satoshis.astype(np.int64), totals.astype(np.int64)

    def field(self, name: str) -> pa.Array:
        return pc.struct_field(self.coins, name)

    def payments(self) -> pa.Array:
        if self.aws:
            address = self.field("address")
        else:
            listed = self.field("addresses")
            lengths = _lengths(listed)
            _expect(listed.is_valid())
            address = pc.list_flatten(listed).take(
                pa.array(np.cumsum(lengths) - 1, mask=lengths != 1)
            )
        _expect(pc.binary_length(address).fill_null(0).to_numpy() <= chain.MAX_ADDRESS)
        unreal = pc.or_(
            pc.is_in(self.field("type"), pa.array(chain.NO_ADDRESS)),
            pc.or_(pc.starts_with(address, chain.MADE_UP), pc.equal(address, "")),
        )
        paid = pa.StructArray.from_arrays([address, self.values], ["address", "value"])
        return self.lists(paid, pc.invert(unreal))

    def lists(self, values: pa.Array, keep: pa.Array) -> pa.Array:
        """For each transaction, the list of its coins' `values` where `keep` holds."""
        kept = np.asarray(keep.fill_null(False))
        ends = np.cumsum(np.bincount(self.owners[kept], minlength=len(self.counts)))
        return pa.ListArray.from_arrays(np.r_[0, ends].astype(np.int32), values.filter(kept))


def _lengths(lists: pa.Array) -> NDArray[np.int64]:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)
