"""The sheets of a workbook, each as a table of comma-separated text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from functools import partial

from python_calamine import CalamineError, CalamineWorkbook, CellError

from cypher.errors import InputError
from etl.files.entries import Entry

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 2**30  # unpacked; a workbook is read whole


def sheets(entry: Entry) -> Iterator[Entry]:
    """Those that are not empty, named like `labels.xlsx [Sheet1]`."""
    with entry.open() as stream:
        content = io.BytesIO(stream.read(MAX_BYTES + 1))
    _refuse_too_large(entry, content)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            text = io.StringIO()
            csv.writer(text).writerows([_text(cell) for cell in row] for row in rows)
            if data := text.getvalue().encode():
                yield Entry(f"{entry.name} [{name}]", partial(io.BytesIO, data), entry.allowance)
    except CalamineError as error:
        cause = f"cannot be read as a workbook ({error}); save it again, without a password"
        raise InputError(entry.name, None, cause) from error


def _refuse_too_large(entry: Entry, content: io.BytesIO) -> None:
    size = content.getbuffer().nbytes
    if size <= MAX_BYTES and zipfile.is_zipfile(content):
        size = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
    content.seek(0)
    if size > MAX_BYTES:
        raise InputError(entry.name, None, "is over the limit of 1 GiB unpacked; save it as CSV")
    entry.unpacks_to(size)


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    # Workbooks hold every number as a float, ids too.
    return (
        f"{cell:.0f}" if isinstance(cell, float) and cell % 1 == 0 and cell < 2**53 else f"{cell}"
    )
