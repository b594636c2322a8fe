"""HTTP to one server: rate-limited, retried after temporary faults, and limited in reply size."""

import math
import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from etl.scrape.rate_limiter import RateLimiter
from etl.scrape.server import ScrapeError, Server

MAX_REPLY = 64 * 2**20
# Parsed objects take far more memory than their text. The largest transaction has half as many.
MAX_OBJECTS = 500_000
TIMEOUT = (15, 120)  # seconds to connect, and of silence
ATTEMPTS = 4
WORKERS = 32

# Retrying cannot change these two. A self-hosted mempool answers 501 to a malformed address.
_PERMANENT_5XX = (HTTPStatus.NOT_IMPLEMENTED, HTTPStatus.HTTP_VERSION_NOT_SUPPORTED)
_LOGIN = "the user and password, in the URL or in TXSIFT_SCRAPE_USER and TXSIFT_SCRAPE_PASSWORD"


class Failure(Exception):
    """One transaction or address could not be fetched. The scrape goes on with the others."""


class NotFound(Failure):
    """The server works, and says that the item is unknown, invalid or not yet confirmed."""


class TemporaryFailure(Failure):
    """Every attempt met a temporary fault, such as a timeout or HTTP 503."""


class WrongApi(Failure):
    """The reply is not one that this API gives, so the URL may be that of something else."""


class TooLarge(Failure):
    """The reply is past MAX_REPLY or MAX_OBJECTS."""


class Client:
    """Safe to share between threads. Its messages show only the host and port of the URL."""

    def __init__(self, server: Server) -> None:
        self.server, self.limiter = server, RateLimiter(server.limit(), server.patience)
        self._has_answered = False
        self._adapter = HTTPAdapter(pool_maxsize=WORKERS)
        # Proxies and certificates are looked up once, since that takes longer than a request.
        with requests.Session() as session:
            found = session.merge_environment_settings(server.endpoint(), {}, True, None, None)
        self._options: dict[str, Any] = {**found, "timeout": TIMEOUT}
        self._headers = {"User-Agent": "txsift", "Accept-Encoding": "gzip"}
        login = server.login()
        self._login = login and (login[0].encode(), login[1].encode())

    def close(self) -> None:
        self._adapter.close()

    def ask(self, path: str = "", body: bytes | None = None) -> tuple[int, bytes]:
        """The status and body of a GET or, with a `body`, a POST. Retries temporary faults."""
        attempts = 0
        while True:
            started, retry_after, status = self.limiter.start(), 0.0, None
            try:
                status, content, retry_after = self._send(path, body, started)
            except requests.exceptions.ContentDecodingError:
                raise Failure("the reply is compressed, and cannot be unpacked") from None
            except (OSError, ValueError) as error:
                cause = f"{self.server} did not answer ({type(error).__name__})"
                self._stop_unless_retryable(error, cause)
            else:
                self._stop_if_denied_or_redirected(status)
                if not _is_temporary(status):
                    self.limiter.succeeded(started)
                    return status, content
                cause = f"{self.server} answered HTTP {status}"
            rate_limited = status == HTTPStatus.TOO_MANY_REQUESTS
            attempts += not rate_limited
            self.limiter.back_off(started, cause, retry_after, rate_limited)
            if attempts == ATTEMPTS:
                raise TemporaryFailure(cause)

    def _send(self, path: str, body: bytes | None, started: float) -> tuple[int, bytes, float]:
        """The status, the body, and the seconds of Retry-After."""
        request, response = requests.PreparedRequest(), None
        method, url = "GET" if body is None else "POST", self.server.endpoint(path)
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        try:
            request.prepare(method, url, headers, data=body, auth=self._login)
            response = self._adapter.send(request, **self._options)
        finally:
            self.limiter.finish(started, answered=response is not None)
        self._has_answered = True
        with response:
            content = bytearray()
            for piece in response.iter_content(2**16):
                content += piece
                if len(content) > MAX_REPLY:
                    raise TooLarge(f"the reply is over the limit of {MAX_REPLY // 2**20} MiB")
        if content.count(b"{") > MAX_OBJECTS:
            raise TooLarge(f"the reply is over the limit of {MAX_OBJECTS:,} JSON objects")
        return response.status_code, bytes(content), _seconds(response.headers.get("Retry-After"))

    def _stop_unless_retryable(self, error: Exception, cause: str) -> None:
        """Raise ScrapeError for a fault of the connection that must not be retried now."""
        causes = list(_causes(error))
        if isinstance(error, ValueError) or not isinstance(error, requests.RequestException):
            raise ScrapeError(
                f"Cannot send a request to {self.server} ({type(error).__name__}); check the URL, "
                "and HTTP_PROXY, HTTPS_PROXY and REQUESTS_CA_BUNDLE if they are set"
            ) from None
        is_cut = any(isinstance(one, ssl.SSLEOFError | ssl.SSLZeroReturnError) for one in causes)
        if isinstance(error, requests.exceptions.SSLError) and not is_cut:
            raise ScrapeError(
                f"No secure connection to {self.server}; check that it serves https, and set "
                "REQUESTS_CA_BUNDLE if its certificate is your own"
            ) from None
        # Before the first answer, the likeliest cause is a mistake, so say so without waiting.
        if not self._has_answered and not isinstance(error, requests.ReadTimeout):
            is_unknown_host = any(
                isinstance(one, socket.gaierror) and one.errno != socket.EAI_AGAIN for one in causes
            )
            message = f"{cause}; check the URL, and that it is running"
            raise ScrapeError(message, temporary=not is_unknown_host) from None

    def _stop_if_denied_or_redirected(self, status: int) -> None:
        denied = f"{self.server} refused access (HTTP {status})"
        if status == HTTPStatus.UNAUTHORIZED:
            raise ScrapeError(f"{denied}; check {_LOGIN}")
        if status == HTTPStatus.FORBIDDEN and self.server.kind == "core":
            raise ScrapeError(
                f"{denied}; allow this machine's address with rpcallowip in bitcoin.conf and, "
                "if rpcwhitelist is set, add getrawtransaction to it, and for `txsift follow` "
                "getblockcount, getblockhash, getblockheader and getblock"
            )
        if status == HTTPStatus.FORBIDDEN:
            raise ScrapeError(
                f"{denied}; it may block this machine, or need an API key or {_LOGIN}"
            )
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise ScrapeError("The proxy refused access (HTTP 407); check the login in its URL")
        # Following it would tell a server that the user never named what is being investigated.
        if 300 <= status < 400:
            raise ScrapeError(f"{self.server} redirects (HTTP {status}); give its final URL")

    def quote(self, said: str | bytes) -> str:
        """Text from the server, made fit for a message: short, on one line, and without secrets."""
        text = said if isinstance(said, str) else said[:2000].decode(errors="replace")
        for secret in self.server.secrets():
            text = text.replace(secret, "***")
        return repr(" ".join(text[:1000].split())[:120])


def _is_temporary(status: int) -> bool:
    if status >= 500:
        return status not in _PERMANENT_5XX
    return status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it: requests wraps the system's error several times."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _seconds(retry_after: str | None) -> float:
    """The header holds seconds or a date. Any other value is ignored."""
    if retry_after:
        with suppress(ValueError):
            return seconds if math.isfinite(seconds := float(retry_after)) else 0
        with suppress(ValueError, TypeError):
            return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0
