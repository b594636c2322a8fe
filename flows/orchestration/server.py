"""Prefect's server as a child process, on a socket that flows.orchestration.api has opened.

It stops when its standard input closes, which happens however the parent process ends.
"""

import os
import shutil
import signal
import socket
import sys
import threading
import time

GRACE_SECONDS = 5


def _exit_with_parent(temporary: bool) -> None:
    while os.read(0, 1):
        pass
    if temporary:
        shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
    else:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
    os._exit(0)


def _create_tables() -> None:
    """A temporary database needs no upgrade path, so skip Prefect's slow migrations."""
    from prefect.server.database import provide_database_interface
    from sqlalchemy import create_engine
    from sqlalchemy.schema import CreateIndex, CreateTable

    engine = create_engine(f"sqlite:///{os.environ['PREFECT_HOME']}/prefect.db")
    with engine.begin() as database:  # not `create_all`: Prefect declares one index twice
        for table in provide_database_interface().Base.metadata.tables.values():
            database.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:
                    database.execute(CreateIndex(index))
    engine.dispose()


def main(descriptor: int, temporary: bool) -> None:
    threading.Thread(target=_exit_with_parent, args=[temporary], daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    if temporary:
        _create_tables()
    # Nobody views a temporary server, so it needs none of the background services.
    config = uvicorn.Config(
        create_app(ephemeral=temporary), log_level="warning", lifespan="off" if temporary else "on"
    )
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), "--temporary" in sys.argv)
