import gc
import json
import logging
import subprocess
from unittest.mock import Mock

import joblib
import numba
import numpy as np
import pytest

from graphfit.kernels import first_run
from graphfit.partitioning.annealing import Cooling


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Forgets what this process has done, beside a cache that is empty at first."""

    def forget():
        first_run._give_notice.cache_clear()
        first_run.compile_ahead.cache_clear()

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(subprocess, "Popen", Mock())
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    yield forget
    forget()


def test_an_installation_gives_one_notice_and_starts_one_helper(new_process, caplog):
    module, name, _ = first_run._typical_kernels()[0]
    new_process()
    first_run.on_compiling("graphfit.elsewhere", "rare")
    assert not subprocess.Popen.called
    for _ in range(3):
        new_process()
        first_run.on_compiling(module, name)
        first_run.on_compiling(module, name)
    assert len(caplog.records) == subprocess.Popen.call_count == 1


def test_a_silenced_process_leaves_the_notice_to_the_next(new_process, caplog):
    for level in (logging.ERROR, logging.WARNING):
        caplog.set_level(level, "graphfit")
        new_process()
        first_run.on_compiling("graphfit.elsewhere", "rare")
    assert len(caplog.records) == 1


def test_with_nowhere_to_store_kernels_each_run_explains_its_wait(new_process, caplog, monkeypatch):
    monkeypatch.setattr(first_run, "cache_folder", lambda: None)
    for _ in range(2):
        new_process()
        first_run.on_compiling(*first_run._typical_kernels()[0][:2])
    assert len(caplog.records) == 2
    assert not subprocess.Popen.called


def test_the_typical_kernels_exist():
    """If this fails, run: python benchmarks/first_run.py --record"""
    first_run.compile_typical_kernels()
    assert len(first_run._typical_kernels()) > 10
    assert gc.isenabled()


@pytest.mark.parametrize(
    "value",
    [True, None, (1, 2), (1.5, np.zeros((2, 2), bool)), np.broadcast_to(np.float32(0), 3)],
)
def test_types_survive_as_json(value):
    for kind in map(numba.typeof, (value, Cooling(value, value), Cooling(*[value] * 3))):
        written = json.dumps(first_run.type_to_json(kind))
        assert first_run.type_from_json(json.loads(written)) == kind
