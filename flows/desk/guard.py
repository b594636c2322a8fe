"""Who may reach the desk: no other site, no other host name, and nobody without the password."""

import base64
import getpass
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_AUTHOR = 100  # characters
_LOOPBACK = re.compile(r"(?i)(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

type Onward = Callable[[Request], Awaitable[Response]]


def guard(password: str) -> Callable[[Request, Onward], Awaitable[Response]]:
    """A middleware. It leaves the reviewer's name in `request.state.author`."""

    async def check(request: Request, onward: Onward) -> Response:
        response = _refusal(request, password) or await onward(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return check


def _refusal(request: Request, password: str) -> Response | None:
    headers, host = request.headers, request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return _refused(400, "Reach the desk as 127.0.0.1 or localhost.")
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if (is_foreign and not is_link) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return _refused(403, "The desk takes no requests from other sites.")
    author, given = _login(headers.get("authorization", ""))
    if not secrets.compare_digest(given.encode(), password.encode()):
        cure = "Give your name, and the password that `txsift desk` shows."
        return _refused(401, cure, {"WWW-Authenticate": 'Basic realm="txsift", charset="UTF-8"'})
    request.state.author = author.strip()[:MAX_AUTHOR] or getpass.getuser()
    return None


def _login(header: str) -> tuple[str, str]:
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() == "bearer":
        return "", credentials
    with suppress(ValueError):
        author, _, password = base64.b64decode(credentials).decode().partition(":")
        return author, password
    return "", ""


def _refused(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": cause}, status, headers)
