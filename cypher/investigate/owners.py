"""Who owns an address: what its own tags say, or else those of its wallet."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from cypher.graph import Run
from cypher.investigate.categories import CATEGORIES, ILLICIT


class Owner(NamedTuple):
    name: str
    category: str
    inferred: bool = False

    @property
    def is_illicit(self) -> bool:
        return self.category in ILLICIT

    def __str__(self) -> str:
        return f"{self.name} ({self.category}{', inferred from its wallet' * self.inferred})"


def owners(run: Run, addresses: Collection[str]) -> dict[str, Owner]:
    """Of those that have one."""
    if not addresses:
        return {}
    [found] = run("tags/owners", addresses=list(addresses))
    result: dict[str, Owner] = {}
    for members, tags in found["wallets"]:
        result |= dict.fromkeys(members, of_wallet(Owner(*tag) for tag in tags))
    return result | {
        address: min(map(Owner._make, tags), key=_severity) for address, tags in found["own"]
    }


def of_wallet(tags: Iterable[Owner]) -> Owner:
    """An illicit tag on one address of a service's wallet stays on that address."""
    return min(tags, key=lambda tag: (tag.is_illicit, _severity(tag)))._replace(inferred=True)


def _severity(tag: Owner) -> tuple[int, str]:
    return CATEGORIES.index(tag.category) if tag.category in CATEGORIES else 99, tag.name
