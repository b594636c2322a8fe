"""Simulated blocks whose transactions have realistic shapes, as a bitcoin-etl export.

The numbers of inputs and outputs, and how many inputs share a parent or an address, follow real
transactions of March 2024. Each spends earlier simulated coins where it can, and some pay busy
addresses. About 1% are "illicit", and pay higher fees, so that a model has alerts to explain.
"""

from collections.abc import Iterator
from itertools import accumulate, count, pairwise
from pathlib import Path
from random import Random

BLOCK = 3_500
FIRST_TIME, FIRST_HEIGHT = 1414 * 14 * 86_400, 834_000  # the first second of a step of 14 days
BUSY_ADDRESSES, BUSY_SHARE, REUSED_SHARE, LOADED_PARENTS = 500, 0.08, 0.15, 0.7
# The per cent of transactions with up to this many, and more than the last.
INPUTS = {1: 79.5, 2: 9.5, 4: 5.2, 10: 3.1, 30: 1.2, 100: 0.6, 300: 0.7, 800: 0.15}
OUTPUTS = {1: 51.1, 2: 38.1, 4: 5.2, 10: 3.1, 30: 1.9, 100: 0.4, 300: 0.15}
ONE_SENDER, SAME_PARENT = 0.3, 0.1  # of the transactions; of the inputs
POOL = 1_000_000  # unspent coins that are kept to choose from


class Chain:
    """`write` appends the next transactions, and `cases` lists the labelled ones so far."""

    def __init__(self, seed: int, per_block: int = BLOCK, seconds: int = 600):
        self.random, self.per_block, self.seconds = Random(seed), per_block, seconds
        self.busy = [self._new_address() for _ in range(BUSY_ADDRESSES)]
        self.weights = list(accumulate(1 / rank for rank in range(1, BUSY_ADDRESSES + 1)))
        self.coins: list[tuple[str, str, int]] = []
        self.cases: list[str] = []
        self._lines = self._transactions()

    def write(self, path: Path, transactions: int) -> Path:
        with path.open("a") as out:
            out.writelines(next(self._lines) for _ in range(transactions))
        return path

    def write_cases(self, path: Path) -> Path:
        path.write_text("\n".join(["hash,label", *self.cases]))
        return path

    def _transactions(self) -> Iterator[str]:
        random = self.random
        for number in count():
            block, hash = number // self.per_block, random.randbytes(32).hex()
            spent, output_count = _shape(random)
            inputs = self._inputs(spent)
            size = 10 + 68 * len(inputs) + 31 * output_count
            illicit = random.random() < 0.01
            total = sum(value for _, _, value in inputs)
            fee = min(int(size * random.lognormvariate(4.5 if illicit else 2.5, 0.5)), total // 2)
            cuts = sorted(random.randrange(total - fee + 1) for _ in range(output_count - 1))
            ends = zip([0, *cuts], [*cuts, total - fee], strict=True)
            outputs = [(self._payee(inputs[0][1]), end - start) for start, end in ends]
            for address, value in outputs:
                if value:
                    self._keep((hash, address, value))
            if random.random() < (0.5 if illicit else 0.02):
                self.cases.append(f"{hash},{'illicit' if illicit else 'licit'}")
            ins = ",".join(
                f'{{"spent_transaction_hash":"{parent}",{_coin(address, value)}}}'
                for parent, address, value in inputs
            )
            outs = ",".join(f"{{{_coin(*output)}}}" for output in outputs)
            yield (
                f'{{"hash":"{hash}","size":{size},"block_number":{FIRST_HEIGHT + block},'
                f'"block_timestamp":{FIRST_TIME + block * self.seconds},"is_coinbase":false,'
                f'"inputs":[{ins}],"outputs":[{outs}]}}\n'
            )

    def _inputs(self, spent: list[tuple[int, int]]) -> list[tuple[str, str, int]]:
        """Further inputs from one address or one parent take no further coin."""
        random, coins, parents, addresses, inputs = self.random, self.coins, {}, {}, []
        for parent, address in spent:
            is_new = parent not in parents and address not in addresses
            if is_new and coins and random.random() < LOADED_PARENTS:
                at = len(coins) - int(len(coins) ** random.random())  # mostly recent ones
                coins[at], coins[-1] = coins[-1], coins[at]
                parents[parent], addresses[address], value = coins.pop()
            else:
                value = min(int(random.lognormvariate(12, 2)), 10**11) + 1000
                if parent not in parents:
                    parents[parent] = random.randbytes(32).hex()
                if address not in addresses:
                    addresses[address] = self._new_address()
            inputs.append((parents[parent], addresses[address], value))
        return inputs

    def _keep(self, coin: tuple[str, str, int]) -> None:
        self.coins.append(coin)
        if len(self.coins) > 2 * POOL:
            del self.coins[:POOL]

    def _payee(self, sender: str) -> str:
        draw = self.random.random()
        if draw < BUSY_SHARE:
            return self.random.choices(self.busy, cum_weights=self.weights)[0]
        if draw < BUSY_SHARE + REUSED_SHARE:
            return self.random.choice(self.coins)[1] if draw < 0.15 and self.coins else sender
        return self._new_address()

    def _new_address(self) -> str:
        return f"sim1q{self.random.randbytes(19).hex()}"


def _shape(random: Random) -> tuple[list[tuple[int, int]], int]:
    """Each input's parent and address, numbered within the transaction, and how many outputs."""
    inputs, outputs = (_count(shares, random) for shares in (INPUTS, OUTPUTS))
    parents = accumulate(int(random.random() > SAME_PARENT) for _ in range(inputs))
    addresses = [0] * inputs if random.random() < ONE_SENDER else range(inputs)
    return list(zip(parents, addresses, strict=True)), outputs


def _count(shares: dict[int, float], random: Random) -> int:
    """Within its range, a smaller number is the likelier."""
    [(least, most)] = random.choices([*pairwise([0, *shares])], [*shares.values()])
    return int((least + 1) * ((most + 1) / (least + 1)) ** random.random())


def _coin(address: str, value: int) -> str:
    return f'"type":"witness_v0_keyhash","addresses":["{address}"],"value":{value}'
