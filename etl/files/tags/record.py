"""One entry of a list of addresses, as the list words it."""

from typing import NamedTuple


class Record(NamedTuple):
    """`line` is its row or, in YAML, XML and JSON, its place among the entries."""

    line: int
    address: str
    currency: str = ""
    name: str = ""
    category: str = ""
    reference: str = ""  # where the list has it from
    known: str = ""
