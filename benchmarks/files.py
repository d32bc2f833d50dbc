"""Time reading and writing each file format beside pandas, at two sizes ten times apart.

    python benchmarks/files.py [--rows 200000] [--only xlsx]

Tables are read to values, and written with one column filled and one added. Where pandas has no
reader, the peer is the usual one for the format. Workbooks and networks get a tenth of the rows.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io as scipy_io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import graphfit as gf
from graphfit.io.tables import read_table, write_table


def best_time(job, clock):
    times = []
    while len(times) < 2 or (len(times) < 7 and sum(times) < 0.3):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def mixed_table(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 6)).round(5)).add_prefix("x")
    frame["count"] = rng.integers(5000, size=n_rows)
    frame["city"] = rng.choice(["Köln", "Paris", "New York", "Oslo"], n_rows)
    frame["name"] = [f"person {number}" for number in rng.permutation(n_rows)]
    frame["label"] = rng.choice(["oak", "elm", None], n_rows)
    return frame


def write_arff(frame, path):
    kinds = {"city": "{Koeln,Paris,New_York,Oslo}", "label": "{oak,elm}"}
    head = "".join(f"@attribute {name} {kinds.get(name, 'real')}\n" for name in frame)
    rows = frame.replace({"Köln": "Koeln", "New York": "New_York"})
    path.write_text(
        f"@relation t\n{head}@data\n" + rows.to_csv(header=False, index=False, na_rep="?")
    )


def table_formats(n_rows):
    """By name: the file's name, the table, and how the peer reads and writes it."""
    mixed, german = mixed_table(n_rows), {"sep": ";", "decimal": ","}
    numbers = mixed.select_dtypes("float").assign(label=np.where(mixed.label.isna(), np.nan, 1))
    pixels = pd.DataFrame(np.random.default_rng(0).integers(256, size=(n_rows // 10, 200)))
    pixels = pixels.add_prefix("p").assign(label=mixed.label)
    to_csv = partial(pd.DataFrame.to_csv, index=False)
    return {
        "CSV": ("t.csv", mixed, pd.read_csv, to_csv),
        "CSV, gzipped": ("t.csv.gz", mixed, pd.read_csv, to_csv),
        "CSV, decimal commas": (
            "t.csv",
            mixed,
            partial(pd.read_csv, **german),
            partial(to_csv, **german),
        ),
        "CSV, 200 columns": ("t.csv", pixels, pd.read_csv, to_csv),
        "xlsx": (
            "t.xlsx",
            mixed[: n_rows // 10],
            partial(pd.read_excel, engine="calamine"),
            partial(pd.DataFrame.to_excel, index=False),
        ),
        "Parquet": ("t.parquet", mixed, pd.read_parquet, pd.DataFrame.to_parquet),
        ".npy (NumPy)": (
            "t.npy",
            numbers,
            lambda path: pd.DataFrame(np.load(path)),
            lambda frame, path: np.save(path, frame.to_numpy()),
        ),
        "ARFF (SciPy)": ("t.arff", mixed.drop(columns="name"), scipy_io.arff.loadarff, write_arff),
        "LIBSVM (scikit-learn)": (
            "t.svm",
            numbers,
            load_svmlight_file,
            lambda frame, path: dump_svmlight_file(
                frame.iloc[:, :-1], frame.label.fillna(0), str(path)
            ),
        ),
    }


def table_jobs(folder, n_rows, only):
    for name, (file, frame, read, write) in table_formats(n_rows).items():
        if only in name:
            path, out = folder / file, folder / f"out{file[1:]}"
            write(frame, path)
            yield name, len(frame), "read", partial(read_table, path), partial(read, path)
            if path.suffix not in (".arff", ".svm"):
                table, sure = read_table(path), np.random.default_rng(1).random(len(frame)).round(4)
                answers = frame.label.fillna(frame.label.dropna().iloc[0])
                edits = {"fill": {table.frame.columns[-1]: answers}, "add": {"sure": sure}}
                theirs = partial(write, frame.assign(label=answers, sure=sure), out)
                yield name, len(frame), "write", partial(write_table, table, out, **edits), theirs


def graph_jobs(folder, n_edges, only):
    def edge_list(matrix, path):
        upper = sparse.triu(matrix).tocoo()
        columns = {"source": upper.row, "target": upper.col, "weight": upper.data}
        pd.DataFrame(columns).to_csv(path, index=False)

    def by_networkx(write):
        return lambda matrix, path: write(nx.from_scipy_sparse_array(matrix), path)

    formats = {
        "edge list": ("g.csv", 1, pd.read_csv, edge_list),
        "Matrix Market (SciPy)": (
            "g.mtx",
            1,
            lambda path: sparse.csr_array(scipy_io.mmread(path)),
            lambda matrix, path: scipy_io.mmwrite(path, matrix, symmetry="symmetric"),
        ),
        "GML (NetworkX)": ("g.gml", 10, nx.read_gml, by_networkx(nx.write_gml)),
        "GraphML (NetworkX)": ("g.graphml", 10, nx.read_graphml, by_networkx(nx.write_graphml)),
    }
    for name, (file, divisor, read, write) in formats.items():
        if only in name:
            size, path = n_edges // divisor, folder / file
            matrix = sparse.random_array((size // 5,) * 2, density=25 / size, rng=0)
            matrix = sparse.csr_array(matrix + matrix.T)
            yield (
                name,
                size,
                "write",
                partial(gf.write_graph, matrix, path),
                partial(write, matrix, path),
            )
            gf.write_graph(matrix, path)
            yield name, size, "read", partial(gf.read_graph, path), partial(read, path)
            if file == "g.gml":
                gf.write_graph(matrix, folder / "g.mtx")
                name, theirs = (
                    "GML (the same graph as .mtx)",
                    partial(gf.read_graph, folder / "g.mtx"),
                )
                yield name, size, "read", partial(gf.read_graph, path), theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="the larger size")
    parser.add_argument("--only", default="", help="a part of the formats' names")
    parser.add_argument("--cpu", action="store_true", help="count processor time, not wall time")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in (options.rows // 10, options.rows):
            for jobs in (table_jobs, graph_jobs):
                for name, n_rows, action, ours, theirs in jobs(Path(folder), size, options.only):
                    own, peer = best_time(ours, clock), best_time(theirs, clock)
                    row = cells.setdefault(name, {}).setdefault(n_rows, {})
                    row[action] = f"{1000 * own:,.0f} ms | {own / peer:.2f}"
    print("| Format (peer, if not pandas) | Rows or edges | Read | Ratio | Write | Ratio |")
    print("|---|---|---|---|---|---|")
    for name, sizes in cells.items():
        for n_rows, row in sizes.items():
            print(f"| {name} | {n_rows:,} | {row['read']} | {row.get('write', ' | ')} |")


if __name__ == "__main__":
    main()
