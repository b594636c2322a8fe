"""What a reproduction leaves in its folder: a report, its tables, and the page on the papers."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt
from markupsafe import Markup

from cypher.support.files import whole
from ml.evaluation.metrics import ENOUGH_CASES
from ml.report.page import bullets, link, note, paragraph, section, write_page
from ml.reproduce.study import Study, among
from ml.runs import data_digest
from ml.runs.alerts import as_text

GUIDE = "papers.html"
# A wheel carries the page beside this module; a checkout has it among the docs.
GUIDE_SOURCES = (
    Path(__file__).with_name("papers.md"),
    Path(__file__).parents[2] / "docs/papers.md",
)


@dataclass(frozen=True)
class Outcome:
    """`tables` are named as their CSV files; `headline` gives the main ones a title each."""

    report: Path
    tables: dict[str, pd.DataFrame]
    headline: dict[str, str]
    seeds: list[int]
    not_elliptic: str | None  # why the paper's figures are left out
    notes: list[str]

    @property
    def comparison(self) -> str:
        if self.not_elliptic is None:
            return (
                "The graph is Elliptic with its 165 features, so the paper's figures stand beside "
                "the measured ones, with the difference (measured less published)."
            )
        return (
            f"These are not the paper's scores, and its figures are left out: the graph is not the "
            f"data that the paper used, since {self.not_elliptic}."
        )

    def csv(self, table: str) -> Path:
        return self.report.with_name(f"{self.report.stem}-{table}.csv")


def publish(outcome: Outcome, study: Study, title: str, *sections: str) -> None:
    for name, frame in outcome.tables.items():
        text = {f"{c}": as_text(frame[c]) for c in frame.select_dtypes(["str", "object"])}
        with whole(outcome.csv(name)) as draft:
            frame.assign(**text).to_csv(draft, index=False, lineterminator="\n")
    _write_guide(outcome.report.with_name(GUIDE))

    first, last = outcome.seeds[0], outcome.seeds[-1]
    seeds = f"Seed {first}"
    if first != last:
        seeds = f"Means ± standard deviations over seeds {first}-{last}"
    digest = data_digest(study.store.digests, study.store.steps[-1])
    files = (link(path.name, path.name) for path in map(outcome.csv, outcome.tables))
    write_page(
        outcome.report,
        title,
        f"Training: {study.span('train')}. Validation: {study.span('val')}. "
        f"Test: {study.span('test')}. {seeds}. Scores are for the illicit class.",
        section(
            "Read this first",
            note(outcome.comparison, "warning" if outcome.not_elliptic else "good"),
            bullets(*outcome.notes),
            paragraph(link("Where the papers are ambiguous, and what txsift does", GUIDE)),
        ),
        *sections,
        section(
            "Tables as CSV",
            bullets(*files),
            paragraph(f"txsift {version('txsift')}, data {digest[:12]}."),
        ),
    )


def few_cases(study: Study) -> list[str]:
    fewest = study.split.rows["label"][among(study.split, "test")].value_counts().min()
    said = f"The test steps hold only {fewest} cases of a class: too few to rank the models."
    return [said] * bool(fewest < ENOUGH_CASES)


def _write_guide(path: Path) -> None:
    text = next(source for source in GUIDE_SOURCES if source.exists()).read_text("utf-8")
    text = re.sub(r"\[([^]]+)]\((\w+\.md)[^)]*\)", r"\1 (docs/\2)", text)  # those are not here
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")

    def render(source: str) -> Markup:
        # The page's style gives <code> in a table the width of a hash.
        return Markup(re.sub(r"(</?)code\b", r"\1samp", markdown.render(source)))

    head, *parts = text.split("\n## ")
    title, _, introduction = head.removeprefix("# ").partition("\n")
    sections = (
        section(heading, render(body))
        for heading, _, body in (part.partition("\n") for part in parts)
    )
    write_page(path, title, "", render(introduction), *sections)
