"""Small random chains, a trained run to score them with, and what a graph holds of both."""

import shutil

from hypothesis import strategies as st

from etl.simulate.timeline import START
from flows.settings import Settings
from tests.builders import DAY, chain_row, rows

FIRST_DAY = START // DAY + 100


# Hypothesis draws its simplest values first, and tests that load can afford only a few examples.
RANDOMS = st.randoms(use_true_random=True)


def blocks(random, count):
    """Lists of `chain_row`s. They share few addresses, and a block can be dated before the last."""

    def payments():
        addresses = random.choices("aaabbcde", k=random.randint(0, 3))
        return {address: random.randint(1, 10**6) for address in addresses}

    made, day, number = [], FIRST_DAY, 0
    for height in range(count):
        day += random.choice([-0.05, 0.01, 0.5, 3, 9, 50])
        made.append([])
        for _ in range(random.randint(2, 4)):
            number += 1
            parents = random.choices(
                range(max(number - 8, 0), number), k=random.choice([0, 1, 2, 7])
            )
            row = chain_row(number, day, payments(), payments() or {"f": 1}, parents)
            made[-1].append(row | {"height": height, "fee": random.randint(0, 30_000)})
    return made


def use(run):
    """Copy a saved run into the test's workspace."""
    shutil.copytree(run, Settings().runs / run.name)


def scores(graph):
    return dict(rows(graph, "MATCH (t:Tx) WHERE t.score IS NOT NULL RETURN t.hash, t.score"))
