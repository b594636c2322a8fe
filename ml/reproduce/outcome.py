"""What a reproduction leaves in its folder: a report, its tables, and the page on the papers."""

import posixpath
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt
from markupsafe import Markup

from cypher.support.files import whole
from cypher.support.spreadsheets import as_text
from ml.evaluation.metrics import ENOUGH_CASES
from ml.report.page import write_page
from ml.reproduce import paper_tables
from ml.reproduce.study import Study, in_parts
from ml.runs import data_digest

GUIDE = "papers.html"
# A wheel carries the page beside this module; a checkout has it among the docs.
GUIDE_SOURCES = (
    Path(__file__).with_name("papers.md"),
    Path(__file__).parents[2] / "docs/explanation/papers.md",
)


@dataclass(frozen=True)
class Reproduction:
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


def publish(
    outcome: Reproduction, study: Study, template: str, title: str, **values: object
) -> None:
    """Write the CSV files, the page on the papers, and the report from `template`."""
    for name, frame in outcome.tables.items():
        text = {f"{c}": as_text(frame[c]) for c in frame.select_dtypes(["str", "object"])}
        with whole(outcome.csv(name)) as draft:
            frame.assign(**text).to_csv(draft, index=False, lineterminator="\n")
    _write_guide(outcome.report.with_name(GUIDE))

    write_page(
        outcome.report,
        template,
        title,
        outcome=outcome,
        study=study,
        seed=outcome.seeds[0],
        guide=GUIDE,
        release=version("txsift"),
        digest=data_digest(study.store.digests, study.store.steps[-1]),
        paper_tables=paper_tables,
        **values,
    )


def few_cases(study: Study) -> list[str]:
    fewest = study.split.rows["label"][in_parts(study.split, "test")].value_counts().min()
    note = f"The test steps hold only {fewest} cases of a class: too few to rank the models."
    return [note] * bool(fewest < ENOUGH_CASES)


def _write_guide(path: Path) -> None:
    text = next(source for source in GUIDE_SOURCES if source.exists()).read_text("utf-8")
    # Other pages are not copied, so a link to one becomes its path in the repository.
    text = re.sub(
        r"\[([^]]+)]\(([\w./-]+\.md)[^)]*\)",
        lambda link: f"{link[1]} ({posixpath.normpath(f'docs/explanation/{link[2]}')})",
        text,
    )
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    head, *parts = text.split("\n## ")
    title, _, introduction = head.removeprefix("# ").partition("\n")
    write_page(
        path,
        "reproduce/templates/guide.html",
        title,
        introduction=Markup(markdown.render(introduction)),
        sections=[
            (heading, Markup(markdown.render(body)))
            for heading, _, body in (part.partition("\n") for part in parts)
        ],
    )
