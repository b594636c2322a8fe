"""The txsift program, which Ctrl-C ends without a traceback at any moment."""

import os
import signal
import sys
import threading
import traceback
from types import FrameType

_received: list[int] = []


def _stop(number: int, frame: FrameType | None) -> None:
    """An exception inside an extension module's import can abort the process, so that waits."""
    files = (one.f_code.co_filename for one, _ in traceback.walk_stack(frame))
    if "<frozen importlib._bootstrap>" in files:
        again = threading.Timer(0.01, os.kill, [os.getpid(), number])
        again.daemon = True
        again.start()
        return
    _received.append(number)
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _ignored(unraisable: sys.UnraisableHookArgs) -> None:
    """Python drops an exception that is raised in a finaliser, so send the signal again."""
    if _received and isinstance(unraisable.exc_value, KeyboardInterrupt | SystemExit):
        threading.Timer(0.01, os.kill, [os.getpid(), _received[0]]).start()
    elif not _received:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    # A terminated command unwinds like an interrupted one. In a background job, Ctrl-C is ignored.
    handled = [
        one for one in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(one) != signal.SIG_IGN
    ]
    for number in handled:
        signal.signal(number, _stop)
    sys.unraisablehook = _ignored
    try:
        from flows.cli import invoke

        invoke(sys.argv[1:])
    except Exception, KeyboardInterrupt:
        if not _received:  # otherwise a library has turned the interruption into an error
            raise
        sys.exit(128 + _received[0])
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


if __name__ == "__main__":
    main()
