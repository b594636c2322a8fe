"""The named queries, as text."""

from functools import cache
from importlib.resources import files


@cache
def query(name: str) -> str:
    """The text of cypher/queries/NAME.cypher."""
    return (files("cypher") / "queries" / f"{name}.cypher").read_text()
