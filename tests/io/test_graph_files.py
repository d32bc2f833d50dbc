import gzip
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from graph_gallery import disjoint, isolated, path, quick, random_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy import io as scipy_io

import graphfit as gf
from graphfit.core.adjacency import as_graph

MATRIX = "%%MatrixMarket matrix coordinate "
CLEAN = "source,target,weight\nZoë,Ann Lee,1.5\nAnn Lee,Bob,2\n"


@pytest.fixture
def read(tmp_path):
    def read_content(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gf.read_graph(tmp_path / name, **options)

    return read_content


def named_edges(graph):
    names = graph.names or range(graph.n_vertices)
    return {frozenset((names[i], names[j])): w for i, j, w in zip(*graph.edges, strict=True)}


def listed(graph):
    return list(zip(*(column.tolist() for column in graph.edges), strict=True))


@pytest.mark.parametrize(
    "name",
    [
        "a.mtx",
        "a.mtx.gz",
        "a.gml",
        "a.graphml",
        "a.gexf.gz",
        "a.csv",
        "a.tsv.gz",
        "a.edges",
        "a.npz",
        "a.graph.gz",
    ],
)
def test_round_trip_is_exact(name, tmp_path):
    A = disjoint(isolated(1), random_graph(20, 40, seed=0, spread=8), isolated(2))
    if "graph" in name:
        A = A.ceil()
    gf.write_graph(A, tmp_path / name)
    assert (gf.read_graph(tmp_path / name).adjacency.toarray() == A.toarray()).all()


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.edges", "a.gml", "a.graphml"])
@quick
@given(
    st.lists(
        st.text("ab1 ,;|#%\"'=-{}é", min_size=1).map(str.strip).filter(bool),
        min_size=2,
        unique=True,
    )
)
def test_any_names_survive(tmp_path_factory, name, names):
    file = tmp_path_factory.getbasetemp() / name
    graph = replace(as_graph(path(len(names))), names=tuple(names))
    gf.write_graph(graph, file)
    assert named_edges(gf.read_graph(file)) == named_edges(graph)


def test_other_libraries_read_what_is_written(tmp_path):
    A = random_graph(10, 30, seed=1, spread=1)
    gf.write_graph(A, tmp_path / "a.mtx")
    gf.write_graph(A, tmp_path / "a.gml")
    assert (scipy_io.mmread(tmp_path / "a.mtx", spmatrix=False).toarray() == A.toarray()).all()
    assert (nx.to_numpy_array(nx.read_gml(tmp_path / "a.gml")) == A.toarray()).all()


@pytest.mark.parametrize("code", ["000", "001", "010", "011", "100", "101", "110", "111"])
def test_metis_format_codes(code, read, tmp_path):
    sizes, weights, weighted = map(int, code)
    neighbours = ["2 7", "1 7 4 8", "", "2 8"] if weighted else ["2", "1 4", "", "2"]
    lines = [f"{'9 ' * sizes}{f'{v + 1} ' * weights}{text}" for v, text in enumerate(neighbours)]
    text = "\n".join(["% a comment", f"4 2 {int(code)}", lines[0], "% another", *lines[1:], ""])
    gf.write_graph(read("a.graph", text), tmp_path / "b.graph")
    for graph in (read("a.graph", text), gf.read_graph(tmp_path / "b.graph")):
        assert listed(graph) == ([(0, 1, 7), (1, 3, 8)] if weighted else [(0, 1, 1), (1, 3, 1)])
        assert graph.parameters.get("vertex_weights") == ([1, 2, 3, 4] if weights else None)
        assert graph.parameters.get("vertex_sizes") == ([9] * 4 if sizes else None)


def test_metis_vertex_weights_reach_partition(read):
    graph = read("a.graph", "4 3 10\n3 2\n1 1 3\n1 2 4\n1 3\n")
    assert sorted(gf.partition(graph, 2).sizes) == [1, 3]
    several = read("a.graph", "2 1 10 2\n1 2 2\n3 4 1\n")
    assert several.parameters["vertex_weights"] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("n L", "n\xa0L", 1).replace("ë", "e\u0308"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Friends,,\n,,\n" + CLEAN + ",,\n",
        CLEAN.partition("\n")[2],
        "Weight,To,From\n1.5,Ann Lee,Zoë\n2,Bob,Ann Lee\n",
        ",source,target,weight\n0,Zoë,Ann Lee,1.5\n1,Ann Lee,Bob,2\n",
        '# friends\nZoë "Ann Lee" 1.5\n"Ann Lee"   Bob 2\n',
    ],
)
def test_edge_lists_as_people_save_them(content, read):
    graph = read("a.csv", content)
    assert graph.names == ("Zoë", "Ann Lee", "Bob")
    assert listed(graph) == [(0, 1, 1.5), (1, 2, 2)]


def test_an_ambiguous_header_is_asked_about(read):
    text = "who,whom\nAnn,Bob\nBob,Cy\n"
    with pytest.raises(ValueError, match="header=True"):
        read("a.csv", text)
    assert read("a.csv", text, header=True).n_vertices == 3
    assert read("a.csv", text, header=False).n_vertices == 5


@pytest.mark.parametrize(
    ("name", "text", "weight"),
    [
        ("a.mtx", MATRIX + "real symmetric\n2 2 3\n1 1 4\n2 1 -2.5\n2 2 4\n", 2.5),
        ("a.mtx", MATRIX + "pattern general\n2 2 1\n1 2\n", 1),
        ("a.gml", "graph [ directed 1 node [ id 5 ] node [ id 6 ] edge [ source 6 target 5 ] ]", 1),
        ("a.edges", "0 1 2\n1 0 3\n", 3),
        ("a.graph", "2 1\n2\n\n", 1),
    ],
)
def test_directed_and_signed_files_are_read_as_undirected(name, text, weight, read):
    graph = read(name, text)
    assert listed(graph) == [(0, 1, weight)]
    assert "undirected" in " ".join(graph.parameters["notes"])
    assert listed(read(name, text, weight=False)) == [(0, 1, 1)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.graph", "% c\n3 5\n2\n1 3\n2\n", "line 2 promises 5 edges, but the file has 2"),
        ("a.graph", "2 1\n2\n3\n", "line 3 lists a vertex outside"),
        ("a.graph", "2 1\n2\nx\n", "line 3 should hold numbers"),
        ("a.graph", "2 1 1\n2\n1 4\n", "line 2 lacks a weight"),
        ("a.graph", "4 3\n2\n1 3\n", "ends after vertex 2"),
        ("a.graph", "99999999999 1\n", "vertices"),
        ("a.graph", "", "no header"),
        ("a.graph.gz", gzip.compress(b"2 1\n2\n1\n")[:-6], "gzip"),
        ("a.mtx", MATRIX + "real general\n2 3 1\n1 2 1\n", "square"),
        ("a.mtx", MATRIX + "real general\n2 2 2\n1 2 1\n", "not valid"),
        ("a.mtx", MATRIX + "real general\n2 2 1\n1 2 2,5\n", "line 3"),
        ("a.gml", "graph [ node [", "not valid GML"),
        ("a.csv", "source,target,weight\na,b,-1\n", "line 2 has the weight"),
        ("a.csv", "source,target\na,b\nc\n", "line 3"),
        ("a.tsv", "a\tb\t1,234\nb\tc\t5\n", "decimals or thousands"),
        ("a.csv", "source,target,km,minutes\na,b,1,2\n", "Name one with weight"),
        ("a.csv", "", "no edges"),
        ("a.pdf", "", "names no graph format"),
    ],
)
def test_bad_files_name_their_fault(name, content, message, read):
    with pytest.raises(ValueError, match=message):
        read(name, content)


def test_a_refused_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a.graph").write_text("old")
    with pytest.raises(ValueError, match="whole"):
        gf.write_graph(np.array([[0, 0.5], [0.5, 0]]), tmp_path / "a.graph")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_names_that_differ_in_case_are_kept_apart_and_noted(read):
    graph = read("a.csv", "from,to\nAnn,Bob\nBob,ANN\n")
    assert graph.names == ("Ann", "Bob", "ANN")
    assert "['Ann', 'ANN']" in graph.parameters["notes"][0]
