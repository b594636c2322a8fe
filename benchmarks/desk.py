"""The desk over HTTP, with 100,000 alerts in one step of simulated data."""

import time
from collections.abc import Iterator
from functools import partial

import httpx

from benchmarks.data import Data, settings_of
from benchmarks.day import day
from benchmarks.measure import Row, Timing, median, timed
from flows.desk.server import open_desk
from flows.workspace import open_graph

ALERTS, VERDICTS = 100_000, 9
READING = 3  # seconds that the reviewer spends on an alert
_MAKE_ALERTS = """
    MATCH (t:Tx) WITH t ORDER BY coalesce(t.score, 0) DESC, t.hash LIMIT $count
    CALL (t) {
      SET t.score = coalesce(t.score, rand()), t.alert = true,
          t.reasons = coalesce(t.reasons, 'It was made an alert for this benchmark')
    } IN TRANSACTIONS
"""


def run(data: Data) -> Iterator[Row]:
    settings = settings_of(day(data).workspace).model_copy(update={"desk_port": 0})
    with open_graph(settings) as graph:
        with graph.driver.session() as session:
            session.run(_MAKE_ALERTS, count=ALERTS).consume()
        with (
            open_desk(settings) as desk,
            httpx.Client(base_url=desk.url, auth=("ana", desk.password), timeout=600) as client,
        ):
            yield from _review(client)


def _review(client: httpx.Client) -> Iterator[Row]:
    def get(path: str, **query: object) -> httpx.Response:
        return client.get(path, params=query).raise_for_status()

    first = timed(partial(get, "/api/alerts"))
    yield Row("The queue, after the start", first, note=f"{first.result.json()['alerts']:,} open")
    while get("/api/alerts").json()["ranking"]:
        time.sleep(1)
    yield Row("A page of the queue", timed(partial(get, "/", page=2), 5))
    yield Row("The same, filtered", timed(partial(get, "/", category="scam", min_btc=0.001), 5))

    def decide(id: str) -> None:
        client.post("/api/decisions", json={"transaction": id, "decision": "illicit"})
        while get("/api/alerts", category="model").json()["ranking"]:
            pass

    pages, verdicts = list[Timing](), list[Timing]()
    for _ in range(VERDICTS):
        id = get("/api/alerts", category="model").json()["groups"][0]["alerts"][0]["id"]
        pages.append(timed(partial(get, "/transaction", id=id)))
        time.sleep(READING)
        verdicts.append(timed(partial(decide, id)))
    for work, runs in (
        ("An alert's page", pages),
        ("A verdict, and the queue ranked again", verdicts),
    ):
        slowest = f"the slowest of {VERDICTS} took {max(run.seconds for run in runs):.2f} s"
        yield Row(work, median(runs), target="1 s", note=slowest)
