"""A trace as a table, as JSON, and as the layout of a flow diagram."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cypher.investigate.exposure import percent
from cypher.investigate.tracing import End, Trace
from cypher.support.spreadsheets import write_rows
from cypher.support.words import btc

COLUMNS = ("kind", "hop", "hash", "satoshis", "reason", "address", "name", "category", "inferred")
SHOWN = 6  # transactions, and ends, of one hop; the smaller ones are drawn together
COLUMN, HEIGHT, GAP, BAR = 210, 260, 34, 10  # pixels
_WORDS = {
    "unspent": "unspent",
    "fee": "miners' fees",
    "hops": "still moving at the last hop",
    "dust": "too small to follow",
    "not_loaded": "unknown, since it is not loaded",
}


def in_words(end: End) -> str:
    if end.reason == "coinjoin" and end.owner:
        return end.owner.name
    if end.reason not in _WORDS:
        return str(end.owner)
    return f"{end.owner}: " * bool(end.owner) + _WORDS[end.reason]


def summary(trace: Trace) -> list[dict[str, object]]:
    """Where the money ended, the largest amount first."""
    amounts, hops = Counter[str](), dict[str, int]()
    for end, amount in trace.ends.items():
        amounts[where := in_words(end)] += amount
        hops[where] = min(hops.get(where, end.hop), end.hop)
    return [
        {
            "where": where,
            "amount": btc(n),
            "share": percent(n / trace.satoshis),
            "from hop": hops[where],
        }
        for where, n in amounts.most_common()
    ]


def transactions(trace: Trace) -> list[dict[str, object]]:
    rows = sorted(trace.transactions.items(), key=lambda one: (one[1][0], -one[1][1], one[0]))
    return [{"hash": hash, "hop": hop, "satoshis": amount} for hash, (hop, amount) in rows]


def ends(trace: Trace) -> list[dict[str, object]]:
    blank = dict.fromkeys(("name", "category", "inferred"))
    return [
        {"reason": end.reason, "satoshis": amount, "where": in_words(end)}
        | {"hop": end.hop, "hash": end.hash, "address": end.address}
        | (end.owner._asdict() if end.owner else blank)
        for end, amount in sorted(trace.ends.items(), key=lambda one: -one[1])
    ]


def as_json(trace: Trace) -> dict[str, object]:
    return {
        "satoshis": trace.satoshis,
        "transactions": transactions(trace),
        "ends": ends(trace),
        "passed": [owner._asdict() | {"hop": hop} for owner, hop in trace.passed.items()],
        "notes": trace.notes,
    }


def write_csv(path: Path, trace: Trace) -> None:
    parts = {"transaction": transactions(trace), "end": ends(trace)}
    rows = ([[kind, *map(row.get, COLUMNS[1:])] for row in part] for kind, part in parts.items())
    write_rows(path, COLUMNS, rows)


class _Place(NamedTuple):
    """Some transactions or, if it has a `kind`, where money ends."""

    column: int
    name: str
    kind: str = ""


@dataclass
class _Bar:
    """`into` and `out` are the heights at which its next band is to be drawn."""

    place: _Place
    satoshis: float
    x: float
    y: float
    height: float
    into: float = 0
    out: float = 0


class Diagram(NamedTuple):
    bars: list[_Bar]
    bands: list[tuple[str, str]]
    width: float
    height: float


def diagram(trace: Trace, back: bool) -> Diagram:
    links = _links(trace)
    bars = _bars(links, trace.satoshis, back)
    return Diagram(
        list(bars.values()),
        list(_bands(links, bars, trace.satoshis, back)),
        max((bar.x for bar in bars.values()), default=0) + COLUMN + 60,
        max((bar.y + bar.height for bar in bars.values()), default=0) + GAP,
    )


def _links(trace: Trace) -> dict[tuple[_Place, _Place], float]:
    links = defaultdict[tuple[_Place, _Place], float](float)
    for (hop, first, second), amount in trace.flows.items():
        links[_Place(hop, first), _Place(hop + 1, second)] += amount
    for end, amount in trace.ends.items():
        kind = "illicit" if end.owner and end.owner.is_illicit else end.reason
        links[_Place(end.hop, end.hash), _Place(end.hop + 1, in_words(end), kind)] += amount
    merged: dict[_Place, _Place] = {}
    groups = defaultdict[tuple[int, bool], list[_Place]](list)
    for place in _amounts(links):
        groups[place.column, bool(place.kind)].append(place)
    for (column, is_end), places in groups.items():
        illicit = [place for place in places if place.kind == "illicit"][:SHOWN]
        small = [place for place in places[SHOWN:] if place not in illicit]
        rest = f"{len(small):,} other {'ends' if is_end else 'transactions'}"
        merged |= dict.fromkeys(
            small[: len(small) * (len(small) > 1)], _Place(column, rest, "other" * is_end)
        )
    result = defaultdict[tuple[_Place, _Place], float](float)
    for (source, target), total in links.items():
        if total:
            result[merged.get(source, source), merged.get(target, target)] += total
    return result


def _amounts(links: dict[tuple[_Place, _Place], float]) -> dict[_Place, float]:
    """What goes through each place, the largest first."""
    out, into = defaultdict[_Place, float](float), defaultdict[_Place, float](float)
    for (source, target), amount in links.items():
        out[source] += amount
        into[target] += amount
    return dict(sorted((out | into).items(), key=lambda one: (-one[1], one[0])))


def _bars(links: dict[tuple[_Place, _Place], float], total: int, back: bool) -> dict[_Place, _Bar]:
    """Money runs from left to right, so a backward trace starts on the right."""
    amounts, bars, tops = _amounts(links), {}, defaultdict[int, float](lambda: 10)
    last = max((place.column for place in amounts), default=0)
    for place in sorted(amounts, key=lambda place: bool(place.kind)):
        x, y = COLUMN * (last - place.column if back else place.column), tops[place.column]
        height = max(HEIGHT * amounts[place] / max(total, 1), 1)
        bars[place] = _Bar(place, amounts[place], x, y, height, y, y)
        tops[place.column] += max(height + 8, GAP)
    return bars


def _bands(
    links: dict[tuple[_Place, _Place], float], bars: dict[_Place, _Bar], total: int, back: bool
) -> Iterator[tuple[str, str]]:
    """The SVG path and the kind of each."""
    for source, target in sorted(links, key=lambda pair: (bars[pair[0]].y, bars[pair[1]].y)):
        a, b, width = bars[source], bars[target], HEIGHT * links[source, target] / max(total, 1)
        x1, x2 = (a.x, b.x + BAR) if back else (a.x + BAR, b.x)
        y1, y2, middle, down = a.out, b.into, (x1 + x2) / 2, max(width, 0.7)
        path = (
            f"M{x1},{y1:.1f} C{middle},{y1:.1f} {middle},{y2:.1f} {x2},{y2:.1f} v{down:.1f} "
            f"C{middle},{y2 + down:.1f} {middle},{y1 + down:.1f} {x1},{y1 + down:.1f} Z"
        )
        a.out, b.into = y1 + width, y2 + width
        yield path, target.kind
