"""A transaction's inputs and outputs one by one, which the edges give only summed by address."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec


class Output(NamedTuple):
    address: str | None
    value: int


class Input(NamedTuple):
    """It spends output `number` of `parent`. Either is None where the source does not say."""

    address: str | None
    value: int
    parent: str | None = None
    number: int | None = None


# In `Tx.coins`, an input names its parent by position in the transaction's sorted `spends`.
_decode = msgspec.json.Decoder(
    tuple[list[tuple[str | None, int, int | None, int | None]], list[Output]]
).decode


def pack(inputs: Sequence[Input], outputs: Sequence[Output], spends: Sequence[str]) -> str:
    position: dict[str | None, int] = {parent: at for at, parent in enumerate(spends)}
    rows = [(address, value, position.get(parent), at) for address, value, parent, at in inputs]
    return msgspec.json.encode([rows, outputs]).decode()


def unpack(coins: str, spends: Sequence[str]) -> tuple[list[Input], list[Output]]:
    rows, outputs = _decode(coins)
    parents: dict[int | None, str] = dict(enumerate(spends))
    return [Input(address, value, parents.get(at), n) for address, value, at, n in rows], outputs


def by_parent(coins: str | None, spends: Sequence[str]) -> tuple[list[int], list[str]]:
    """For FLOWS_TO: the satoshis that it spends of each parent, or -1, and the outputs as "0,2"."""
    spent = defaultdict[int | None, list[tuple[int, int | None]]](list)
    for _, value, at, number in _decode(coins)[0] if coins else ():
        spent[at].append((value, number))
    parts = [spent[at] for at in range(len(spends))]
    values = [sum(value for value, _ in part) if part else -1 for part in parts]
    return values, [",".join(str(n) for _, n in part if n is not None) for part in parts]
