import hashlib
import io
import random
import zipfile

import pytest

from cypher.errors import TxsiftError
from etl import fetch
from tests.etl.explorer import Downloads
from tests.etl.staging import read

_random = random.Random(0)
CLASSES = b"txId,class\n" + b"".join(b"%d,2\n" % _random.getrandbits(60) for _ in range(20_000))
NAME = "elliptic_txs_classes.csv"


def zipped(name=f"nested/{NAME}", content=CLASSES):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def data_set(site):
    digests = {NAME: hashlib.sha256(CLASSES).hexdigest()}
    return fetch.DataSet("A set", "CC BY-NC-ND", "its-page", site.url + "/{name}", digests)


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


def cut_short(body):
    return 200, body[:200_000], {"Content-Length": len(body)}


@pytest.mark.parametrize("body", [CLASSES, zipped()], ids=["plain", "zipped"])
def test_downloads_once_into_a_folder_that_loads(tmp_path, body):
    with Downloads({NAME: body}) as site:
        for _ in range(2):
            assert fetch.download(tmp_path, [data_set(site)]) == [tmp_path / NAME]
    assert (visible(tmp_path), len(site.requests)) == ({NAME: CLASSES}, 1)
    assert not list(tmp_path.glob(".*part*"))
    assert len(read(tmp_path)["classes"]) == 20_000


@pytest.mark.parametrize("ranges", [True, False])
def test_a_dropped_connection_is_resumed(tmp_path, ranges):
    with Downloads({NAME: CLASSES}, ranges) as site:
        site.first(cut_short(CLASSES))
        fetch.download(tmp_path, [data_set(site)])
    assert visible(tmp_path) == {NAME: CLASSES}
    assert int(site.headers[1]["Range"][len("bytes=") : -1]) > 100_000


def test_the_next_command_resumes_too(tmp_path):
    with Downloads({NAME: zipped()}) as site:
        site.first(cut_short(zipped()), *[(None, b"")] * fetch.ATTEMPTS)
        with pytest.raises(TxsiftError, match="again to resume"):
            fetch.download(tmp_path, [data_set(site)])
        assert visible(tmp_path) == {}
        fetch.download(tmp_path, [data_set(site)])
    assert visible(tmp_path) == {NAME: CLASSES}
    assert site.headers[-1]["Range"]


@pytest.mark.parametrize("part", [CLASSES, b"stale"], ids=["complete", "stale"])
def test_a_partial_file_from_an_earlier_run(tmp_path, part):
    (tmp_path / f".{NAME}.part").write_bytes(part)
    with Downloads({NAME: CLASSES}) as site:
        fetch.download(tmp_path, [data_set(site)])
    assert visible(tmp_path) == {NAME: CLASSES}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, b"<html>Sign in</html>"), "wrong SHA-256"),
        ((200, zipped(content=b"other")), "wrong SHA-256"),
        ((200, zipped(name="other.csv")), "holds no"),
        ((200, zipped().replace(b"txId", b"TXID")), "damaged"),
        ((200, b"", {"Content-Length": 2**40}), "over the limit"),
        ((403, b""), "HTTP 403"),
        ((None, b""), "no connection"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_says_what_to_get_by_hand_and_where_to_put_it(tmp_path, reply, cause):
    with Downloads({}) as site, pytest.raises(TxsiftError, match=cause) as failure:
        site.first(reply)
        fetch.download(tmp_path, [data_set(site)])
    assert f"put these in {tmp_path} by hand: {NAME} from its-page" in str(failure.value)
    assert visible(tmp_path) == {}


def test_a_users_own_file_is_never_overwritten(tmp_path):
    (tmp_path / NAME).write_bytes(b"mine")
    with Downloads({NAME: CLASSES}) as site, pytest.raises(TxsiftError, match="move it away"):
        fetch.download(tmp_path, [data_set(site)])
    assert visible(tmp_path) == {NAME: b"mine"}


def test_the_command_shows_licences_and_gets_hashes_on_request(tmp_path, txsift, monkeypatch):
    with Downloads({NAME: CLASSES}) as site:
        absent = fetch.DataSet("Hashes", "unknown", "page", site.url + "/x", {"Result.csv": ""})
        monkeypatch.setattr(fetch, "ELLIPTIC", data_set(site))
        monkeypatch.setattr(fetch, "ADDRESSES", data_set(site))
        monkeypatch.setattr(fetch, "HASHES", absent)
        plain, more = txsift("fetch", tmp_path), txsift("fetch", tmp_path, "--hashes")
    assert (plain.exit_code, more.exit_code) == (0, 2)
    assert "Licence: CC BY-NC-ND" in plain.stderr
    assert "Result.csv from page (refused with HTTP 404)" in more.stderr


def test_the_digests_are_those_of_the_published_files(shared):
    for name in (NAME, "elliptic_txs_edgelist.csv"):
        content = (shared / "data" / "elliptic-graph" / name).read_bytes()
        assert hashlib.sha256(content).hexdigest() == fetch.ELLIPTIC.files[name]
