"""When the next request may start: the rate limit, and backing off."""

import heapq
import logging
import threading
from time import monotonic

from etl.scrape.server import Rate, ScrapeError

log = logging.getLogger(__name__)

MARGIN = 1.03  # allows for clock drift, and for a round trip quicker than any seen so far
MAX_PAUSE = 60
# HTTP 429 multiplies the gap between requests by SLOWER, and each success by FASTER.
SLOWER, FASTER, FIRST_GAP = 1.5, 0.998, 0.01


class Stopped(Exception):
    """The download was stopped while this request was waiting to start."""


class RateLimiter:
    """Shared by all threads. Each request calls `start`, then `finish`.

    A server counts requests as they arrive, and a slow handshake can delay one into the time window
    of later ones. So there are `rate.count` slots, and a slot is reused only `rate.seconds` after
    the latest moment at which its previous request can have reached the server.
    """

    def __init__(self, rate: Rate | None, retry_seconds: float) -> None:
        self.rate, self.retry_seconds = rate, retry_seconds
        self.min_gap = self.gap = MARGIN * rate.seconds / rate.count if rate else 0.0
        self.stopped = False
        self._changed, self._one_waiter = threading.Condition(), threading.Lock()
        self._next = self._paused_until = self._paused_at = 0.0
        self._unused_slots = rate.count if rate else 0
        self._reply_times: list[float] = []  # a heap: when each free slot's last reply came
        self._round_trip = float("inf")
        self._pause = 0.0
        self._failing_since: float | None = None

    def start(self) -> float:
        """Wait until a request may be sent, and return that time."""
        with self._one_waiter, self._changed:
            while not self.stopped and (wait := self._next_start() - monotonic()) > 0:
                self._changed.wait(min(wait, MAX_PAUSE))
            if self.stopped:
                raise Stopped
            now = monotonic()
            # Make up for waking a little late, but allow no burst after an idle period.
            self._next = max(self._next, now - self.gap / 2) + self.gap
            if self._unused_slots:
                self._unused_slots -= 1
            elif self.rate:
                heapq.heappop(self._reply_times)
            return now

    def _next_start(self) -> float:
        due = max(self._next, self._paused_until)
        if not self.rate or self._unused_slots:
            return due
        if not self._reply_times:
            return float("inf")
        quickest = self._round_trip if self._round_trip < float("inf") else 0
        return max(due, self._reply_times[0] - quickest + MARGIN * self.rate.seconds)

    def finish(self, started: float, answered: bool) -> None:
        with self._changed:
            now = monotonic()
            if answered:
                self._round_trip = min(self._round_trip, now - started)
            if self.rate:
                heapq.heappush(self._reply_times, now)
                self._changed.notify()

    def succeeded(self, started: float) -> None:
        """End the back-off, since the server has answered a request that started after it."""
        with self._changed:
            if started >= self._paused_at:
                self._pause, self._failing_since = 0.0, None
                self.gap = max(self.min_gap, self.gap * FASTER)

    def back_off(self, started: float, cause: str, retry_after: float, rate_limited: bool) -> None:
        """Pause all requests, twice as long each time and for at least `retry_after` seconds."""
        with self._changed:
            now = monotonic()
            # Requests that were in flight together count as one failure.
            is_new = started >= self._paused_at
            if self._failing_since is None:
                self._failing_since = now
                if rate_limited:
                    self.gap = max(self.gap * SLOWER, FIRST_GAP)
            if is_new:
                first = min(1.0, self.retry_seconds / 100)
                self._pause = min(max(2 * self._pause, first), MAX_PAUSE)
                self._paused_at = now
            until = max(self._paused_at + self._pause, now + retry_after)
            if until - self._failing_since > self.retry_seconds:
                pause = f"and asks for a pause of {retry_after:,.0f} s"
                detail = pause if retry_after else "and keeps doing so"
                message = f"{cause}, {detail}; run the same command later to resume"
                raise ScrapeError(message, temporary=True)
            if is_new:
                log.info("%s; waiting %.0f s", cause, until - now)
            self._paused_until = max(self._paused_until, until)

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self._changed.notify_all()
