"""The features of transactions as they were on arrival: their own, and those of their context.

A row depends on nothing but its transaction's context, so it is the same in any batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher import HOPS, context
from cypher.context import PARENTS, PAST_EDGES, Context, Stored
from cypher.dates import DAY
from ml.features.arrival_catalogue import ARRIVAL, ROLES
from ml.features.arrival_owners import owner_features
from ml.features.local import amounts
from ml.features.walks import Values, ratio
from ml.subgraph import AMOUNT_COLUMNS, TX_TYPES

HOUR = 3600
QUICK = 2 * DAY  # coins that move on within this time form a quick chain
ADDRESSES = 4  # senders, and receivers, at which labels are looked up

type Keys = NDArray[np.uint64]  # (transactions, any): hashes of addresses, or 0 for none


@dataclass(frozen=True)
class Arrivals:
    """`txs` is as in a Subgraph, with `step`, `has_addresses` and `lacks_parent`.

    `features` has the columns ARRIVAL, and `addresses` those at which labels are looked up.
    """

    txs: pd.DataFrame
    features: pd.DataFrame
    supplied: pd.DataFrame
    addresses: dict[str, Keys]

    def take(self, rows: NDArray[np.int64]) -> Arrivals:
        frames = (self.txs, self.features, self.supplied)
        txs, features, supplied = (frame.iloc[rows].reset_index(drop=True) for frame in frames)
        return Arrivals(txs, features, supplied, {k: v[rows] for k, v in self.addresses.items()})


def arrival_features(found: Context, supplied: pd.DataFrame) -> Arrivals:
    family = _Family(found)
    txs = _transactions(found.txs, family)
    columns = _own(found, txs)
    columns |= _parents(family) | _line(family) | _quick_chain(family)
    columns |= _past(found, columns) | owner_features(found)
    values = np.array([columns[name] for name in ARRIVAL], np.float32)
    senders = address_keys(
        [next(iter(context.ranked(tx.inputs)), None) for tx in family.members] + [None]
    )
    addresses = {
        "senders": _key_table([sides[0] for sides in found.sides]),
        "receivers": _key_table([sides[1] for sides in found.sides]),
        "parent_senders": senders[family.parents],
        "upstream_senders": senders[family.line[:, 1:]],
    }
    return Arrivals(txs, pd.DataFrame(values.T, columns=ARRIVAL), supplied, addresses)


class _Family:
    """Transactions and their ancestors, by position. Position -1 is nobody, whose facts are NaN.

    A row of `line` is the transaction, its youngest parent, that one's youngest parent, and so on.
    """

    def __init__(self, found: Context) -> None:
        self.members = list(found.known.values())
        position = {hash: at for at, hash in enumerate(found.known)}
        parents = np.full((len(position) + 1, PARENTS), -1)
        youngest = np.full(len(position) + 1, -1)
        for at, tx in enumerate(self.members):
            if loaded := context.parents(tx, found.known):
                parents[at, : len(loaded)] = [position[parent.hash] for parent in loaded]
                youngest[at] = position[context.youngest(loaded).hash]
        line = [np.array([position[tx.hash] for tx in found.txs], np.int64)]
        for _ in range(HOPS):
            line.append(youngest[line[-1]])
        self.line, self.parents = np.column_stack(line), parents[line[0]]
        self.time, self.value, fee, size, self.inputs, self.outputs, self.parent_count = (
            np.array([*(getattr(tx, name) for tx in self.members), None], np.float64)
            for name in ("time", *AMOUNT_COLUMNS, "parent_count")
        )
        self.fee_rate = ratio(fee, size)
        self.lacks_parent = (self.parents >= 0).sum(axis=1) < np.minimum(
            self.parent_count[line[0]], PARENTS
        )


def _transactions(txs: Sequence[Stored], family: _Family) -> pd.DataFrame:
    stored = pd.DataFrame(txs, columns=Stored._fields).rename(columns={"corrected": "verdict"})
    return (
        stored.reindex(columns=[*TX_TYPES, "step"])
        .astype(TX_TYPES | {"step": "int64"})
        .assign(
            has_addresses=np.array([bool(tx.inputs or tx.outputs) for tx in txs], bool),
            lacks_parent=family.lacks_parent,
        )
    )


def _own(found: Context, txs: pd.DataFrame) -> dict[str, Values]:
    paid = [(at, value) for at, tx in enumerate(found.txs) for _, value in tx.outputs]
    outputs = pd.DataFrame(paid, columns=["tx", "value"], dtype="int64").assign(spends=False)
    senders, receivers = np.array([[*map(len, two)] for two in found.sides], float).reshape(-1, 2).T
    digits = [
        min((len(str(value).rstrip("0")) for _, value in tx.outputs if value), default=None)
        for tx in found.txs
    ]
    return {
        **amounts(txs, outputs),
        "significant_digits": np.array(digits, np.float64),
        "senders": senders,
        "receivers": receivers,
        "change": np.bincount(outputs["tx"], minlength=len(txs)) - receivers,
        "parent_count": np.array([tx.parent_count for tx in found.txs], np.float64),
    }


def _parents(family: _Family) -> dict[str, Values]:
    own, parents = family.line[:, 0], family.parents
    hours = (family.time[own, None] - family.time[parents]).clip(0) / HOUR
    fee_rate = _typical(family.fee_rate[parents])
    total = np.where(family.lacks_parent, np.nan, np.nansum(family.value[parents], axis=1))
    return {
        "parent_hours": _typical(hours + 1) - 1,
        "oldest_parent_hours": np.fmax.reduce(hours, axis=1),
        "parent_fee_rate": fee_rate,
        "fee_rate_to_parents": ratio(family.fee_rate[own], fee_rate),
        "parent_inputs": _typical(family.inputs[parents] + 1) - 1,
        "parent_outputs": _typical(family.outputs[parents]),
        "parent_amount": _typical(family.value[parents]),
        "share_of_parents": ratio(family.value[own], total),
    }


def _line(family: _Family) -> dict[str, Values]:
    columns: dict[str, Values] = {}
    for hop in range(1, HOPS + 1):
        child, parent = family.line[:, hop - 1], family.line[:, hop]
        columns |= {
            f"hop{hop}_hours": (family.time[child] - family.time[parent]).clip(0) / HOUR,
            f"hop{hop}_fee_rate": family.fee_rate[parent],
            f"hop{hop}_inputs": family.inputs[parent],
            f"hop{hop}_outputs": family.outputs[parent],
            f"hop{hop}_amount": family.value[parent],
            f"hop{hop}_share": ratio(family.value[child], family.value[parent]),
        }
    return columns


def _quick_chain(family: _Family) -> dict[str, Values]:
    """The start of the line, as far back as each transaction followed its parent quickly."""
    line, rows = family.line, np.arange(len(family.line))
    waits = -np.diff(family.time[line], axis=1, append=np.nan)
    length = np.cumprod(waits <= QUICK, axis=1).sum(axis=1)
    inside, first = np.arange(HOPS + 1) <= length[:, None], line[rows, length]
    fee_rate = _typical(np.where(inside, family.fee_rate[line], np.nan))
    before = _typical(np.where(inside, np.nan, family.fee_rate[line]))
    return {
        "chain_length": np.where(family.lacks_parent & (length == 0), np.nan, length),
        "chain_fee_rate": fee_rate,
        "chain_fee_rate_change": ratio(fee_rate, before),
        "chain_amount": family.value[first],
        "chain_inputs": family.inputs[first],
        "chain_outputs": family.outputs[first],
        "chain_wait_hours": waits[rows, length] / HOUR,
    }


def _past(found: Context, own: dict[str, Values]) -> dict[str, Values]:
    """What each main address did before. Moments that transactions share are summed up once."""
    position = {moment: at for at, moment in enumerate(found.past)}
    count = np.array([*map(len, found.past.values())], np.int64)
    edges = np.array([edge[:-1] for past in found.past.values() for edge in past], np.float64)
    time, _, spends, value, fee, size, inputs, outputs = edges.reshape(-1, 8).T
    moment, ends = np.repeat(np.arange(len(count)), count), np.cumsum(count)
    newest, oldest = (
        np.where(count > 0, np.append(time, np.nan)[at], np.nan) for at in (ends - count, ends - 1)
    )
    # Where the list was cut, it has an arbitrary part of its oldest block. Leave that block out.
    whole = (count[moment] <= PAST_EDGES) | (time > oldest[moment])

    def mean(values: Values, chosen: NDArray[np.bool_]) -> Values:
        sums = np.bincount(moment[chosen], values[chosen], len(count))
        return ratio(sums.astype(np.float64), np.bincount(moment[chosen], minlength=len(count)))

    def typical(values: Values, chosen: NDArray[np.bool_] = whole) -> Values:
        return np.exp(mean(_log(values), chosen & (values > 0)))

    now = np.array([moment[1] for moment in position], np.float64)
    of_moment = {
        "uses": count.clip(max=PAST_EDGES).astype(np.float64),
        "spend_share": mean(spends, whole),
        "first_hours": (now - oldest) / HOUR,
        "last_hours": (now - newest) / HOUR,
        "spend_fee_rate": typical(ratio(fee, size), whole & (spends == 1)),
        "receipt_fee_rate": typical(ratio(fee, size), whole & (spends == 0)),
        "receipt_amount": typical(value, whole & (spends == 0)),
        "inputs": typical(inputs + 1) - 1,
        "outputs": typical(outputs),
    }
    rows = [
        [position[one, tx.time, tx.height] if one else -1 for one in context.main_addresses(*sides)]
        for tx, sides in zip(found.txs, found.sides, strict=True)
    ]
    columns: dict[str, Values] = {}
    for role, at in zip(ROLES, np.array(rows, np.int64).reshape(-1, len(ROLES)).T, strict=True):
        past = {name: np.append(values, np.nan)[at] for name, values in of_moment.items()}
        past["fee_rate_to_spends"] = ratio(own["fee_rate"], past["spend_fee_rate"])
        past["fee_rate_to_receipts"] = ratio(own["fee_rate"], past["receipt_fee_rate"])
        past["amount_to_receipts"] = ratio(own["value"], past["receipt_amount"])
        columns |= {f"{role}_{name}": values for name, values in past.items()}
    return columns


def _log(values: Values) -> Values:
    """In steps of 2**-30, whose sums are exact, so that no feature depends on the order of rows."""
    logs = np.log(values, out=np.full(values.shape, np.nan), where=values > 0)
    rounded: Values = np.round(logs * 2**30) / 2**30
    return rounded


def _typical(values: Values) -> Values:
    """Each row's geometric mean, over its values above 0."""
    return np.exp(ratio(np.nansum(_log(values), axis=1), (values > 0).sum(axis=1)))


def address_keys(addresses: Sequence[str | None]) -> Keys:
    text = np.array([address or "" for address in addresses], object)
    return np.where(text == "", np.uint64(0), pd.util.hash_array(text, categorize=False))


def _key_table(lists: Sequence[list[str]]) -> Keys:
    padded = [one for found in lists for one in [*found[:ADDRESSES], *[""] * ADDRESSES][:ADDRESSES]]
    return address_keys(padded).reshape(-1, ADDRESSES)
