"""The desk as a web server in a thread of this process."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cypher.errors import GraphError, TxsiftError, UnknownError
from cypher.support.files import write_private
from cypher.support.ports import listen
from etl.options import TRACE_BUDGET
from flows.desk import api, pages
from flows.desk.desk import Desk
from flows.desk.guard import guard
from flows.investigation import open_sources
from flows.investigation.pages import render
from flows.settings import DESK_PORT, Settings

STOP_SECONDS = 5
MAX_BODY = 2**20  # bytes
_STATUSES = {GraphError: 503, UnknownError: 404}


@dataclass(frozen=True)
class Served:
    url: str
    password: str
    password_place: str

    def in_words(self, with_password: bool) -> str:
        return (
            f"The desk is at {self.url}\n"
            "  user      your name, which is recorded with your verdicts\n"
            f"  password  {self.password if with_password else self.password_place}"
        )


@contextmanager
def open_desk(settings: Settings, model: str | None = None) -> Iterator[Served]:
    """Serves for the block. Meanwhile `settings.desk_url` gives its address to flows."""
    folder, (password, place) = settings.path("desk"), _password(settings)
    with (
        _listener(settings) as listener,
        open_sources(settings, settings.scrape_server(), TRACE_BUDGET) as (graph, remote),
    ):
        graph.create_indexes("graph/review_indexes")
        desk = Desk(settings, graph, remote, model)
        config = uvicorn.Config(
            _app(desk, password), log_config=None, lifespan="off", server_header=False
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        write_private(folder / "url", url)
        try:
            yield Served(url, password, place)
        finally:
            if settings.desk_url == url:
                (folder / "url").unlink()
            server.should_exit = True
            thread.join(STOP_SECONDS)
            desk.close(STOP_SECONDS)


def _password(settings: Settings) -> tuple[str, str]:
    """The password, and where it is to be found."""
    if given := settings.desk_password.get_secret_value():
        return given, "TXSIFT_DESK_PASSWORD"
    path = settings.path("desk") / "password"
    if not (path.exists() and path.read_text("utf-8").strip()):
        write_private(path, secrets.token_hex(16))
    return path.read_text("utf-8").strip(), f"in the file {path}"


def _listener(settings: Settings) -> socket.socket:
    if settings.desk_port is None:
        return listen(DESK_PORT, settings.desk_host)
    try:
        return socket.create_server((settings.desk_host, settings.desk_port))
    except OSError as error:
        cause = f"The desk cannot listen on port {settings.desk_port} of {settings.desk_host}"
        raise TxsiftError(f"{cause}; it may be in use, so choose another.") from error


def _app(desk: Desk, password: str) -> FastAPI:
    app = FastAPI(
        title="txsift desk",
        version=version("txsift"),
        docs_url=None,  # these two would fetch scripts from another host
        redoc_url=None,
        max_body_size=MAX_BODY,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.desk = desk
    app.middleware("http")(guard(password))
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    style = render("investigation/templates/style.css")
    app.get("/style.css", include_in_schema=False)(lambda: Response(style, media_type="text/css"))
    for kind in (TxsiftError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _failure)
    logins = {scheme: {"type": "http", "scheme": scheme} for scheme in ("basic", "bearer")}
    document = app.openapi()  # which FastAPI keeps
    document["components"]["securitySchemes"] = logins
    document["security"] = [{scheme: []} for scheme in logins]
    return app


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, cause = 422, f"{'.'.join(map(str, first['loc'][1:])) or 'body'}: {first['msg']}"
    elif isinstance(error, HTTPException):
        status, cause = error.status_code, error.detail
    else:
        kinds = (code for kind, code in _STATUSES.items() if isinstance(error, kind))
        status, cause = next(kinds, 422), f"{error}"
    if status == 503:
        cause = cause.replace("run the command again", "try again, or restart the desk")
    cause = cause.encode(errors="replace").decode()
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": cause}, status)
    title = {404: "Not found", 503: "Neo4j is not available"}.get(status, "That did not work")
    return pages.page(request, "error", title, status, cause=cause)
