"""Settings, from TXSIFT_* environment variables. docs/reference/settings.md lists them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from cypher.errors import TxsiftError
from cypher.server.process import Options
from cypher.support.files import private_folder, scratch

if TYPE_CHECKING:
    from etl.scrape.server import Server

DESK_PORT = 8750


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TXSIFT_", env_ignore_empty=True)

    # Absolute, because flow runs and cluster workers have working folders of their own.
    workspace: Annotated[Path, AfterValidator(Path.absolute)] = Path("txsift-workspace")
    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr = SecretStr("")
    neo4j_database: str | None = None
    browser_url: Annotated[str, Field(pattern="^https?://")] | None = None
    desk_host: str = "127.0.0.1"
    desk_port: Annotated[int, Field(ge=0, le=65535)] | None = None
    desk_password: SecretStr = SecretStr("")
    heap_mb: PositiveInt | None = None
    page_cache_mb: PositiveInt | None = None
    linger_seconds: Annotated[int, Field(ge=0, le=86_400)] = 180
    device: Annotated[str, Field(pattern=r"(?i)^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    maven_mirror: str | None = None
    dask_scheduler: str | None = None
    # The URLs are secret too, since they may hold a login.
    esplora_url: SecretStr = SecretStr("")
    node_url: SecretStr = SecretStr("")
    scrape_user: str | None = None
    scrape_password: SecretStr = SecretStr("")
    scrape_rate: str | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _one_line_errors(cls, values: object, check: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return check(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise TxsiftError(f"TXSIFT_{first['loc'][0]}".upper() + f": {first['msg']}.") from None

    def path(self, name: str) -> Path:
        """A place in the workspace. The workspace holds case data, so only its owner may enter."""
        return private_folder(self.workspace) / name

    @property
    def runs(self) -> Path:
        return self.path("runs")

    @property
    def inbox(self) -> Path:
        return self.path("inbox")

    @property
    def scratch(self) -> Path:
        """Room for temporary files on the workspace's disk, since /tmp is often held in memory."""
        return scratch(self.path("scratch"))

    @property
    def exports(self) -> Path:
        """Where exported steps are kept from one command to the next."""
        return self.path("cache")

    @property
    def desk_url(self) -> str | None:
        """While a desk is served from this workspace."""
        path = self.path("desk") / "url"
        return path.read_text("utf-8") if path.exists() else None

    @property
    def neo4j_home(self) -> Path:
        return self.path("neo4j")

    @property
    def server_options(self) -> Options:
        return Options(self.heap_mb, self.page_cache_mb, self.maven_mirror, self.linger_seconds)

    def scrape_server(
        self, esplora: str | None = None, node: str | None = None, rate: str | None = None
    ) -> Server | None:
        """The server that the arguments name, else the one that the settings do, else None."""
        from etl.scrape.server import Server

        if not (esplora or node):
            esplora, node = self.esplora_url.get_secret_value(), self.node_url.get_secret_value()
        if esplora and node:
            raise TxsiftError(
                "Both an Esplora and a node are named; choose with --esplora or --node."
            )
        if not (url := esplora or node):
            return None
        kind: Literal["esplora", "core"] = "esplora" if esplora else "core"
        password = self.scrape_password.get_secret_value()
        return Server(kind, url, rate or self.scrape_rate, self.scrape_user, password)
