"""Recognising CoinJoins, whose inputs have several owners, by the shape of their amounts."""

from collections import Counter
from collections.abc import Sequence

from cypher.investigate.coins import Input, Output

WHIRLPOOL_POOLS = (100_000, 1_000_000, 5_000_000, 50_000_000)
WHIRLPOOL_FEE = 110_000  # the most by which a new input exceeds the pool's size
WASABI_1 = range(8_000_000, 12_000_001)
WASABI_2 = frozenset(
    value
    for base, factors in ((2, [1]), (3, [1, 2]), (10, [1, 2, 5]))
    for factor in factors
    for power in range(45)
    if (value := factor * base**power) >= 5_000
)
SMALLEST_EQUAL_OUTPUT = 2_731


def coinjoin_kind(inputs: Sequence[Input], outputs: Sequence[Output]) -> str | None:
    """whirlpool, wasabi1, wasabi2 or other; None for a transaction of one owner."""
    if len(inputs) < 3 or len(outputs) < 3:
        return None
    senders = len({coin.address for coin in inputs})
    values = Counter(coin.value for coin in outputs if coin.value >= SMALLEST_EQUAL_OUTPUT)
    if not values or (senders < 3 and len(inputs) < 50):
        return None
    [(common, times)] = values.most_common(1)
    if common in WHIRLPOOL_POOLS and 5 <= times == len(outputs) == len(inputs) <= 10:
        surplus = [coin.value - common for coin in inputs]
        if min(surplus) == 0 and max(surplus) <= WHIRLPOOL_FEE:
            return "whirlpool"
    if len(inputs) >= 20 and sum(values[v] for v in values.keys() & WASABI_2) > 0.8 * len(outputs):
        return "wasabi2"
    if common in WASABI_1 and 10 <= times <= len(inputs) and [*values.values()].count(1) >= 2:
        return "wasabi1"
    # Each owner gets an equal output and perhaps change. One more output may be a fee.
    receivers = {coin.address for coin in outputs} - {None}
    is_shared = 3 <= times <= senders and len(receivers) == len(outputs) <= 2 * times + 1
    return "other" if is_shared else None
