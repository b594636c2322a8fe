"""Final replies, kept by requests-cache under what they describe and not where they came from.

So a batch is kept item by item, a change of server or password repeats no request, and no part of
a URL or header is stored.
"""

import threading
import zlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from requests_cache import CachedResponse, CattrStage, SerializerPipeline, SQLiteCache, Stage

FILE = "replies-1.sqlite"  # 1 is the format's version


class Replies:
    """Safe to share between threads. Each reply is committed as it comes."""

    def __init__(self, folder: Path) -> None:
        stages = [
            CattrStage(),
            Stage(dumps=msgspec.msgpack.encode, loads=msgspec.msgpack.decode),
            Stage(dumps=lambda data: zlib.compress(data, 1), loads=zlib.decompress),
        ]
        serializer = SerializerPipeline(stages, name="msgpack", is_binary=True)
        self._cache = SQLiteCache(folder / FILE, serializer=serializer, wal=True)
        self._lock = threading.Lock()

    def close(self) -> None:
        self._cache.close()

    def keys(self) -> set[str]:
        return set(self._cache.responses)

    def keep(self, key: str, content: bytes) -> None:
        reply = CachedResponse(
            content=content, status_code=200, url=key, created_at=datetime.now(UTC)
        )
        with self._lock:
            self._cache.responses[key] = reply

    def get(self, key: str) -> CachedResponse | None:
        return self._cache.get_response(key)
