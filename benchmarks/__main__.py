"""python -m benchmarks [NAME ...] [--size small|full|tenfold ...]"""

import argparse
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Data, Row, Timing

HERE = Path(__file__).parent
COPIES = {"small": 0, "full": 1, "tenfold": 10}
HEADINGS = ("Work", "txsift", "Alternative", "Its cost", "Ratio", "Target", "Note")


def main() -> None:
    modules = {m.name: import_module(f"benchmarks.{m.name}") for m in _modules()}
    names = [name for name, module in modules.items() if hasattr(module, "run")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(names)}")
    parser.add_argument("--size", nargs="+", choices=COPIES, default=list(COPIES))
    parser.add_argument("--seed", type=int, default=2027, help="of the generated data")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated data")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no benchmark is called {min(unknown)}")

    for size in options.size:
        with TemporaryDirectory(prefix="txsift-benchmark-", dir=options.keep) as scratch:
            folder = _folder(options.shared, options.keep or Path(scratch), size, options.seed)
            data = Data(size, folder, options.shared, Path(scratch), options.repeats)
            print(f"\n## {size}\n\n{_line(HEADINGS)}\n{_line(('---',) * len(HEADINGS))}")
            for name in options.names or names:
                # A benchmark with a workload of its own runs once, with the full size.
                if size in getattr(modules[name], "SIZES", ("full",)):
                    for row in modules[name].run(data):
                        print(_line(_cells(row)), flush=True)


def _modules() -> list[pkgutil.ModuleInfo]:
    return [module for module in pkgutil.iter_modules([str(HERE)]) if module.name != "__main__"]


def _folder(shared: Path, parent: Path, size: str, seed: int) -> Path:
    if not COPIES[size]:
        return shared / "data" / "elliptic-graph"
    folder = parent / f"{size}-{seed}"
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        options = ["--times", str(COPIES[size]), "--seed", str(seed)]
        subprocess.run([sys.executable, shared / "tools/full_size.py", draft, *options], check=True)
        draft.rename(folder)
    return folder


def _cells(row: Row) -> tuple[str, ...]:
    ratio = f"{row.theirs.seconds / row.ours.seconds:.1f}" if row.theirs else ""
    return (
        row.work,
        _cost(row.ours),
        row.alternative,
        _cost(row.theirs),
        ratio,
        row.target,
        row.note,
    )


def _cost(timing: Timing | None) -> str:
    if timing is None:
        return ""
    memory = f", {timing.megabytes:,.0f} MB" if timing.megabytes else ""
    return f"{timing.seconds:.{0 if timing.seconds > 99 else 2}f} s{memory}"


def _line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
