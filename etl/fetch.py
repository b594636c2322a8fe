"""Downloading the public data sets into a folder that `load` and `run` accept."""

import hashlib
import logging
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import IO

import requests
from filelock import FileLock, Timeout
from tqdm import tqdm

from cypher.errors import TxsiftError
from cypher.support.files import whole

log = logging.getLogger(__name__)

MAX_SIZE = 4 * 2**30  # packed or unpacked; the largest file has 690 MB
TIMEOUT = (15, 60)  # seconds to connect, and of silence
ATTEMPTS = 3  # consecutive attempts that add no byte, after which a download fails
_CHUNK = 2**16


@dataclass(frozen=True)
class DataSet:
    """`files` has each name's SHA-256. `url`, given `{name}`, serves the file or its zip."""

    title: str
    licence: str
    page: str
    url: str
    files: dict[str, str]


ELLIPTIC = DataSet(
    "Elliptic (Weber et al., 2019)",
    "reported as CC BY-NC-ND 4.0: give credit, no commercial use, share no changed copies",
    "https://www.kaggle.com/datasets/ellipticco/elliptic-data-set",
    "https://data.pyg.org/datasets/elliptic/{name}.zip",
    {
        "elliptic_txs_classes.csv": (
            "93e2e7b2405c735ba752bf6ba06b947561deddd1f5a8fc91e46f6a4c0e439493"
        ),
        "elliptic_txs_edgelist.csv": (
            "a35053ba68a98e4382cae2ba65b9d9e36b23b6439e02dff084971b1b72a5156e"
        ),
        "elliptic_txs_features.csv": (
            "fd7f83573443c9e302e371d3f110e3b6224160f5d1ed8a287757936127800ff0"
        ),
    },
)
ADDRESSES = DataSet(
    "Elliptic++'s address lists (Elmougy and Liu, 2023)",
    "see its page; it builds on Elliptic, so that licence applies too",
    "https://github.com/git-disl/EllipticPlusPlus",
    "https://media.githubusercontent.com/media/git-disl/EllipticPlusPlus/main/"
    "Actors%20Dataset/{name}",
    {
        "AddrTx_edgelist.csv": "f5f903f752387f66a1bccaeff54e293b2e8470fcddf5eb56b88aa06fd23a8f3b",
        "TxAddr_edgelist.csv": "9f5afbdde7bc3d91fb7a4655be55799d6504cd0063ae55a0753a5a41189932b8",
    },
)
_HASH_TABLE = "alexbenzik/deanonymized-995-pct-of-elliptic-transactions"
HASHES = DataSet(
    "The hashes of Elliptic's transactions",
    "unknown; see its page",
    f"https://www.kaggle.com/datasets/{_HASH_TABLE}",
    f"https://www.kaggle.com/api/v1/datasets/download/{_HASH_TABLE}",
    {"Result.csv": "7ba5831196c108590b88a4ac488bfc6a7753890f9ea1b2e28c1d2fdff6b27dc8"},
)


class _DownloadFailed(Exception):
    """Why one file could not be downloaded."""


def fetch(folder: Path, hashes: bool = False) -> list[Path]:
    """Elliptic, Elliptic++'s address lists and, with `hashes`, the table of hashes."""
    return download(folder, [ELLIPTIC, ADDRESSES, *([HASHES] if hashes else [])])


def download(folder: Path, data_sets: Sequence[DataSet]) -> list[Path]:
    """Download the missing files. A file gets its final name only once its digest is verified."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".fetch.lock", timeout=0):
            missing = [advice for data in data_sets if (advice := _download_data_set(folder, data))]
    except Timeout:
        raise TxsiftError(f"Another fetch is writing to {folder}; wait for it to end") from None
    except OSError as error:
        raise TxsiftError(f"Cannot write to {folder} ({error.strerror})") from error
    if missing:
        raise TxsiftError(
            f"Some files could not be downloaded. Run it again to resume, or put these in {folder} "
            f"by hand: {'; '.join(missing)}"
        )
    return [folder / name for data in data_sets for name in data.files]


def _download_data_set(folder: Path, data: DataSet) -> str | None:
    """Download a data set's files. Returns a description of those that failed, if any did."""
    log.info("%s, %s. Licence: %s.", data.title, data.page, data.licence)
    causes = {}
    for name, digest in data.files.items():
        try:
            _download_file(data.url.format(name=name), folder / name, digest)
        except _DownloadFailed as cause:
            causes[name] = str(cause)
    reasons = ", ".join(dict.fromkeys(causes.values()))
    return f"{', '.join(causes)} from {data.page} ({reasons})" if causes else None


def _download_file(url: str, path: Path, digest: str) -> None:
    if path.exists():
        with path.open("rb") as present:
            if hashlib.file_digest(present, "sha256").hexdigest() != digest:
                raise _DownloadFailed(
                    f"the {path.name} there is not the published one; move it away"
                )
        return
    part = path.with_name(f".{path.name}.part")  # hidden, so that `load` skips it
    resumed = part.exists()
    _transfer_with_retries(url, part, path.name)
    try:
        _verify_and_unpack(part, path, digest)
    except _DownloadFailed:
        part.unlink()
        if not resumed:
            raise
        _download_file(url, path, digest)  # the earlier partial file may downloaded been the fault
    else:
        part.unlink()


def _transfer_with_retries(url: str, part: Path, name: str) -> None:
    failures = largest = 0
    while True:
        try:
            return _append_remainder(url, part, name)
        except requests.RequestException as error:
            size = part.stat().st_size if part.exists() else 0
            failures, largest = (0, size) if size > largest else (failures + 1, largest)
            if failures == ATTEMPTS or not size:
                raise _DownloadFailed(f"no connection: {type(error).__name__}") from error


def _append_remainder(url: str, part: Path, name: str) -> None:
    downloaded = part.stat().st_size if part.exists() else 0
    # A range refers to the bytes as sent, so ask for them without compression.
    headers = {"Accept-Encoding": "identity"} | (
        {"Range": f"bytes={downloaded}-"} if downloaded else {}
    )
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as reply:
        if downloaded and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        if not reply.ok:
            raise _DownloadFailed(f"refused with HTTP {reply.status_code}")
        downloaded = downloaded if reply.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        length = reply.headers.get("Content-Length", "")
        total = downloaded + int(length) if length.isdecimal() else None
        _check_size(total or 0)
        with (
            part.open("ab" if downloaded else "wb") as out,
            tqdm(
                desc=name, total=total, initial=downloaded, unit="B", unit_scale=True, disable=None
            ) as bar,
        ):
            for chunk in reply.iter_content(_CHUNK):
                bar.update(out.write(chunk))
                _check_size(out.tell())


def _verify_and_unpack(part: Path, path: Path, digest: str) -> None:
    try:
        with (
            _open_content(part, path.name) as source,
            whole(path) as draft,
            draft.open("wb") as out,
        ):
            found = hashlib.sha256()
            while chunk := source.read(_CHUNK):
                found.update(chunk)
                out.write(chunk)
            if found.hexdigest() != digest:
                raise _DownloadFailed("the download has the wrong SHA-256, and was discarded")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise _DownloadFailed("the downloaded zip is damaged, and was discarded") from error


def _open_content(part: Path, name: str) -> IO[bytes]:
    if not zipfile.is_zipfile(part):
        return part.open("rb")
    with zipfile.ZipFile(part) as archive:
        for member in archive.infolist():
            if PurePosixPath(member.filename).name == name:
                _check_size(member.file_size)
                return archive.open(member)
    raise _DownloadFailed(f"the downloaded zip holds no {name}")


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise _DownloadFailed(f"the download is over the limit of {MAX_SIZE // 2**30} GiB")
