"""The extensions that name each file format. A text format's may be followed by ``.gz``."""

from graphfit.core.files import PathLike, extension_of

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
TEXT = (*SEPARATORS, ".txt", ".dat", ".data")
XLSX = (".xlsx", ".xlsm")
WORKBOOKS = (*XLSX, ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
LIBSVM = (".libsvm", ".svm", ".svmlight")
BINARY_TABLES = (*WORKBOOKS, *PARQUET, ".npy")
NOT_TABLES = (".numbers", ".json", ".jsonl", ".npz", ".zip", ".bz2", ".xz")

METIS = (".graph", ".metis", ".mgraph")
PAJEK = (".net", ".pajek")
NETWORKS = (".gml", ".graphml", ".gexf")
EDGE_LISTS = (*SEPARATORS, ".txt", ".edges", ".edgelist", ".el", ".ncol", ".konect")
WRITTEN_GRAPHS = (".npz", ".mtx", *METIS, *NETWORKS, *EDGE_LISTS)
GRAPHS = (*WRITTEN_GRAPHS, *PAJEK, ".adjlist")


def is_graph_file(path: PathLike) -> bool:
    """Whether the extension names a graph, and cannot name a table."""
    return extension_of(path) in set(GRAPHS) - set(TEXT)
