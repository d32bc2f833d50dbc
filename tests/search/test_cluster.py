import json
import os

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from typer.testing import CliRunner

from graphfit import fit_graph
from graphfit.cli.app import app

# Dask leaves sockets of killed workers to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

X = np.random.default_rng(0).normal(size=(4200, 6))


@pytest.fixture(scope="module")
def alone():
    return fit_graph(X)


@pytest.fixture(scope="module")
def client(alone):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def tasks_done(client):
    """The count of the worker that has done fewest."""
    return min(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_cluster_finds_the_same_graph(client, alone):
    before = tasks_done(client)
    graph = fit_graph(X, client=client)
    assert tasks_done(client) > before
    assert graph.certificate == alone.certificate
    assert (graph.adjacency != alone.adjacency).nnz == 0


def test_the_command_takes_a_scheduler(client, alone, tmp_path):
    np.save(tmp_path / "X.npy", X)
    before = tasks_done(client)
    options = ["--scale", "none", "--merge", "0", "--scheduler", client.scheduler.address, "--json"]
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "X.npy"), *options])
    assert json.loads(result.stdout)["objective"] == alone.certificate.objective
    assert tasks_done(client) > before


def test_a_worker_may_die_mid_scan(client, alone, tmp_path):
    marker = tmp_path / "died"

    class Crash(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **details):
            self.started += finish == "executing"
            if self.started == 6 and not marker.exists():
                marker.touch()
                os._exit(1)

    client.register_plugin(Crash())
    graph = fit_graph(X, client=client)
    assert marker.exists()
    assert graph.certificate == alone.certificate


@pytest.mark.parametrize("arrival", ["update_data", "gather_dep"])
def test_a_worker_may_die_as_its_data_arrives(client, alone, tmp_path, arrival):
    marker = tmp_path / "died"

    def sabotage(dask_worker):
        working = getattr(dask_worker, arrival)

        def die_once(*arguments, **options):
            if not marker.exists():
                marker.touch()
                os._exit(1)
            return working(*arguments, **options)

        setattr(dask_worker, arrival, die_once)
        if arrival in dask_worker.handlers:
            dask_worker.handlers[arrival] = die_once

    client.wait_for_workers(2)
    client.run(sabotage)
    graph = fit_graph(X, client=client)
    assert marker.exists()
    assert graph.certificate == alone.certificate
