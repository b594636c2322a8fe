"""The saved queries, and users' own, run read-only.

Neo4j Browser refuses a query whose parameters are not set, so a saved query has none. It has
literals with a comment, `5 AS hops  // hops: how far to go`, which a reader edits in Browser.
Here a given value replaces the literal by `$hops`, and travels as a parameter.
"""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import neo4j
from neo4j.exceptions import ClientError

from cypher.errors import TxsiftError
from cypher.graph import Graph, Rows, explained
from cypher.queries import query

NAMES = (
    *("alerts", "neighbourhood", "forward", "back", "nearest-illicit"),
    *("address", "busiest", "crossing", "peeling", "metapaths"),
)
# The other queries always show the transaction that they start from.
WHY_EMPTY = {
    "alerts": "`txsift ml score` writes alerts into the graph.",
    "address": "No loaded transaction touches such an address.",
    "busiest": "No address has three edges in one step.",
    "crossing": "No address is seen on both sides of the cut.",
    "peeling": "No chain starts at the transactions that were tried.",
    "metapaths": "No address joins the transactions that were tried to another.",
}
PICTURE = "picture"  # the column of nodes and edges that is only there for Browser to draw
LARGEST_FILE = 2**20

_SETTING = re.compile(
    r"\b(?P<default>null|\d+)(?P<rest>(?: AS \w+)?,? +// (?P<name>\w+): (?P<help>.*))"
)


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
        """The commented literals, by name."""
        return {
            found["name"]: None if found["default"] == "null" else int(found["default"])
            for found in _SETTING.finditer(self.text)
        }

    def given(self, *names: str) -> str:
        """The text, with `$name` in place of each of those literals."""
        for name in names:
            if name not in self.defaults and not re.search(rf"\${re.escape(name)}\b", self.text):
                takes = [*self.defaults, *re.findall(r"\$(\w+)", self.text)]
                raise TxsiftError(
                    f"{self.name} has no parameter {name!r}; "
                    f"it takes {', '.join(dict.fromkeys(takes)) or 'none'}."
                )
        return _SETTING.sub(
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
                raise TxsiftError(f"{self.name}: {_fault(error)}") from error

    def run(self, graph: Graph, /, **values: object) -> Rows:
        return self.table(graph, **values)[1]


def saved(name: str) -> Query:
    """A saved query, by its name in any letter case."""
    key = name.lower().removesuffix(".cypher").replace("_", "-")
    if key not in NAMES:
        guess = get_close_matches(key, NAMES, 1)
        cure = f"did you mean {guess[0]}?" if guess else "`txsift query` lists the saved ones."
        raise TxsiftError(f"There is no saved query or file {name!r}; {cure}")
    return Query(key, query(f"explore/{key}"))


def from_file(path: Path) -> Query:
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise TxsiftError(f"{path} is over 1 MB, which is too long for a query.")
    try:
        return Query(str(path), content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise TxsiftError(f"{path} is not UTF-8 text; save it as that.") from None


def _fault(error: ClientError) -> str:
    if error.code == "Neo.ClientError.Statement.AccessMode":
        return "it would change the graph, and `txsift query` only reads."
    # A syntax error goes on to quote the line, and may list hundreds of keywords before its place.
    said = " ".join(re.split(r'\n"', f"{error.message}")[0].split())
    said = said if len(said) < 250 else f"{said[:150]} ... {said[-60:]}"
    if error.code == "Neo.ClientError.Statement.ParameterMissing":
        return f"{said}. Give each as name=value."
    return said
