"""Which kind of table a file is, and so what each of its columns is used as."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from cypher.errors import InputError
from etl.files import headers
from etl.files.cells import BLANKS, is_quantity, plain
from etl.files.entries import Entry
from etl.files.labels import are_labels
from etl.files.sheets import Sheet
from etl.options import Kind

_DETAILS = ("known", "category", "source", "author", "note")  # of a label
_KEYS = {"id", "hash"}
# For each kind, the roles of which it needs one, and the roles that it uses if they are there.
_ROLES: dict[str, tuple[set[str], set[str]]] = {
    "edges": ({"parent"}, {"child"}),
    "labels": ({"label"}, {*_KEYS, *_DETAILS}),
    "addresses": ({"input", "output"}, _KEYS),
    "steps": ({"step"}, {*_KEYS, "label", *_DETAILS}),
    "hashes": ({"hash"}, _KEYS),
    "classes": ({"label"}, _KEYS),
    "features": (_KEYS, {"step", "label", *_DETAILS}),
}
_NUMBERED = r"(local|agg|aggregated?|trans|tx)?(features?|feat|f|v|x|col|column)?\d+"
# The usual names of what a model is to predict. As an input, such a column gives the label away.
_TARGETS = ("y", "target", "outcome", "result", "truth", "alert")


@dataclass(frozen=True)
class Layout:
    """A sheet, its kind, the column that plays each role, and the feature columns by name."""

    sheet: Sheet
    kind: str
    roles: dict[str, int]
    features: dict[str, int]
    title_rows: int
    unused_numbers: bool  # whether a column that might be meant as a feature is left out

    @property
    def unused(self) -> list[str]:
        used = {*self.roles.values(), *self.features.values()}
        return [name for at, name in enumerate(self.sheet.names) if name and at not in used]


def recognise(entry: Entry, lines: list[str], asked: Kind | None) -> Layout | None:
    """The layout of a file that starts with `lines`, or None if it is no table of transactions."""
    published_as = {"edges": "edgelist", "features": "features", "classes": "classes"}
    found = headers.find(entry, lines, published_as.get(asked or "", entry.basename))
    if found is None:
        return None
    sheet, rows, title_rows = found
    names = sheet.names
    sample = [
        [row[at] for row in rows if len(row) == len(names) and row[at].lower() not in BLANKS]
        for at in range(len(names))
    ]
    roles = _roles(sheet, sample)
    is_scores = list(names[:4]) == ["id", "step", "score", "alert"]
    kind = _kind(sheet, roles, asked, is_scores)
    used = {role: at for role, at in roles.items() if role in set.union(*_ROLES.get(kind, [set()]))}
    if "label" not in used:
        used = {role: at for role, at in used.items() if role not in _DETAILS}
    numbers = [
        at
        for at, name in enumerate(names)
        if at not in used.values()
        and not re.fullmatch(r"(unnamed\d+)?", plain(name))  # a saved index
        and plain(name) not in _TARGETS
        and 2 * sum(map(is_quantity, sample[at])) >= len(sample[at])
    ]
    features = _features(sheet, numbers, "step" in used) if kind == "features" else {}
    if kind == "features" and not (features or "step" in used):
        raise InputError(entry.name, None, "is taken for features, but has no column of numbers")
    maybe = kind in ("hashes", "steps", "ids") and any(sample[at] for at in numbers)
    return Layout(sheet, kind, used, features, title_rows, maybe)


def _roles(sheet: Sheet, sample: list[list[str]]) -> dict[str, int]:
    names = sheet.names
    named = [headers.role_of(name) for name in names]
    # Hashes are known by their look, unless another column already names the transaction.
    hashlike = [at for at, cells in enumerate(sample) if headers.mostly_hashes(cells)]
    if not {"hash", "parent"} & set(named):
        has_txid = any(
            role == "id" and plain(name) != "id" for name, role in zip(names, named, strict=True)
        )
        as_id = [at for at in hashlike if named[at] == "id"]
        for at in as_id or [at for at in hashlike if not (named[at] or has_txid)]:
            named[at] = "hash"
    if "label" not in named:
        for at, role in enumerate(named):
            if role in (None, "category") and are_labels(sample[at]):
                named[at] = "label"
    roles: dict[str, int] = {}
    for at, role in enumerate(named):
        if role in roles and role not in _DETAILS:
            cause = f"both {names[roles[role]]!r} and {names[at]!r} could give the {role}; keep one"
            raise InputError(sheet.entry.name, sheet.first_row - 1 or None, cause)
        if role:
            roles.setdefault(role, at)
    return roles


def _kind(sheet: Sheet, roles: dict[str, int], asked: Kind | None, is_scores: bool) -> str:
    """One of KINDS, or else "scores" or "ids", from which nothing can be loaded."""
    file, name = sheet.entry.name, sheet.entry.basename
    if is_scores:
        if asked == "features":
            cause = "holds txsift's scores, which are made from the labels and cannot be features"
            raise InputError(file, None, cause)
        return "labels" if "label" in roles else "scores"
    keyed = roles.keys() & _KEYS
    if asked:
        needed = _ROLES[asked][0]
        if not (needed & roles.keys() and (keyed or asked == "edges")):
            cause = f"cannot be loaded as {asked}, as no column gives the {min(needed)}"
            raise InputError(file, None, f"{cause}; see docs/reference/files.md for the headings")
        return asked
    if {"parent", "child"} <= roles.keys():
        return "edges"
    if not keyed:
        return "ids"
    if "feature" in name:
        return "features"
    if "label" in roles:
        published = "classes" in name and plain(sheet.names[roles["label"]]) == "class"
        return "classes" if published and not roles.keys() & set(_DETAILS) else "labels"
    if roles.keys() & {"input", "output"}:
        return "addresses"
    if "hash" in roles:
        return "hashes"
    return "steps" if "step" in roles else "ids"


def _features(sheet: Sheet, columns: list[int], positional: bool) -> dict[str, int]:
    """Elliptic's columns get the same names under any header that only numbers them, or none."""
    names = [sheet.names[at] for at in columns]
    numbered = list(takewhile(lambda name: re.fullmatch(_NUMBERED, plain(name)), names))
    if positional and (numbered == names or plain(names[0]) == "localfeature1"):
        names = [f"feature_{n + 1}" for n in range(len(numbered))] + names[len(numbered) :]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        cause = f"two columns are called {twice[0]!r}; rename one"
        raise InputError(sheet.entry.name, sheet.first_row - 1, cause)
    return dict(zip(names, columns, strict=True))
