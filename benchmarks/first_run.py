"""The wait of the first `graphfit label` after installing, and of the runs that follow it.

python benchmarks/first_run.py [--record]

With --record, it rewrites the list of kernels that a second process compiles during a first run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from measuring import in_fresh_process, print_table, timed
from sklearn.datasets import make_classification


def label_command(folder, n_rows=1500, n_columns=12):
    X, y = make_classification(n_rows, n_columns, n_informative=3, n_redundant=0, random_state=0)
    table = pd.DataFrame(X).add_prefix("x")
    table["kind"] = np.where(np.arange(n_rows) % 5, None, np.array(["a", "b"])[y])
    path = Path(folder) / f"{n_rows}x{n_columns}.csv"
    table.to_csv(path, index=False)
    return ["label", str(path), "--target", "kind", "-o", str(path.with_suffix(".out.csv"))]


def kernels_of(command):
    """The kernels that a command asks the cache for, in order, each with its size."""
    from graphfit.cli.app import app
    from graphfit.kernels.cache import KernelCache
    from graphfit.kernels.first_run import type_to_json

    used, load = [], KernelCache.load_overload

    def noting(cache, signature, context):
        function = cache.function
        kernel = [function.__module__, function.__name__, [*map(type_to_json, signature)]]
        if (found := load(cache, signature, context)) is not None:
            used.append((kernel, cache._path(signature, context.codegen()).stat().st_size))
        return found

    with patch.object(KernelCache, "load_overload", noting):
        app(command, standalone_mode=False)
    return used


def record(folder):
    from graphfit.kernels.first_run import TYPICAL_KERNELS

    for _ in range(2):  # the first run fills the cache
        used = in_fresh_process(kernels_of, label_command(folder))
    # The two processes then meet at small kernels, and little is compiled twice.
    large = sorted(size for _, size in used)[-2]
    kernels = [kernel for kernel, size in used if size >= large]
    kernels += [kernel for kernel, size in reversed(used) if size < large]
    TYPICAL_KERNELS.write_text("[\n" + ",\n".join(map(json.dumps, kernels)) + "\n]\n")


def measure(folder):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
    rows = []
    for shape in ((1000, 20), (1000, 20), (300, 3), (300, 150)):
        command = [sys.executable, "-m", "graphfit", *label_command(folder, *shape)]
        finished, seconds = timed(subprocess.run, command, check=True, **options)
        rows.append([len(rows) + 1, *shape, seconds, finished.stderr.count(b"is compiling")])
    print_table(["Run", "Rows", "Columns", "Seconds", "Notices"], rows, digits=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        (record if parser.parse_args().record else measure)(scratch)
