"""The errors that users can act on. Each message is one line: the cause, then what to do."""


class TxsiftError(Exception):
    """The root class. The command line prints the message and exits with status 2."""


class InputError(TxsiftError):
    """A file that cannot be used as it is."""

    def __init__(self, file: object, row: int | None, cause: str) -> None:
        super().__init__(file, row, cause)
        self.file, self.row, self.cause = file, row, cause

    def __str__(self) -> str:
        place = self.file if self.row is None else f"{self.file}, row {self.row}"
        return f"{place}: {self.cause}"


class GraphError(TxsiftError):
    """Neo4j cannot be started or reached, or holds something that txsift cannot use."""


class EmptyGraphError(TxsiftError):
    def __str__(self) -> str:
        return "the graph is empty; fill it with `txsift load` or `txsift scrape`"


class ChangedGraphError(TxsiftError):
    def __str__(self) -> str:
        return "the graph changed while it was read; run the command again when the load is done"


class UnknownError(TxsiftError):
    """What was asked for does not exist."""
