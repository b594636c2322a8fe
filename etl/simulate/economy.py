"""Who pays whom: pools, exchanges, merchants and their customers, and gangs that launder money.

Honest owners also use each laundering pattern, with different fees and payees, so that no pattern
is illicit in itself. An activity is a generator that yields after each transaction. Many are
interleaved, and some continue into the next step.
"""

from collections.abc import Callable, Iterator
from random import Random

from etl.simulate.coins import Payment, SimulatedChain, SimulatedTx, Wallet, total

type Activity = Iterator[SimulatedTx | None]


class Economy:
    """`late` is set once the dark market has closed and the gangs have changed their tactics."""

    def __init__(self, random: Random, people: int) -> None:
        self.random, self.chain = random, SimulatedChain(random)
        self.late = False
        wallet = self.chain.wallet
        self.pools = [wallet(reuse=1.0, fee_factor=0.7) for _ in range(2)]
        self.exchanges = [wallet(reuse=0.9, fee_factor=1.3) for _ in range(3)]
        self.deposits = [wallet(reuse=0.0) for _ in self.exchanges]
        self.merchants = [wallet(reuse=0.8) for _ in range(8)]
        self.people = [wallet(reuse=random.choice([0, 0, 0.3, 0.9])) for _ in range(people)]
        self.market = wallet(reuse=0.7, fee_factor=1.5)
        self.market.tag = "Simulated market", "darknet"
        for category, owners in (("miner", self.pools), ("exchange", self.exchanges)):
            for number, owner in enumerate(owners, 1):
                owner.tag = f"Simulated {category} {number}", category
        self.gangs_so_far = 0
        self.gangs = [self._new_gang() for _ in range(4)]
        self.accounts: dict[Wallet, tuple[Wallet, str]] = {}

    def next_activity(self) -> Activity:
        choices: dict[Callable[[], Activity], float] = {
            self.mining: 2,
            self.withdrawals: 4,
            self.sweep: 2,
            self.settlement: 2,
            self.purchase: 70,
            self.savings: 1.2,
            self.coinjoin: 1,
            self.extortion: 3,
            self.dark_purchase: 0 if self.late else 3,
            self.vendor_payout: 0 if self.late else 0.6,
            self.laundering: 2.4,
        }
        return self.random.choices(list(choices), list(choices.values()))[0]()

    def start_step(self, *, late: bool) -> None:
        """Between steps the market fee rate drifts, and a new gang may replace an old one."""
        changed, self.late = late != self.late, late
        self.chain.fee_rate *= self.random.lognormvariate(0, 0.08)
        for slot, gang in enumerate(self.gangs):
            if changed or self.random.random() < 0.15:
                self.gangs[slot] = self._new_gang()
                self.gangs[slot].coins = gang.coins

    def mining(self) -> Activity:
        pool = self.random.choice(self.pools)
        yield self.chain.mine(pool)
        coins = self.chain.take(pool, 2)
        miners = self.random.sample(self.people, self.random.randint(4, 16))
        shares = [Payment(who, self._random_share(total(coins), 0.01, 0.04)) for who in miners]
        sale = Payment(self.random.choice(self.exchanges), 0)
        yield self.chain.spend(coins, shares, sale, fee_factor=pool.fee_factor)

    def withdrawals(self) -> Activity:
        """An exchange pays its customers from one large coin: an honest peeling chain."""
        return self._peel(self.random.choice(self.exchanges), illicit=False)

    def sweep(self) -> Activity:
        deposits, exchange = self.random.choice(
            list(zip(self.deposits, self.exchanges, strict=True))
        )
        coins = self.chain.take(deposits, self.random.randint(4, 18))
        yield self.chain.spend(coins, [], Payment(exchange, 0), fee_factor=0.6)

    def settlement(self) -> Activity:
        merchant = self.random.choice(self.merchants)
        coins = self.chain.take(merchant, self.random.randint(3, 14))
        yield self.chain.spend(
            coins, [], self._deposit(merchant, 0), fee_factor=merchant.fee_factor
        )

    def purchase(self) -> Activity:
        payer, kind = self.random.choice(self.people), self.random.random()
        if kind < 0.3:
            merchant = self.random.choices(self.merchants, [13, 8, 5, 3, 2, 1, 1, 1])[0]
            yield self._pay(payer, Payment(merchant, 0))
        elif kind < 0.5:
            yield self._pay(payer, self._deposit(payer, 0))
        else:
            yield self._pay(payer, Payment(self.random.choice(self.people), 0))

    def savings(self) -> Activity:
        """An honest owner moves savings, in the same patterns that launderers use."""
        pattern = self.random.choice([self._scatter, self._hop])
        return pattern(self.random.choice(self.people), illicit=False)

    def coinjoin(self) -> Activity:
        return self._mix(self.random.choice(self.people), illicit=False)

    def extortion(self) -> Activity:
        """A victim pays a gang. The payment is licit, though its neighbours are illicit."""
        yield self._pay(self.random.choice(self.people), Payment(self.random.choice(self.gangs), 0))

    def dark_purchase(self) -> Activity:
        yield self._pay(self.random.choice(self.people), Payment(self.market, 0), illicit=True)

    def vendor_payout(self) -> Activity:
        coins = self.chain.take(self.market, self.random.randint(3, 8))
        vendors = self.random.sample(self.gangs, self.random.randint(1, 3))
        shares = [Payment(who, self._random_share(total(coins), 0.15, 0.3)) for who in vendors]
        yield self.chain.spend(
            coins, shares, Payment(self.market, 0), fee_factor=self.market.fee_factor, illicit=True
        )

    def laundering(self) -> Activity:
        weights = [1, 1, 2, 6] if self.late else [5, 3, 2, 0]
        pattern = self.random.choices([self._peel, self._scatter, self._mix, self._hop], weights)[0]
        return pattern(self.random.choice(self.gangs), illicit=True)

    def _peel(self, owner: Wallet, *, illicit: bool) -> Activity:
        """Pay a little, move the rest to a new address, and repeat."""
        coins = self.chain.take(owner, self.random.randint(1, 3))
        for left in reversed(range(self.random.randint(3, 9))):
            value = self._random_share(total(coins), 0.02, 0.2)
            cashes_out = self.random.random() < (0.7 if illicit else 0.15)
            payee = Payment(self.random.choice(self.people), value)
            peeled = self._deposit(owner, value) if cashes_out else payee
            rest = Payment(None if left else owner, 0)
            tx = self.chain.spend(
                coins, [peeled], rest, fee_factor=owner.fee_factor, illicit=illicit
            )
            yield tx
            if tx is None:
                return
            coins = tx.outputs[-1:]

    def _scatter(self, owner: Wallet, *, illicit: bool) -> Activity:
        """Fan out to new addresses, move each part once, and fan in at an exchange."""
        coins, width = self.chain.take(owner, 3), self.random.randint(3, 6)
        parts = [
            Payment(None, self._random_share(total(coins) // width, 0.7, 1))
            for _ in range(width - 1)
        ]
        out = self.chain.spend(
            coins, parts, Payment(None, 0), fee_factor=owner.fee_factor, illicit=illicit
        )
        yield out
        moved = []
        for coin in out.outputs if out else []:
            tx = self.chain.spend(
                [coin], [], Payment(None, 0), fee_factor=owner.fee_factor, illicit=illicit
            )
            yield tx
            moved += tx.outputs if tx else []
        yield self.chain.spend(
            moved, [], self._deposit(owner, 0), fee_factor=owner.fee_factor, illicit=illicit
        )

    def _mix(self, owner: Wallet, *, illicit: bool) -> Activity:
        """Several owners spend together into equal outputs; then `owner` cashes out."""
        others = [
            (who, coin)
            for who in self.random.sample(self.people, self.random.randint(3, 8))
            for coin in self.chain.take(who)
        ]
        own = self.chain.take(owner, 2)
        coins = own + [coin for _, coin in others]
        if not own:
            for who, coin in others:
                who.coins.append(coin)
            return
        equal = min(coin.value for coin in coins) * 4 // 5
        outputs = [Payment(who, equal, self.chain.address()) for who, _ in others]
        outputs += [Payment(who, (coin.value - equal) * 9 // 10) for who, coin in others]
        mixed = self.chain.spend(coins, outputs, Payment(None, 0), fee_factor=1.0, illicit=illicit)
        yield mixed
        if mixed:
            clean, account = mixed.outputs[-1:], self._deposit(owner, 0)
            yield self.chain.spend(clean, [], account, fee_factor=owner.fee_factor, illicit=illicit)

    def _hop(self, owner: Wallet, *, illicit: bool) -> Activity:
        """Pass money through new wallets in payments that look ordinary, and on to an exchange."""
        holder = owner
        for _ in range(self.random.randint(3, 7)):
            mule = self.chain.wallet(reuse=0.0)
            yield self._pay(holder, Payment(mule, 0), illicit=illicit, share=(0.5, 0.9))
            holder = mule
        yield self._pay(holder, self._deposit(owner, 0), illicit=illicit, share=(0.5, 0.9))

    def _pay(
        self,
        payer: Wallet,
        to: Payment,
        *,
        illicit: bool = False,
        share: tuple[float, float] = (0.05, 0.8),
    ) -> SimulatedTx | None:
        coins = self.chain.take(payer, self.random.choice([1, 1, 1, 2, 3]))
        if self.random.random() < 0.12:
            return self.chain.spend(coins, [], to, fee_factor=payer.fee_factor, illicit=illicit)
        payment = Payment(to.wallet, self._random_share(total(coins), *share), to.address)
        change = Payment(payer, 0)
        return self.chain.spend(
            coins, [payment], change, fee_factor=payer.fee_factor, illicit=illicit
        )

    def _deposit(self, owner: Wallet, value: int) -> Payment:
        """A payment into the owner's account at an exchange, whose address seldom changes."""
        if owner not in self.accounts or self.random.random() < 0.15:
            self.accounts[owner] = self.random.choice(self.deposits), self.chain.address()
        wallet, address = self.accounts[owner]
        return Payment(wallet, value, address)

    def _random_share(self, whole: int, least: float, most: float) -> int:
        """A random share of an amount, rounded down to two digits about a third of the time."""
        value = int(whole * self.random.uniform(least, most))
        unit: int = 10 ** max(len(str(value)) - 2, 0)
        return value - value % unit if self.random.random() < 0.35 else value

    def _new_gang(self) -> Wallet:
        reuse, fee_factor = (0.2, 0.9) if self.late else (0.6, 1.7)
        gang = self.chain.wallet(reuse, fee_factor)
        self.gangs_so_far += 1
        gang.tag = f"Simulated gang {self.gangs_so_far}", "ransomware"
        return gang
