"""python -m benchmarks [NAME ...] [--size small|full|tenfold ...]"""

import argparse
import signal
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, Timing

DEFAULT = ("loading", "queries", "reading", "shapley", "scrape", "exports")
OTHERS = (
    *("pipeline", "commands", "retraining", "papers", "deployments", "magnn", "history", "hub"),
    *("sizing", "screening", "desk", "quality", "faults", "live_faults"),
)
HEADINGS = ("Work", "txsift", "Alternative", "Its cost", "Ratio", "Target", "Note")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"default: {' '.join(DEFAULT)}; others: {' '.join(OTHERS)}")
    add("--size", nargs="+", choices=ALL_SIZES, default=["small"])
    add("--data", type=Path, help="a folder that `txsift fetch` filled; default: simulated data")
    add("--seed", type=int, default=2027, help="of the generated data")
    add("--repeats", type=int, default=3)
    add("--baseline", type=Path, help="the `txsift` program of another release, to compare with")
    add("--keep", type=Path, help="a folder that keeps the data and its graph for the next call")
    options = parser.parse_args()
    if unknown := set(options.names) - {*DEFAULT, *OTHERS}:
        parser.error(f"no benchmark is called {min(unknown)}")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    # A program that was started in the background ignores Ctrl-C, and so would its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start, at_full_size = time.monotonic(), dict[str, Timing]()
    for size in options.size:
        with TemporaryDirectory(prefix="txsift-benchmark-", dir=options.keep) as scratch:
            kept = (options.keep or Path(scratch)).resolve()
            source = options.data and options.data.resolve()
            data = Data(
                size, source, options.seed, kept, Path(scratch), options.repeats, options.baseline
            )
            for name in options.names or DEFAULT:
                print(f"\n## {name}: {size}, from {source or 'simulated data'}\n")
                print(_line(HEADINGS), _line(("---",) * len(HEADINGS)), sep="\n")
                for row in import_module(f"benchmarks.{name}").run(data):
                    if size == "full":
                        at_full_size[row.work] = row.ours
                    before = at_full_size.get(row.work) if size == "tenfold" else None
                    print(_line(_cells(row, before)), flush=True)
    print(f"\nThat took {(time.monotonic() - start) / 60:.0f} minutes.")


def _cells(row: Row, at_full_size: Timing | None) -> tuple[str, ...]:
    ratio = f"{row.theirs.seconds / row.ours.seconds:.1f}" if row.theirs else ""
    growth = f", {row.ours.seconds / at_full_size.seconds:.1f} times full" if at_full_size else ""
    ours = f"{row.ours}{growth}"
    return row.work, ours, row.alternative, f"{row.theirs or ''}", ratio, row.target, row.note


def _line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
