"""The explorer or node to scrape, from the command line or TXSIFT_* environment variables."""

from pydantic import SecretStr
from pydantic_settings import BaseSettings

from cypher.errors import TxsiftError
from etl.scrape.server import Server
from flows.settings import Settings


class ScrapeSettings(BaseSettings):
    """Read where they are used and never passed on, so that no flow's parameters hold them."""

    model_config = Settings.model_config

    esplora_url: SecretStr = SecretStr("")
    node_url: SecretStr = SecretStr("")
    scrape_user: str | None = None
    scrape_password: SecretStr = SecretStr("")
    scrape_rate: str | None = None


def scrape_server(
    esplora: str | None = None, node: str | None = None, rate: str | None = None
) -> Server | None:
    """The server that the arguments name, else the one that the environment does, else None."""
    settings = ScrapeSettings()
    if not (esplora or node):
        esplora = settings.esplora_url.get_secret_value()
        node = settings.node_url.get_secret_value()
    if esplora and node:
        raise TxsiftError("Both an Esplora and a node are named; choose with --esplora or --node.")
    if not (url := esplora or node):
        return None
    password = settings.scrape_password.get_secret_value()
    rate = rate or settings.scrape_rate
    return Server("esplora" if esplora else "core", url, rate, settings.scrape_user, password)
