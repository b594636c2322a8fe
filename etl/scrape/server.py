"""The server to scrape: its URL, login and rate limit. No message shows its credentials."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from cypher.errors import TxsiftError

_SPANS = {1: "s sec second", 60: "m min minute", 3600: "h hr hour", 86400: "d day"}
_UNITS = {unit: seconds for seconds, units in _SPANS.items() for unit in units.split()}


class ScrapeError(TxsiftError):
    """A fault that stops the whole scrape. If it is `temporary`, trying again later may work."""

    def __init__(self, message: str, temporary: bool = False) -> None:
        super().__init__(message)
        self.temporary = temporary


@dataclass(frozen=True)
class Rate:
    """At most `count` requests in any span of `seconds`."""

    count: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.count} in {self.seconds:g} s"


# The published limits. mempool.space gives no number, and bans clients that ask too often.
PUBLISHED_RATES = {"blockstream.info": Rate(700, 3600), "mempool.space": Rate(1, 1)}
DEFAULT_ESPLORA_RATE = Rate(5, 1)


@dataclass(frozen=True)
class Server:
    """An Esplora or a Bitcoin Core node.

    `rate` is like "5/s", "700/hour" or "none". `patience` is the option --patience: for how many
    seconds to keep retrying while the server fails.
    """

    kind: Literal["esplora", "core"]
    url: str = field(repr=False)
    rate: str | None = None
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    patience: float = 600

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            # An unescaped / or # in a password makes the rest of it look like a path.
            valid = valid and "@" not in parts.path + parts.query + parts.fragment
        except ValueError:
            valid = False
        if not valid:
            raise ScrapeError(
                "The server's URL is not like http://user:password@127.0.0.1:8332; a password "
                "with punctuation goes in TXSIFT_SCRAPE_PASSWORD"
            )
        self.limit()

    def __str__(self) -> str:
        """Host and port alone: providers put keys in the path and the query too."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def endpoint(self, path: str = "") -> str:
        parts = urlsplit(self.url)
        path = parts.path.rstrip("/") + path if path else parts.path
        return parts._replace(netloc=str(self), path=path, fragment="").geturl()

    def login(self) -> tuple[str, str] | None:
        parts = urlsplit(self.url)
        user = unquote(parts.username or "") or self.user or ""
        password = unquote(parts.password or "") or self.password or ""
        return (user, password) if user or password else None

    def secrets(self) -> list[str]:
        """The login and API keys, which must be masked when a reply is quoted."""
        parts = urlsplit(self.url)
        keys = [word for word in re.split(r"[/=&]", f"{parts.path}/{parts.query}") if len(word) > 7]
        return [secret for secret in (*(self.login() or ())[::-1], *keys) if secret]

    def limit(self) -> Rate | None:
        """The user's rate, or else the published one. Nodes and private hosts have no limit."""
        if self.rate is not None:
            return _parse_rate(self.rate)
        host = (urlsplit(self.url).hostname or "").removeprefix("www.")
        if self.kind == "core" or _is_private(host):
            return None
        return PUBLISHED_RATES.get(host, DEFAULT_ESPLORA_RATE)


def _parse_rate(text: str) -> Rate | None:
    text = text.strip().lower()
    if text in ("none", "unlimited"):
        return None
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)\s*(?:(?:/|per)\s*([a-z]+))?", text)
    if not match or not float(match[1]) or (match[2] or "s") not in _UNITS:
        raise ScrapeError(f"The rate {text!r} is not like 5/s, 60/min, 700/hour or none")
    count = max(1, int(float(match[1])))
    return Rate(count, _UNITS[match[2] or "s"] * count / float(match[1]))


def _is_private(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".internal"))
