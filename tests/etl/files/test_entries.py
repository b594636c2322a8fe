import gzip
import io
import os
import subprocess
import sys
import zipfile
from compression import zstd

import pytest

from cypher.errors import InputError
from etl.files.entries import entries

MIB = 2**20


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKINGS = {
    "a.csv.gz": gzip.compress,
    "a.csv.ZST": zstd.compress,
    "frames.csv.zst": lambda data: zstd.compress(data[:3]) + zstd.compress(data[3:]),
    "deflate.zip": lambda data: zipped({"a.csv": data}),
    "zstd.zip": lambda data: zipped({"a.csv": data}, zipfile.ZIP_ZSTANDARD),
    "nested.zip": lambda data: zipped({"b.zip": zipped({"a.csv.zst": zstd.compress(data)})}),
}


@pytest.fixture(autouse=True)
def ratio_applies_above_one_mib(monkeypatch):
    monkeypatch.setattr(sys.modules[entries.__module__], "SMALL", MIB)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def texts(path):
    found = []
    for entry in entries(path):
        with entry.text() as text:
            found.append((entry.suffix, text.read()))
    return found


@pytest.mark.parametrize("name", PACKINGS)
def test_every_kind_of_archive_gives_the_same_text(tmp_path, name):
    path = saved(tmp_path, name, PACKINGS[name]("\ufeffnote\r\nZürich\r\n".encode()))
    assert texts(path) == [(".csv", "note\nZürich\n")]


@pytest.mark.parametrize("name", PACKINGS)
def test_an_archive_that_is_cut_short(tmp_path, name):
    with pytest.raises(InputError, match="damaged or cut short"):
        texts(saved(tmp_path, name, PACKINGS[name](b"hash\n" * 99)[:-5]))


def test_a_zst_file_that_is_something_else(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv\.zst: the archive is damaged"):
        texts(saved(tmp_path, "a.csv.zst", b"<html>Sign in</html>"))


@pytest.mark.parametrize("name", PACKINGS)
def test_every_kind_of_archive_has_the_same_limit(tmp_path, name):
    assert texts(saved(tmp_path, name, PACKINGS[name](b"0" * (MIB - 1000))))
    with pytest.raises(InputError, match=f"{name}: .*200 times its packed size"):
        texts(saved(tmp_path, name, PACKINGS[name](b"0" * (MIB + 1))))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.ZST", "deflate.zip", "zstd.zip"])
def test_the_limit_is_on_the_whole_archive(tmp_path, name):
    members = {f"{at}/{name}": PACKINGS[name](b"0" * (MIB // 4)) for at in range(5)}
    with pytest.raises(InputError, match=r"many\.zip: unpacks to more than the limit"):
        texts(saved(tmp_path, "many.zip", zipped(members)))


@pytest.mark.parametrize("name", PACKINGS)
def test_reading_a_file_again_does_not_count_against_the_limit(tmp_path, name):
    for entry in entries(saved(tmp_path, name, PACKINGS[name](b"0" * (MIB // 2)))):
        for _ in range(3):
            with entry.open() as stream:
                assert len(stream.read()) == MIB // 2
        assert MIB - 1000 < entry.limit <= MIB


def test_seeking_the_end_counts_against_the_limit(tmp_path):
    [entry] = entries(saved(tmp_path, "a.parquet.gz", gzip.compress(b"0" * 2 * MIB)))
    with pytest.raises(InputError, match="packed size"), entry.open() as stream:
        stream.seek(0, os.SEEK_END)


READER = """
import pathlib, sys
from etl.files.entries import entries

for entry in entries(pathlib.Path(sys.argv[1])):
    with entry.text() as text:
        sys.stdout.buffer.write(f"{entry.name} {text.read()}".encode())
"""


def test_names_and_text_that_are_not_ascii_in_an_ascii_locale(tmp_path):
    (folder := tmp_path / "Fälle").mkdir()
    path = saved(folder, "é.zip", zipped({"ß.csv": "Zürich"}))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", READER, folder], env=os.environ | locale
    )
    assert output.decode() == f"{path}/ß.csv Zürich"
