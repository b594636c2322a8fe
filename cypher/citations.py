"""The transactions or addresses that a stored reason names: writing them, and finding them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

CITED = 2  # transactions or addresses that a reason names
_CITATION = re.compile(r"(.*\. See (transaction|address)(?:e?s)? )(.+?)( and (?:[\d,]+ )?more)?")


class Witnesses(NamedTuple):
    """What a fact is about. `count_in_all` is None where it is not known."""

    are_addresses: bool
    names: Sequence[str]
    count_in_all: int | None


def cite(fact: str, witnesses: Witnesses) -> str:
    if not (names := witnesses.names[:CITED]):
        return fact
    kind, plural = ("address", "es") if witnesses.are_addresses else ("transaction", "s")
    if witnesses.count_in_all is None:
        rest = " and more"
    else:
        rest = f" and {more:,} more" if (more := witnesses.count_in_all - len(names)) else ""
    return f"{fact}. See {kind}{plural * bool(rest or names[1:])} {', '.join(names)}{rest}"


def cited(reason: str) -> tuple[str, Witnesses, str]:
    """Undoes `cite`: the text before the names, the names, and the text after them."""
    if not (found := _CITATION.fullmatch(reason)):
        return reason, Witnesses(False, [], None), ""
    return found[1], Witnesses(found[2] == "address", found[3].split(", "), None), found[4] or ""


def short(name: str) -> str:
    """A hash or an address, for where there is no room for all of it."""
    return name if len(name) <= 20 else f"{name[:10]}…{name[-6:]}"


def joined(reasons: Iterable[str]) -> str:
    """Reasons as the one text that is stored. Within a reason, "; " gets a no-break space."""
    return "; ".join(reason.replace("; ", ";\N{NO-BREAK SPACE}") for reason in reasons)


def separated(text: str | None) -> list[str]:
    """Undoes `joined`."""
    return [part.replace(";\N{NO-BREAK SPACE}", "; ") for part in text.split("; ")] if text else []
