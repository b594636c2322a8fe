import json
import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest

from cypher.errors import InputError, TxsiftError
from etl.simulate.formats import write_export
from etl.simulate.timeline import chain
from flows.cluster import open_workers
from flows.settings import Settings
from ml import scoring, training
from ml.experiments.tuning import tune
from ml.runs import Run, TrainOptions
from ml.store import open_store
from ml.store.workers import InProcess
from tests.flows.jobs import dying_once, refuse, where
from tests.processes import ROOT, start, until


@pytest.fixture(scope="module")
def cluster(server, tmp_path_factory):
    """A scheduler and two worker processes, with no nanny to replace one that dies."""
    from distributed import Client

    folder = tmp_path_factory.mktemp("cluster")
    file, local = folder / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:

        def dask(name, *arguments, settings):
            command = ["dask", *arguments, *local, "--dashboard-address", "127.0.0.1:0"]
            command += ["--scheduler-file", file]
            return stack.enter_context(start(command, settings, folder / f"{name}.log", folder))

        dask("scheduler", "scheduler", "--port", "0", settings={"PYTHONPATH": ROOT})
        for name in ("first", "second"):
            settings = {**server.environment, "PYTHONPATH": ROOT}
            dask(name, "worker", "--no-nanny", "--nthreads", "1", settings=settings)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, 300)
        yield address, folder


@pytest.fixture
def workers(cluster, txsift, graph):
    with open_workers(graph, Settings(dask_scheduler=cluster[0])) as workers:
        yield workers


def test_results_come_in_order_from_other_processes(workers):
    items = [(len, "a tuple is no task", number) for number in range(20)]

    results = list(workers.map(where, items, "Looking"))

    assert [item for item, _ in results] == items
    assert os.getpid() not in {pid for _, pid in results}


def test_a_users_mistake_comes_back_as_itself(workers):
    with pytest.raises(InputError, match=r"a\.csv, row 3: no good"):
        list(workers.map(refuse, [3], "Refusing"))


@pytest.mark.parametrize(
    ("difference", "cause"),
    [({"database": "another"}, "another database"), ({"release": "0"}, "install 0 there")],
)
def test_a_worker_that_would_give_other_results_is_refused(workers, difference, cause):
    other = replace(workers, shared=replace(workers.shared, **difference))
    with pytest.raises(TxsiftError, match=cause):
        list(other.map(where, [1], "Looking"))


def test_a_worker_without_the_workspace_is_refused(workers, tmp_path):
    other = replace(workers, shared=replace(workers.shared, token=tmp_path / "unmounted"))
    with pytest.raises(TxsiftError, match="mount the workspace"):
        list(other.map(where, [1], "Looking"))


def test_a_cluster_needs_an_external_graph(graph):
    settings = Settings(dask_scheduler="tcp://127.0.0.1:8786")
    with pytest.raises(TxsiftError, match="TXSIFT_NEO4J_URI"), open_workers(graph, settings):
        pass


def test_batches_of_arrivals_spread_over_the_workers(trained, workers, txsift, graph, tmp_path):
    write_export(tmp_path / "export", chain(0, 6, 150)[600:])
    txsift("load", tmp_path / "export")
    run = Run.open(trained.parent)
    with open_store(graph, Settings().scratch) as store:
        for name, where_to in (("cluster.csv", workers), ("alone.csv", None)):
            scoring.score(graph, store, run, None, tmp_path / name, where_to)
    assert (tmp_path / "cluster.csv").read_text() == (tmp_path / "alone.csv").read_text()
    assert len(pd.read_csv(tmp_path / "alone.csv").dropna(subset="score")) == 300


@pytest.mark.long
def test_seeds_and_trials_spread_over_the_workers(workers, txsift, graph, elliptic, tmp_path):
    txsift("load", elliptic)
    options = TrainOptions(model="tests.ml.models.own:Threshold", seeds=4, compare=False)
    with open_store(graph, Settings().scratch) as store:
        run = training.train(graph, store, Settings().runs, options, workers)
        spread, alone = (
            tune(graph, store, tmp_path / str(one.size), replace(options, seeds=1), 3, workers=one)
            for one in (workers, InProcess(graph))
        )
    fits = [run.model(one) for one in (run.main, *run.manifest.other_seeds)]
    assert [fit.seed for fit in fits] == [42, 43, 44, 45]
    assert len({fit.process for fit in fits} - {os.getpid()}) == 2
    assert spread.trials == alone.trials and len(alone.trials) == 3


class Sabotaged:
    """Kills the worker that takes the last step but one to score, once."""

    def __init__(self, workers, flag):
        self.workers, self.flag = workers, flag

    def map(self, job, items, description):
        if description == "Scoring":
            job = partial(dying_once, job, items[-2], self.flag)
        return self.workers.map(job, items, description)


def test_scores_are_those_of_one_process_even_if_a_worker_is_killed(
    cluster, workers, txsift, server, graph, elliptic, tmp_path
):
    txsift("load", elliptic)

    def scores(workers, name):
        with open_store(graph, Settings().scratch) as store:
            options = TrainOptions(model="small-forest", until=3)
            run = training.train(graph, store, Settings().runs, options, workers)
            scoring.score(graph, store, run, store.steps, tmp_path / name, workers)
        return pd.read_csv(tmp_path / name)

    alone = scores(InProcess(graph), "alone.csv")
    assert len(alone) == 1200
    pd.testing.assert_frame_equal(scores(workers, "cluster.csv"), alone, check_exact=True)
    killed = scores(Sabotaged(workers, tmp_path / "killed"), "killed.csv")
    pd.testing.assert_frame_equal(killed, alone, check_exact=True)
    assert len(workers.client.nthreads()) == 1
    assert not any(server.password in log.read_text() for log in cluster[1].glob("*.log"))
