"""Runs the tutorials' code blocks as they are written, and checks what their text promises."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from etl.simulate import simulate, simulate_export
from etl.simulate.formats import write_export, write_tags
from etl.simulate.timeline import chain
from tests.builders import wipe
from tests.etl.explorer import Explorer

ROOT = Path(__file__).parents[2]


class Reader:
    """Follows a tutorial. txsift's commands run in this process, and all other lines in bash."""

    def __init__(self, txsift, graph, monkeypatch):
        self.txsift, self.graph, self.monkeypatch = txsift, graph, monkeypatch
        self.shell_variables, self.python_variables = {}, {}
        self.printed = {}  # by command line

    def follow(self, markdown):
        for block in MarkdownIt().parse(markdown):
            if block.info == "python":
                exec(block.content, self.python_variables)
            elif block.info == "bash":
                for line in block.content.splitlines():
                    self.printed[line] = self.run(line)

    def run(self, line):
        program, _, rest = line.partition(" ")
        if program == "txsift":
            done = self.txsift(*self.bash(rf"printf '%s\0' {rest}").split("\0")[:-1])
            assert done.exit_code == 0, f"{line}\n{done.stderr}"
            return done.stdout
        if program == "cd":  # another folder has a workspace, and so a graph, of its own
            self.monkeypatch.chdir(rest)
            wipe(self.graph)
            return ""
        if "=" in program:
            name = program.partition("=")[0]
            self.shell_variables[name] = self.bash(f'{line}; printf %s "${name}"')
            return ""
        return self.bash(line)

    def bash(self, script):
        environment = os.environ | self.shell_variables
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        command = ["bash", "-euo", "pipefail", "-c", script]
        return subprocess.check_output(command, env=environment, text=True)

    def ask(self, *arguments):
        return json.loads(self.txsift(*arguments, "--json").stdout)


@pytest.fixture
def reader(txsift, graph, monkeypatch, tmp_path):
    """Starts in an empty folder that stands for the clone, with the default workspace."""
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.delenv("TXSIFT_WORKSPACE")
    return Reader(txsift, graph, monkeypatch)


def tutorial(name):
    return (ROOT / "docs/tutorials" / name).read_text("utf-8")


@pytest.mark.long
def test_the_researchers_tutorial(reader):
    reader.follow(tutorial("researcher.md"))

    counts = reader.ask("stats")
    assert (counts["transactions"], counts["steps"]) == (3000, 15)
    by_split = pd.read_csv("results/leakage-splits.csv", index_col="split")
    for column in ("edges", "addresses", "metapaths", "pr_auc"):
        assert by_split.loc["random", column] > by_split.loc["temporal", column]
    assert Path("results/leakage.html").exists()
    assert Path(reader.printed["txsift ml report"].strip()).exists()

    result = reader.ask("ml", "eval")
    assert [model["model"] for model in result["comparison"]] == ["magnn+forest", "forest"]
    by_step = pd.DataFrame(result["per_step"]).set_index("step")["pr_auc"]
    assert list(by_step.index) == [11, 12, 13, 14, 15]
    assert by_step.loc[13:].mean() < by_step.loc[:12].mean()
    compared = pd.read_csv("results/overall.csv").query("metric == 'pr_auc'")
    assert compared["name"].tolist() == [result["title"], "ExtraTreesClassifier"]
    assert compared["value"].iloc[0] == pytest.approx(result["pr_auc"])
    assert compared["difference_low"].notna().tolist() == [False, True]


@pytest.mark.long
def test_the_guides_to_own_models_and_experiments(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    simulate(tmp_path / "chain", steps=6, per_step=200)
    reader.run(f"txsift load {tmp_path}/chain")
    page = (ROOT / "docs/how-to/own-model.md").read_text("utf-8")
    for name, code in re.findall(r"as `(\w+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(code)

    reader.follow(page)

    assert "ranks better than chance" in reader.printed["txsift ml eval"]
    assert "ranks better" in reader.printed["txsift ml eval --model networks:Perceptron"]
    own = reader.ask("ml", "eval", "--model", "mine:AddressRecord")
    assert own["settings"] == {"prior": 2}
    assert own["pr_auc"] == reader.ask("ml", "eval", "--scores", "scores.csv")["pr_auc"]
    report = Path(reader.printed["txsift ml report --scores scores.csv"].strip()).read_text()
    assert "Leakage audit" in report and "looked at for 4 runs" in report

    reader.follow((ROOT / "docs/how-to/experiments.md").read_text("utf-8"))

    assert "first of 3 seeds" in reader.printed["txsift ml eval"]
    assert "logistic regression" in Path("results/comparison.tex").read_text()


def test_the_analysts_tutorial(reader, tmp_path, monkeypatch):
    on_the_sample, _, on_own_cases = tutorial("analyst.md").partition("## Use your own cases")
    # A smaller version of the files that the demo writes.
    sample = Path("txsift-workspace/demo/simulated")
    write_tags(sample, simulate_export(sample, steps=8, per_step=200))
    reader.follow(on_the_sample)

    assert "\nAlert.\n" in reader.printed["txsift screen $DEPOSIT"]
    assert "ranks better than chance" in reader.printed["txsift ml eval"]
    top = pd.read_csv("alerts.csv").query("alert == 1").iloc[0]
    assert top["hash"] == reader.shell_variables["TX"]
    assert ": an alert." in reader.printed["txsift ml explain $TX"]
    reader.run("txsift load cases.csv")
    history = reader.ask("label", top["hash"])["history"]
    assert [record["category"] for record in history if record["state"] == "holds"] == ["scam"]

    txs = chain(seed=1, steps=5, per_step=100)
    cases, deposits = txs[:400], [tx.hash for tx in txs[400:]]
    write_export(tmp_path / "my-cases", cases)
    (tmp_path / "my-cases/transactions.json").unlink()
    (tmp_path / "my-cases/deposits.csv").write_text("\n".join(deposits))
    with Explorer(txs) as explorer:
        monkeypatch.setenv("TXSIFT_ESPLORA_URL", explorer.url)
        reader.follow(on_own_cases)

    assert sum(path.startswith("/tx/") for path in explorer.requests) == len(txs)
    assert sorted(pd.read_csv(tmp_path / "my-cases/alerts.csv")["hash"]) == sorted(deposits)
