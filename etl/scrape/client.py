"""HTTP to one server: paced, retried and bounded in size."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from etl.scrape.rate_limiter import Pace
from etl.scrape.server import ScrapeError, Server

MAX_REPLY = 64 * 2**20
TIMEOUT = (15, 120)  # seconds to connect, and of silence
ATTEMPTS = 4
WORKERS = 32


class Failure(Exception):
    """One thing could not be had. The others may still be."""


class Absent(Failure):
    """A working server's answer: there is no such thing, or not yet."""


class TooLarge(Failure):
    """A reply past MAX_REPLY."""


class Client:
    """Safe to share between threads. No message of its own holds more of the URL than the host."""

    def __init__(self, server: Server) -> None:
        self.server, self.pace = server, Pace(server.limit(), server.patience)
        self.reached = False
        self._adapter = HTTPAdapter(pool_maxsize=WORKERS)
        # Proxies and certificates are looked up once: it costs more than a whole request.
        with requests.Session() as session:
            found = session.merge_environment_settings(server.endpoint(), {}, True, None, None)
        self._options: dict[str, Any] = {**found, "timeout": TIMEOUT}
        self._headers = {"User-Agent": "txsift", "Accept-Encoding": "gzip"}
        login = server.login()
        self._login = login and (login[0].encode(), login[1].encode())

    def close(self) -> None:
        self._adapter.close()

    def ask(self, path: str = "", body: bytes | None = None) -> tuple[int, bytes]:
        """The status and body of a GET or, with a `body`, a POST."""
        request = requests.PreparedRequest()
        method = "GET" if body is None else "POST"
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        request.prepare(method, self.server.endpoint(path), headers, data=body, auth=self._login)
        attempts = 0
        while True:
            started, asked, status = self.pace.start(), 0.0, None
            try:
                status, content, asked = self._exchange(request, started)
            except requests.RequestException as error:
                cause = f"{self.server} did not answer ({type(error).__name__})"
                if not self.reached and not isinstance(error, requests.ReadTimeout):
                    raise ScrapeError(f"{cause}; check the URL, and that it is running") from None
            else:
                self._refuse_unusable(status)
                if status != HTTPStatus.TOO_MANY_REQUESTS and status < 500:
                    self.pace.served(started)
                    return status, content
                cause = f"{self.server} answered HTTP {status}"
            too_fast = status == HTTPStatus.TOO_MANY_REQUESTS
            attempts += not too_fast
            self.pace.back_off(started, cause, asked, too_fast)
            if attempts == ATTEMPTS:
                raise Failure(cause)

    def _exchange(
        self, request: requests.PreparedRequest, started: float
    ) -> tuple[int, bytes, float]:
        response = None
        try:
            response = self._adapter.send(request, **self._options)
        finally:
            self.pace.finish(started, answered=response is not None)
        self.reached = True
        with response:
            content = bytearray()
            for piece in response.iter_content(2**16):
                content += piece
                if len(content) > MAX_REPLY:
                    raise TooLarge(f"the reply is over the limit of {MAX_REPLY // 2**20} MiB")
        return response.status_code, bytes(content), _seconds(response.headers.get("Retry-After"))

    def _refuse_unusable(self, status: int) -> None:
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise ScrapeError(
                f"{self.server} refused access (HTTP {status}); check the user and password, in "
                "the URL or in TXSIFT_SCRAPE_USER and TXSIFT_SCRAPE_PASSWORD"
            )
        # Following it would tell a server that the user never named what is being investigated.
        if 300 <= status < 400:
            raise ScrapeError(f"{self.server} redirects (HTTP {status}); give its final URL")

    def quote(self, said: str) -> str:
        """The server's own words, fit to be shown: short, on one line, and without secrets."""
        for secret in self.server.secrets():
            said = said.replace(secret, "***")
        return repr(" ".join(said[:1000].split())[:120])


def _seconds(retry_after: str | None) -> float:
    """The header holds seconds or a date. Anything else is as good as none."""
    if retry_after:
        with suppress(ValueError):
            return seconds if math.isfinite(seconds := float(retry_after)) else 0
        with suppress(ValueError, TypeError):
            return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0
