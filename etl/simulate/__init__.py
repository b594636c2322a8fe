"""A small simulated Bitcoin chain, written in the formats of the real data."""

from pathlib import Path

from etl.simulate.coins import SimulatedTx
from etl.simulate.formats import write_elliptic, write_export
from etl.simulate.timeline import chain

STEPS, PER_STEP = 15, 500


def simulate(
    folder: Path, *, seed: int = 0, steps: int = STEPS, per_step: int = PER_STEP
) -> list[SimulatedTx]:
    """Write a chain as Elliptic's files and Elliptic++'s address lists."""
    txs = chain(seed, steps, per_step)
    write_elliptic(folder, txs)
    return txs


def simulate_export(
    folder: Path, *, seed: int = 0, steps: int = STEPS, per_step: int = PER_STEP
) -> list[SimulatedTx]:
    """Write the same chain as a bitcoin-etl export and a table of cases."""
    txs = chain(seed, steps, per_step)
    write_export(folder, txs)
    return txs
