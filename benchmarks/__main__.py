"""python -m benchmarks [NAME ...] [--size small|full|tenfold ...]"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, Timing

NAMES = (
    *("pipeline", "commands", "queries", "reading", "loading", "retraining", "papers"),
    *("deployments", "magnn", "shapley", "scrape", "exports", "history", "hub", "sizing"),
    *("screening", "desk", "quality", "faults"),
)
COPIES = {"full": 1, "tenfold": 10}
HEADINGS = ("Work", "txsift", "Alternative", "Its cost", "Ratio", "Target", "Note")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(NAMES)}")
    parser.add_argument("--size", nargs="+", choices=ALL_SIZES, default=ALL_SIZES)
    parser.add_argument("--seed", type=int, default=2027, help="of the generated data")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the data and its graph")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no benchmark is called {min(unknown)}")

    at_full_size: dict[str, Timing] = {}
    for size in options.size:
        with TemporaryDirectory(prefix="txsift-benchmark-", dir=options.keep) as scratch:
            kept = (options.keep or Path(scratch)).resolve() / f"{size}-{options.seed}"
            needs_elliptic = not options.names or set(options.names) - {
                "sizing",
                "screening",
                "desk",
            }
            folder = _folder(
                options.shared, kept, size if needs_elliptic else "small", options.seed
            )
            workspace = kept.with_suffix(".workspace")
            data = Data(size, folder, workspace, options.shared, Path(scratch), options.repeats)
            print(f"\n## {size}\n\n{_line(HEADINGS)}\n{_line(('---',) * len(HEADINGS))}")
            for name in options.names or NAMES:
                benchmark = import_module(f"benchmarks.{name}")
                # One with a workload of its own runs once, with the full size.
                if size in getattr(benchmark, "SIZES", ("full",)):
                    for row in benchmark.run(data):
                        if size == "full":
                            at_full_size[row.work] = row.ours
                        before = at_full_size.get(row.work) if size == "tenfold" else None
                        print(_line(_cells(row, before)), flush=True)


def _folder(shared: Path, folder: Path, size: str, seed: int) -> Path:
    if size not in COPIES:
        return shared / "data" / "elliptic-graph"
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        options = ["--times", str(COPIES[size]), "--seed", str(seed)]
        subprocess.run([sys.executable, shared / "tools/full_size.py", draft, *options], check=True)
        draft.rename(folder)
    return folder


def _cells(row: Row, at_full_size: Timing | None) -> tuple[str, ...]:
    ratio = f"{row.theirs.seconds / row.ours.seconds:.1f}" if row.theirs else ""
    growth = f" ({row.ours.seconds / at_full_size.seconds:.1f} times full)" if at_full_size else ""
    ours = _cost(row.ours) + growth
    return row.work, ours, row.alternative, _cost(row.theirs), ratio, row.target, row.note


def _cost(timing: Timing | None) -> str:
    if timing is None:
        return ""
    memory = f", {timing.megabytes:,.0f} MB" if timing.megabytes else ""
    return f"{timing.seconds:.{0 if timing.seconds > 99 else 2}f} s{memory}"


def _line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
