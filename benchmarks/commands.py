"""The commands that use a loaded graph, as a user types them: Neo4j's start and stop included."""

import shutil
from collections.abc import Iterator

from benchmarks.data import ALL_SIZES, FEATURES, Data
from benchmarks.measure import Row, Timing, median, txsift

SIZES = ALL_SIZES


def run(data: Data) -> Iterator[Row]:
    workspace, out = data.trained(), data.scratch / "out"
    last, step = data.last_step()
    tx = (step / FEATURES).read_text().partition(",")[0]

    def once(*arguments: object) -> Timing:
        shutil.rmtree(out, ignore_errors=True)
        return txsift(workspace, *arguments)

    # The commands of one line run in turn, since each prepares for or undoes the other.
    for line in (
        {"--help": ["--help"]},
        {f"db {verb}": ["db", verb] for verb in ("start", "status")}
        | {"db browser": ["db", "browser", "--no-open"], "db stop": ["db", "stop"]},
        {"stats": ["stats"]},
        {"stats --scope labelled": ["stats", "--scope", "labelled"]},
        {"audit": ["audit"]},
        {"audit --split random": ["audit", "--split", "random"]},
        {"query alerts": ["query", "alerts"]},
        {"ml runs": ["ml", "runs"]},
        {"ml explain": ["ml", "explain"]},
        {"ml explain ID": ["ml", "explain", tx]},
        {
            "export --format dgl --steps LAST": [
                "export",
                "--format=dgl",
                "--steps",
                last,
                "--out",
                out,
            ]
        },
        {
            "remove --step LAST": ["remove", "--step", last],
            "load LAST": ["load", step],
            "ml score --steps LAST": ["ml", "score", "--steps", last, "--out", out / "scores.csv"],
        },
        {"ml eval": ["ml", "eval"]},
        {"ml report": ["ml", "report"]},
        {"load UNCHANGED": ["load", data.folder]},
        {"export": ["export", "--out", out]},
        {
            "derive --all": ["derive", "--all"],
            "ml score": ["ml", "score", "--out", out / "scores.csv"],
        },
    ):
        rounds = [[once(*arguments) for arguments in line.values()] for _ in range(data.repeats)]
        for name, runs in zip(line, zip(*rounds, strict=True), strict=True):
            yield Row(f"`{name}`", median(runs))
