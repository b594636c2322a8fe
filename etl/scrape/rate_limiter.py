"""When the next request may start: the rate limit, and backing off."""

import heapq
import logging
import threading
from time import monotonic

from etl.scrape.server import Rate, ScrapeError

log = logging.getLogger(__name__)

MARGIN = 1.03  # for the two clocks, and for a round trip quicker than any seen so far
LONGEST_PAUSE = 60
SLOWER, FASTER, FIRST_GAP = 1.5, 0.998, 0.01


class Stopped(Exception):
    """The work was called off."""


class Pace:
    """Shared by all threads. Each request calls `start`, then `finish`.

    A server counts arrivals, and a handshake or a stall can delay one request into the span of
    the next ones. So each of the limit's `count` places is held until a whole span after the
    latest moment at which its request can have arrived.
    """

    def __init__(self, rate: Rate | None, patience: float) -> None:
        self.rate, self.patience = rate, patience
        self.least_gap = self.gap = MARGIN * rate.seconds / rate.count if rate else 0.0
        self.stopped = False
        self._changed, self._queue = threading.Condition(), threading.Lock()
        self._next = self._paused_until = self._paused_at = 0.0
        self._unused = rate.count if rate else 0
        self._replies: list[float] = []  # a heap: when each free place's last reply came
        self._round_trip = float("inf")
        self._pause = 0.0
        self._failing_since: float | None = None

    def start(self) -> float:
        """Wait for a turn, and return its time."""
        with self._queue, self._changed:
            while not self.stopped and (wait := self._due() - monotonic()) > 0:
                self._changed.wait(min(wait, LONGEST_PAUSE))
            if self.stopped:
                raise Stopped
            now = monotonic()
            # Waking a little late does not add up; idle time earns no burst.
            self._next = max(self._next, now - self.gap / 2) + self.gap
            if self._unused:
                self._unused -= 1
            elif self.rate:
                heapq.heappop(self._replies)
            return now

    def _due(self) -> float:
        due = max(self._next, self._paused_until)
        if not self.rate or self._unused:
            return due
        if not self._replies:
            return float("inf")
        quickest = self._round_trip if self._round_trip < float("inf") else 0
        return max(due, self._replies[0] - quickest + MARGIN * self.rate.seconds)

    def finish(self, started: float, answered: bool) -> None:
        with self._changed:
            now = monotonic()
            if answered:
                self._round_trip = min(self._round_trip, now - started)
            if self.rate:
                heapq.heappush(self._replies, now)
                self._changed.notify()

    def served(self, started: float) -> None:
        """The server is working."""
        with self._changed:
            if started >= self._paused_at:
                self._pause, self._failing_since = 0.0, None
                self.gap = max(self.least_gap, self.gap * FASTER)

    def back_off(self, started: float, cause: str, asked: float, too_fast: bool) -> None:
        """Hold every request back, for longer each time and for at least the `asked` seconds."""
        with self._changed:
            now = monotonic()
            # Requests that were under way together count as one refusal.
            is_new = started >= self._paused_at
            if self._failing_since is None:
                self._failing_since = now
                if too_fast:
                    self.gap = max(self.gap * SLOWER, FIRST_GAP)
            if is_new:
                first = min(1.0, self.patience / 100)
                self._pause = min(max(2 * self._pause, first), LONGEST_PAUSE)
                self._paused_at = now
            until = max(self._paused_at + self._pause, now + asked)
            if until - self._failing_since > self.patience:
                how = f"and asks for a pause of {asked:,.0f} s" if asked else "and keeps doing so"
                raise ScrapeError(f"{cause}, {how}; run the same command later to resume")
            if is_new:
                log.info("%s; waiting %.0f s", cause, until - now)
            self._paused_until = max(self._paused_until, until)

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self._changed.notify_all()
