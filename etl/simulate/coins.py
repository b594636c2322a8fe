"""Unspent outputs and the transactions that spend them. Amounts are satoshis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

SUBSIDY = 625_000_000
DUST = 546

type Tag = tuple[str, str]  # the name and category that a list of addresses would give


@dataclass(frozen=True, eq=False)
class Coin:
    """Output number `index` of `parent`."""

    parent: SimulatedTx = field(repr=False)
    index: int
    address: str
    value: int
    tag: Tag | None = None


@dataclass(eq=False)
class SimulatedTx:
    """A coinbase has no inputs. `illicit` is the true class; files show it only if `labelled`."""

    hash: str
    inputs: Sequence[Coin]
    outputs: list[Coin]
    fee: int
    size: int
    illicit: bool
    labelled: bool = False
    id: int = 0
    step: int = 0
    time: int = 0

    @property
    def value(self) -> int:
        return total(self.outputs)


@dataclass(eq=False)
class Wallet:
    """One owner. `reuse` is the chance that it reuses its address; `fee_factor` scales fees."""

    main_address: str
    reuse: float
    fee_factor: float
    coins: list[Coin] = field(default_factory=list)
    tag: Tag | None = None  # of its main address


@dataclass(frozen=True)
class Payment:
    """An output to be made.

    With no `wallet`, the coin goes into none, and the caller spends it next. With no `address`, it
    goes to a new address or to the wallet's main one.
    """

    wallet: Wallet | None
    value: int
    address: str | None = None


def total(coins: Sequence[Coin]) -> int:
    return sum(coin.value for coin in coins)


class SimulatedChain:
    """Makes transactions, and lists all of them so far, parents before children."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.transactions: list[SimulatedTx] = []
        self.fee_rate = 20.0  # satoshis per byte

    def address(self) -> str:
        # No real address starts with "sim", so a demo's alert accuses nobody.
        return f"sim1{self.random.getrandbits(96):024x}"

    def wallet(self, reuse: float, fee_factor: float = 1.0) -> Wallet:
        return Wallet(self.address(), reuse, fee_factor * self.random.lognormvariate(0, 0.3))

    def take(self, wallet: Wallet, most: int = 1) -> list[Coin]:
        """Remove up to `most` coins from the wallet, to be spent."""
        count = min(most, len(wallet.coins))
        return [wallet.coins.pop(self.random.randrange(len(wallet.coins))) for _ in range(count)]

    def mine(self, wallet: Wallet) -> SimulatedTx:
        return self._record([], [Payment(wallet, SUBSIDY)], fee=0, size=120, illicit=False)

    def spend(
        self,
        coins: Sequence[Coin],
        payments: Sequence[Payment],
        rest: Payment,
        *,
        fee_factor: float,
        illicit: bool = False,
    ) -> SimulatedTx | None:
        """Make `payments`, and pay what the fee leaves as `rest`, the last output.

        If the coins cannot cover that, it returns None, and they are never spent.
        """
        size = 10 + 148 * len(coins) + 34 * (len(payments) + 1) + self.random.randrange(4)
        fee = round(size * self.fee_rate * fee_factor * self.random.lognormvariate(0, 0.25))
        left = total(coins) - fee - sum(payment.value for payment in payments)
        outputs = [*payments, Payment(rest.wallet, left, rest.address)]
        if any(output.value < DUST for output in outputs):
            return None
        return self._record(coins, outputs, fee=fee, size=size, illicit=illicit)

    def _record(
        self, coins: Sequence[Coin], payments: list[Payment], *, fee: int, size: int, illicit: bool
    ) -> SimulatedTx:
        tx = SimulatedTx(f"{self.random.getrandbits(256):064x}", coins, [], fee, size, illicit)
        for index, payment in enumerate(payments):
            wallet, address = payment.wallet, payment.address
            if address is None:
                reuses = wallet is not None and self.random.random() < wallet.reuse
                address = wallet.main_address if wallet and reuses else self.address()
            tag = wallet.tag if wallet and address == wallet.main_address else None
            tx.outputs.append(Coin(tx, index, address, payment.value, tag))
            if wallet:
                wallet.coins.append(tx.outputs[-1])
        self.transactions.append(tx)
        return tx
