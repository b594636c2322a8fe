"""Runs the saved queries, and users' own query files, read-only.

Neo4j Browser refuses a query whose parameters are not set, so a saved query has none. It has
literals with a comment, `5 AS hops  // hops: how far to go`, which a reader edits in Browser.
When a value is given here, the literal is replaced by `$hops` and the value is sent as a parameter.
"""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from textwrap import indent

import neo4j
from neo4j.exceptions import ClientError

from cypher import STEP_COLUMNS
from cypher.errors import TxsiftError
from cypher.graph import Graph, Rows, explained
from cypher.queries import query

NAMES = (
    *("alerts", "neighbourhood", "forward", "back", "nearest-illicit"),
    *("address", "busiest", "crossing", "peeling", "metapaths"),
    *("rule-alerts", "exposure", "wallet", "paths"),
)
# Why a query may give no rows. The others always show the transaction that they start from.
WHY_EMPTY = {
    "alerts": "`txsift ml score` writes alerts into the graph.",
    "rule-alerts": "No rule holds for a loaded transaction that is without a label.",
    "wallet": "No loaded transaction spends from such an address together with another.",
    "paths": "The loaded payments have no such path.",
    "address": "No loaded transaction touches such an address.",
    "busiest": "No address has three edges in one step.",
    "crossing": "No address is seen on both sides of the cut.",
    "peeling": "No chain starts at the transactions that were tried.",
    "metapaths": "No address joins the transactions that were tried to another.",
}
PICTURE = "picture"  # the column of nodes and edges that is only there for Browser to draw
MAX_FILE_BYTES = 2**20

_PARAMETER = re.compile(
    r"\b(?P<default>null|\d+)(?P<rest>(?: AS \w+)?,? +// (?P<name>\w+): (?P<help>.*))"
)
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*]|{[^{}]*}")
_FIRST_DAY = "toString(date('1970-01-01') + duration('P1D') * ({0} * g.window_days))"
_DATED = f"coalesce({_FIRST_DAY}, {{0}}) AS {{0}}"


@dataclass(frozen=True)
class Query:
    name: str
    text: str

    @property
    def title(self) -> str:
        """The first line, which Browser also shows as a favourite's name."""
        return self.text.partition("\n")[0].removeprefix("//").strip()

    @property
    def defaults(self) -> dict[str, int | None]:
        """The query's parameters (its commented literals) and their default values."""
        return {
            found["name"]: None if found["default"] == "null" else int(found["default"])
            for found in _PARAMETER.finditer(self.text)
        }

    @property
    def columns(self) -> list[str]:
        """Of a saved query's last RETURN, without the picture."""
        items = self.text.rpartition("\nRETURN ")[2].partition("\nORDER BY")[0]
        while (flat := _BRACKETED.sub("", items)) != items:
            items = flat
        return [name for item in items.split(",") if (name := item.split()[-1]) != PICTURE]

    def as_table(self) -> str:
        """For Browser, whose table would print the picture's nodes in full. Steps are dates."""
        columns = [_DATED.format(name) if name in STEP_COLUMNS else name for name in self.columns]
        days = "MATCH (g:TxsiftGraph)\n" * any(name in STEP_COLUMNS for name in self.columns)
        return self._wrapped(self.title, f"{days}RETURN {', '.join(columns)}")

    def as_picture(self) -> str:
        return self._wrapped(f"{self.title}: a picture", f"RETURN {PICTURE}")

    def _wrapped(self, title: str, end: str) -> str:
        about, body = re.split(r"\n(?!//)", self.text.partition("\n")[2], maxsplit=1)
        return f"// {title}\n{about}\nCALL () {{\n{indent(body, '  ')}}}\n{end}\n"

    def given(self, *names: str) -> str:
        """The text, with `$name` in place of the literal of each named parameter."""
        for name in names:
            if name not in self.defaults and not re.search(rf"\${re.escape(name)}\b", self.text):
                takes = [*self.defaults, *re.findall(r"\$(\w+)", self.text)]
                raise TxsiftError(
                    f"{self.name} has no parameter {name!r}; "
                    f"it takes {', '.join(dict.fromkeys(takes)) or 'none'}."
                )
        return _PARAMETER.sub(
            lambda found: (
                f"${found['name']}{found['rest']}" if found["name"] in names else found[0]
            ),
            self.text,
        )

    def table(self, graph: Graph, /, **values: object) -> tuple[list[str], Rows]:
        """The columns and the rows, without the picture. Neo4j itself refuses any write."""
        text = self.given(*values)

        def read(tx: neo4j.ManagedTransaction) -> tuple[list[str], Rows]:
            result = tx.run(text, values)
            columns = [key for key in result.keys() if key != PICTURE]  # noqa: SIM118
            return columns, [{key: record[key] for key in columns} for record in result]

        with explained(), graph.driver.session(database=graph.database) as session:
            try:
                return session.execute_read(read)
            except ClientError as error:
                raise TxsiftError(f"{self.name}: {_describe(error)}") from error

    def run(self, graph: Graph, /, **values: object) -> Rows:
        return self.table(graph, **values)[1]


def saved(name: str) -> Query:
    """A saved query, by its name in any letter case."""
    key = name.lower().removesuffix(".cypher").replace("_", "-")
    if key not in NAMES:
        guess = get_close_matches(key, NAMES, 1)
        advice = f"did you mean {guess[0]}?" if guess else "`txsift query` lists the saved ones."
        raise TxsiftError(f"There is no saved query or file {name!r}; {advice}")
    return Query(key, query(f"explore/{key}"))


def from_file(path: Path) -> Query:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise TxsiftError(f"{path} is over 1 MB, which is too long for a query.")
    try:
        return Query(str(path), content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise TxsiftError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def _describe(error: ClientError) -> str:
    if error.code == "Neo.ClientError.Statement.AccessMode":
        return "it would change the graph, and `txsift query` only reads."
    # Shorten a syntax error: it quotes the line, and may list hundreds of expected keywords.
    message = " ".join(re.split(r'\n"', f"{error.message}")[0].split())
    message = message if len(message) < 250 else f"{message[:150]} ... {message[-60:]}"
    if error.code == "Neo.ClientError.Statement.ParameterMissing":
        return f"{message}. Give each as name=value."
    return message
