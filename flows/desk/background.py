"""Work that a request starts and need not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


class Background:
    """One job at a time. Unlike an executor's, its threads do not hold up Ctrl-C."""

    def __init__(self) -> None:
        self._turn = threading.Lock()

    def submit[Result](self, work: Callable[[], Result]) -> Future[Result]:
        future = Future[Result]()

        def run() -> None:
            with self._turn:
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(work())
                    except Exception as error:
                        future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future
