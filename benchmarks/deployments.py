"""What Prefect adds to a command, and what the monitor costs when there is nothing to do."""

import secrets
import sys
from collections.abc import Iterator

from benchmarks.measure import Data, Row, agree, command, settings_of
from etl.simulate import simulate_export
from flows.orchestration import NO_ANALYTICS
from flows.workspace import open_graph

_FLOW = """
from prefect import flow, task

@task(persist_result=False)
def double(number):
    return 2 * number

@flow
def doubling():
    return sum(double(number) for number in range(8))
"""
_STOCK = f"{_FLOW}\nprint(doubling())"
_WITH_API = """
import sys
from flows.orchestration import open_api
from flows.settings import Settings

with open_api(Settings()) as api:
    exec(sys.argv[1])
    api.await_ready()
    exec(sys.argv[2])
"""
_MONITOR = "from flows.monitor import monitor"
_TIMED = """
import time
start = time.perf_counter()
done = monitor(settle_seconds=0)
print(time.perf_counter() - start, any(done.values()))
"""


def run(data: Data) -> Iterator[Row]:
    workspace, password = data.new_folder(), secrets.token_hex(16)
    settings = {
        **NO_ANALYTICS,
        "TXSIFT_WORKSPACE": str(workspace),
        "TXSIFT_NEO4J_URI": "",
        "PREFECT_HOME": str(data.new_folder()),
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
    }
    with_api = [sys.executable, "-c", _WITH_API]
    ours = command([*with_api, _FLOW, "print(doubling())"], settings, data.repeats)
    # Once only: Prefect's first start in a home is the one that a new workspace pays for.
    stock = command([sys.executable, "-c", _STOCK], settings)
    agree(ours.result, stock.result, "the flow's result")
    yield Row("An empty flow, with its temporary server", ours, "Prefect's own, first start", stock)

    simulate_export(workspace / "inbox" / "history")
    with open_graph(settings_of(workspace)):
        for work, busy in (("7,500 simulated transactions", True), ("nothing new", False)):
            timing = command([*with_api, _MONITOR, _TIMED], settings)
            seconds, did_something = timing.result.split()
            agree(did_something, str(busy), "whether the monitor had work")
            note = f"{float(seconds):.1f} s of it in the flow"
            yield Row(f"The monitor, on {work}", timing, note=note)
