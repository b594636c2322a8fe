"""The cache of replies, keyed by transaction hash or address and not by URL.

So a batch is stored item by item, a change of server or password repeats no request, and no part
of a URL or header is stored.
"""

import sqlite3
import threading
import zlib
from collections.abc import Generator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

import msgspec
from requests_cache.backends.sqlite import SQLiteCache
from requests_cache.models.response import CachedResponse
from requests_cache.serializers.cattrs import CattrStage
from requests_cache.serializers.pipeline import SerializerPipeline, Stage

from etl.scrape.client import Failure
from etl.scrape.resource import Resource
from etl.scrape.server import ScrapeError

FILE = "replies-1.sqlite"  # 1 is the format's version


class ReplyCache:
    """Safe to share between threads. The replies to one request are committed as they come."""

    def __init__(self, folder: Path) -> None:
        stages = [
            CattrStage(),
            Stage(dumps=msgspec.msgpack.encode, loads=msgspec.msgpack.decode),
            Stage(dumps=lambda data: zlib.compress(data, 1), loads=zlib.decompress),
        ]
        serializer = SerializerPipeline(stages, name="msgpack", is_binary=True)
        self.path, self._lock = folder / FILE, threading.Lock()
        self._changing: dict[str, CachedResponse] = {}
        try:
            self._cache = SQLiteCache(self.path, serializer=serializer, wal=True)
        except sqlite3.DatabaseError as error:
            raise ScrapeError(
                f"The cache {self.path} cannot be opened ({error}); move it away"
            ) from error

    def close(self) -> None:
        self._cache.close()  # type: ignore[no-untyped-call]

    @cached_property
    def keys(self) -> set[str]:
        return set(self._cache.responses)

    def forget(self, hashes: Set[str]) -> None:
        """Drop these transactions, and the pages of addresses' histories that start from them."""
        gone = [key for key in self.keys if key.split("/")[2] in hashes]
        self._cache.responses.bulk_delete(gone)  # type: ignore[no-untyped-call]
        self.keys.difference_update(gone)

    def store(self, final: Mapping[str, bytes], changing: Mapping[str, bytes]) -> None:
        """Replies by key. Those that may still change are kept only until this cache is closed."""
        self._changing |= {key: _response(key, content) for key, content in changing.items()}
        if not final:
            return
        responses = self._cache.responses
        with self._lock:
            with responses.connection(commit=True):
                responses.update({key: _response(key, content) for key, content in final.items()})
            # requests-cache hides a failed commit, and days of requests would be wasted.
            if min(final) not in responses:
                raise ScrapeError(f"Cannot write to {self.path}; check that its disk is not full")
            self.keys.update(final)

    def drop_changing(self) -> None:
        self._changing.clear()

    def get(self, key: str) -> CachedResponse | None:
        if key in self._changing:
            return self._changing[key]
        return self._cache.get_response(key)

    def rows[Row](
        self, names: Sequence[str], kinds: Sequence[Resource[Row]]
    ) -> Generator[tuple[str, Row, date], None, list[str]]:
        """Yield each name with its row and day of fetching. Returns those with no valid reply."""
        unread = []
        for name in names:
            for kind in kinds:
                if (reply := self.get(kind.key(name))) is not None:
                    with suppress(Failure):
                        yield name, kind.read(name, reply.content), reply.created_at.date()
                        break
            else:
                unread.append(name)
        return unread


def _response(key: str, content: bytes) -> CachedResponse:
    return CachedResponse(content=content, status_code=200, url=key, created_at=datetime.now(UTC))
