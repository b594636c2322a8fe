"""Runs the economy step by step, and gives each transaction its time, id and label."""

from random import Random

from etl.simulate.coins import SimulatedTx
from etl.simulate.economy import Economy

WINDOW = 14 * 86_400
BLOCK = 600
START = 1409 * WINDOW  # 2024-01-04, so that each step is exactly one window of a dated graph

CONCURRENT_ACTIVITIES = 12
CHANGE_OF_TACTICS = 0.8  # the share of the steps after which the dark market closes
LABELLED_ILLICIT, LABELLED_LICIT = 0.6, 0.25


def chain(seed: int, steps: int, per_step: int) -> list[SimulatedTx]:
    """Exactly `per_step` transactions in each of the steps 1 to `steps`, in order of time."""
    random = Random(seed)
    economy = Economy(random, people=max(per_step // 2, 20))
    transactions = economy.chain.transactions
    running = [economy.mining() for _ in range(CONCURRENT_ACTIVITIES)]
    for step in range(1, steps + 1):
        economy.start_step(late=step > CHANGE_OF_TACTICS * steps + 0.5)
        while len(transactions) < step * per_step:
            slot = random.randrange(CONCURRENT_ACTIVITIES)
            try:
                next(running[slot])
            except StopIteration:
                running[slot] = economy.next_activity()
        blocks = sorted(random.choices(range(WINDOW // BLOCK), k=per_step))
        for tx, block in zip(transactions[(step - 1) * per_step :], blocks, strict=True):
            tx.step, tx.time = step, START + (step - 1) * WINDOW + block * BLOCK
    numbers = random.sample(range(10**8, 10**9), len(transactions))
    for tx, number in zip(transactions, numbers, strict=True):
        tx.id = number
        tx.labelled = random.random() < (LABELLED_ILLICIT if tx.illicit else LABELLED_LICIT)
    return transactions
