"""A file of scores that were made elsewhere: an id or a hash, a score, and perhaps an alert."""

import io
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from cypher.errors import InputError
from etl.files import cells, headers, sheets, workbooks
from etl.files.entries import Entry, entries
from etl.files.rows import keys
from etl.files.sheets import Column

# The headings of the scores, best first, without case, spaces and punctuation.
_SCORES = ("scores?", "(risk|illicit|y)score|y?prob(a|ability)?|logits?", "y?pred(iction)?")
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no", "")


def read_scores(path: Path) -> pd.DataFrame:
    """`key`, `score` (NaN where blank), `line`, and `alert` if the file has that column."""
    tables = [_read(table) for entry in entries(path) for table in _tables(entry)]
    if len(tables) != 1:
        raise InputError(path, None, f"holds {len(tables)} tables; name one file of scores")
    return tables[0]


def _tables(entry: Entry) -> list[Entry]:
    if entry.suffix in workbooks.SUFFIXES:
        return list(workbooks.sheets(entry))
    if entry.suffix != ".parquet":
        return [entry]
    text = io.BytesIO()
    try:
        with entry.open() as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            pyarrow.csv.write_csv(file.read([*filter(_is_used, file.schema_arrow.names)]), text)
    except pa.ArrowException as error:
        raise InputError(entry.name, None, f"cannot be read as Parquet ({error})") from error
    return [replace(entry, opener=lambda: io.BytesIO(text.getvalue()))]


def _is_used(heading: str) -> bool:
    used = "|".join([*_SCORES, "alert"])
    return headers.role_of(heading) in ("id", "hash") or bool(
        re.fullmatch(used, cells.plain(heading))
    )


def _read(entry: Entry) -> pd.DataFrame:
    found = headers.find(entry, sheets.head(entry), "")
    names = found[0].names if found else []
    plain, roles = [cells.plain(name) for name in names], [headers.role_of(name) for name in names]
    scores = next(
        filter(
            None,
            ([at for at, name in enumerate(plain) if re.fullmatch(form, name)] for form in _SCORES),
        ),
        [],
    )
    if not (found and scores and {"id", "hash"} & set(roles)):
        cause = "has no header that names a column id or hash, and a column score; add one"
        raise InputError(entry.name, None, cause)
    if len(scores) > 1:
        twins = " and ".join(repr(names[at]) for at in scores)
        raise InputError(entry.name, None, f"has the columns {twins}; call only one of them score")
    numbers, frames = cells.Numbers(found[0].delimiter), []
    numbers.point_may_group = False  # a score of 1.250 is not meant as over a thousand
    for columns in found[0].batches():
        key, _ = keys(
            {role: columns[roles.index(role)] for role in ("id", "hash") if role in roles}
        )
        score = numbers.read([columns[scores[0]]], len(key))[:, 0]
        frame = pd.DataFrame({"key": key.to_pandas(), "score": score, "line": columns[0].lines})
        if "alert" in plain:
            frame["alert"] = _alerts(columns[plain.index("alert")]).to_pandas()
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def _alerts(column: Column) -> pa.Array:
    words = pc.utf8_lower(pc.utf8_trim_whitespace(column.cells))
    column.refuse(pc.invert(pc.is_in(words, pa.array(_YES + _NO))), "the alert {} is not 1 or 0")
    return pc.is_in(words, pa.array(_YES))
