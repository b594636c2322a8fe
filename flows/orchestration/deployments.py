"""The seven deployments and the desk, served from this process."""

import asyncio
import os
import shlex
import signal
from datetime import timedelta
from typing import Any

from flows import PACKAGES
from flows.orchestration.api import Api, open_api
from flows.orchestration.terminal import graph_starting
from flows.settings import Settings

FOLLOW_EVERY = timedelta(minutes=2)


def serve(settings: Settings, name: str, every: timedelta | None, following: bool) -> None:
    """Run until interrupted. `every` is the monitor's schedule; `following` gives follow one."""
    settings.inbox.mkdir(parents=True, exist_ok=True)
    os.environ["TXSIFT_WORKSPACE"] = str(settings.workspace)
    os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", ",".join(PACKAGES))
    os.environ.setdefault("PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW", "ignore")
    with graph_starting(settings) as await_graph, open_api(settings, persistent=True) as api:
        from prefect.runner import Runner
        from prefect.types.entrypoint import EntrypointType

        from flows.desk.server import open_desk
        from flows.monitor import monitor
        from flows.pipeline import follow, ingest, pipeline, scrape, screen, train

        await_graph()
        api.await_ready()
        # One at a time: training needs all the cores, and a graph that does not change under it.
        runner = Runner(f"txsift-{name}", limit=1)
        flows: list[Any] = [ingest, scrape, train, pipeline, monitor, follow, screen]
        schedules = {monitor.name: every, follow.name: FOLLOW_EVERY if following else None}
        for flow in flows:
            runner.add_deployment(
                flow.to_deployment(
                    name,
                    interval=schedules.get(flow.name),
                    entrypoint_type=EntrypointType.MODULE_PATH,
                )
            )
        with open_desk(settings) as desk:
            print(desk.in_words(with_password=False))
            _announce(api, settings, [f"{flow.name}/{name}" for flow in flows], every)
            if callable(signal.getsignal(signal.SIGINT)):  # so that asyncio cancels runs in order
                signal.signal(signal.SIGINT, signal.default_int_handler)
            asyncio.run(runner.start())


def _announce(api: Api, settings: Settings, names: list[str], every: timedelta | None) -> None:
    schedule = f"every {every.total_seconds() / 60:g} minutes" if every else "when you run it"
    lines = [f"Serving {', '.join(names)}.", f"The monitor reads {settings.inbox} {schedule}."]
    if api.login:
        lines += [
            f"Dashboard: {api.url.removesuffix('/api')} (the login is in "
            f"{api.login.with_name('password')})",
            f"In another shell: . {shlex.quote(str(api.login))}",
        ]
    example = f"""prefect deployment run {names[3]} -p 'paths=["/path/to/data"]' --watch"""
    print(*lines, f"Start a run: {example}", "Ctrl-C stops serving.", sep="\n", flush=True)
