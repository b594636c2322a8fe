"""How one kind of item, such as an Esplora's transaction, is requested, parsed and cached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from etl.scrape.client import Client, Failure, WrongApi


@dataclass(frozen=True)
class Resource[Row]:
    """Something that a server has for each name, such as a transaction for each hash."""

    prefix: str  # of its keys in the cache
    noun: str
    request: Callable[[Client, Sequence[str]], Sequence[bytes | Failure]]  # a reply for each name
    parse: Callable[[str, bytes], Row]
    batch: int  # names in one request
    workers: int  # requests in flight at once
    is_final: Callable[[str, Row], bool] = lambda name, row: True  # if not, it is not cached

    def key(self, name: str) -> str:
        return f"{self.prefix}/{name}"

    def read(self, name: str, reply: bytes) -> Row:
        """Raises Failure unless the reply is complete, possible and about `name`."""
        try:
            return self.parse(name, reply)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise WrongApi(f"the reply is not what was asked for ({error})") from error
        except (ValueError, ArithmeticError) as error:
            raise Failure(f"the reply cannot be used: {error}") from error


def check_describes(asked: str, given: str) -> None:
    if asked.lower() != given.lower():
        raise ValueError("it describes another transaction or address")
