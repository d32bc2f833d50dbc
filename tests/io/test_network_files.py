"""Graphs as other programs write them, and tables with a row for each vertex."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import graphfit as gf
from graphfit.core.wording import as_flags
from graphfit.io.tables import read_table
from graphfit.io.vertex_tables import read_vertex_table, rows_by_vertex, vertex_attributes

NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"]
EDGES = [("Ann", "Bob", 1.5), ("Bob", "Cy", 2), ("Ann", "Cy", 1), ("Cy", "Di", 4), ("Di", "Ed", 3)]


@pytest.fixture
def network():
    network = nx.Graph()
    network.add_nodes_from((name, {"team": "ab"[v % 2], "age": v}) for v, name in enumerate(NAMES))
    network.add_weighted_edges_from(EDGES)
    return network


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gf.read_graph(tmp_path / name, **options)

    return read


def pairs(graph):
    ends = zip(graph.edges.source, graph.edges.target, strict=True)
    return sorted(sorted((graph.names[i], graph.names[j])) for i, j in ends)


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf", "pajek"])
def test_a_network_keeps_its_weights_and_isolated_vertices(network, tmp_path, kind):
    if kind == "pajek":  # NetworkX warns about attributes that are not text
        for attributes in network.nodes.values():
            attributes.clear()
    getattr(nx, f"write_{kind}")(network, tmp_path / f"a.{kind}")
    graph = gf.read_graph(tmp_path / f"a.{kind}")
    assert list(graph.names) == NAMES
    assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(network))


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf"])
@pytest.mark.parametrize("again", ["gml", "graphml", "npz"])
def test_vertex_attributes_are_read_and_kept(network, tmp_path, kind, again):
    getattr(nx, f"write_{kind}")(network, tmp_path / f"a.{kind}")
    gf.write_graph(gf.read_graph(tmp_path / f"a.{kind}"), tmp_path / f"b.{again}")
    attributes = vertex_attributes(gf.read_graph(tmp_path / f"b.{again}"))
    assert attributes.to_dict("list") == {"team": list("ababab"), "age": list(range(6))}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("data", [True, ["weight"]])
def test_edge_lists_from_networkx(network, tmp_path, delimiter, data):
    network.edges["Ann", "Bob"]["kind"] = "a, b"
    nx.write_edgelist(network, tmp_path / "a.txt", delimiter=delimiter, data=data)
    expected = nx.to_numpy_array(network, NAMES[:5])
    assert_array_equal(gf.read_graph(tmp_path / "a.txt").adjacency.toarray(), expected)


def test_an_adjacency_list_is_refused_with_advice_that_works(network, tmp_path):
    nx.write_adjlist(network, tmp_path / "a.txt")
    with pytest.raises(ValueError, match=r"\.adjlist"):
        gf.read_graph(tmp_path / "a.txt")
    graph = gf.read_graph((tmp_path / "a.txt").rename(tmp_path / "a.adjlist"))
    assert (graph.n_vertices, pairs(graph)) == (6, sorted(sorted(edge[:2]) for edge in EDGES))


@pytest.mark.parametrize(
    "body",
    [
        "*Edges\n1 2\n2 3\n",
        "% a comment\n*Arcs\n*Edgeslist\n2 1 3\n",
        '1 "1" 0.1 0.2\n*Arcs\n1 2 1 c Blue\n*Edges\n3 2\n',
        "*Matrix\n0 1 0 0\n1 0 1 0\n0 1 0 0\n0 0 0 0\n",
    ],
)
def test_every_section_of_pajek(read, body):
    graph = read("*Vertices 4\n" + body, "a.net")
    assert (graph.n_vertices, pairs(graph)) == (4, [["1", "2"], ["2", "3"]])


def test_gml_as_people_publish_it(read):
    graph = read(
        '# "by hand\nCreator "me [1]"\ngraph[ node[id 1 label "A &amp; #1" graphics [x 1.5 y 2]]\n'
        'node [ id 2 label "B" ] edge [ source 1 target 2 value 1e-05 ]\n'
        'edge [ source 2 target 1 value "1" ] ]',
        "a.gml",
    )
    assert graph.names == ("A & #1", "B")
    assert graph.edges.weight.tolist() == [1.00001]
    assert vertex_attributes(graph).loc[0].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False},
        {"header": False},
        {"header": False, "index": False},
        {"header": False, "index": False, "sep": " ", "float_format": "%.18e"},
        {"sep": ";", "decimal": ","},
        {"index_label": False},
        {"index_label": "name"},
    ],
)
@pytest.mark.parametrize("names", [NAMES, range(6)])
@pytest.mark.parametrize("n", [4, 6])
def test_an_adjacency_matrix_as_a_table(network, read, options, names, n):
    matrix = nx.to_numpy_array(network)[:n, :n]
    graph = read(pd.DataFrame(matrix, names[:n], names[:n]).to_csv(**options))
    assert_array_equal(graph.adjacency.toarray(), matrix)
    assert "adjacency matrix" in graph.parameters["notes"][0]


def test_a_matrix_with_empty_cells_and_its_columns_in_another_order(read):
    assert pairs(read(",b,c,a\na,1,,\nb,,2,\nc,,,\n")) == [["a", "b"], ["b", "c"]]


@pytest.mark.parametrize("options", [{}, {"header": False, "index": False}])
@pytest.mark.parametrize("weight", [True, False])
def test_a_matrix_that_is_not_square_is_never_read_as_edges(read, options, weight):
    table = pd.DataFrame(np.eye(12, 6, dtype=int), list("abcdefghijkl"), NAMES)
    with pytest.raises(ValueError, match="adjacency matrix is square"):
        read(table.to_csv(**options), weight=weight)


def test_three_weighted_edges_are_not_a_matrix(read):
    assert read("0 1 5\n1 2 3\n2 3 1\n").n_vertices == 4


@pytest.mark.parametrize(
    "edges",
    [
        [("a", "b"), ("b", "start"), ("start", "end"), ("end", "a")],
        [("start", "end"), ("end", "a"), ("a", "start")],
        [("#tag", "a"), ("a", "b"), ("#b", "#c"), ("%x", "b")],
        [("#tag", "1"), ("1", "2"), ("2", "3")],
    ],
)
@pytest.mark.parametrize("separator", [",", " "])
def test_edges_that_look_like_headings_or_comments(read, edges, separator):
    assert pairs(read("".join(f"{a}{separator}{b}\n" for a, b in edges))) == sorted(
        map(sorted, edges)
    )


def test_a_comment_with_no_space_is_passed_over_and_named(read):
    graph = read("#my graph\n#made by hand\n1 2\n2 3\n")
    assert graph.names == ("1", "2", "3")
    assert graph.parameters["notes"] == ["lines read as titles, headings or comments: 1, 2"]


def test_names_with_spaces_do_not_get_advice_that_would_cut_them(read):
    with as_flags({}), pytest.raises(ValueError, match="Put quotes around names") as raised:
        read("Ann Lee Bob\nBob Cy Young\n", "a.edges")
    assert "--unweighted" not in str(raised.value)


def test_another_encoding(read):
    content = "from,to\n東京,大阪\n".encode("shift_jis")
    assert read(content, encoding="shift_jis").names == ("東京", "大阪")


def test_rows_are_matched_to_vertices_by_name(read, tmp_path):
    graph = read("from,to\n007,b\nb,=c\n")
    (tmp_path / "xy.csv").write_text("x,vertex,y\n3,'=c,30\n9,other,90\n1,007,10\n2,b,20\n")
    assert read_vertex_table(graph, tmp_path / "xy.csv").tolist() == [[1, 10], [2, 20], [3, 30]]
    (tmp_path / "xy.csv").write_text("vertex,x\n007,1\nb,2\nd,3\n")
    with pytest.raises(ValueError, match="no row for the vertex '=c'"):
        rows_by_vertex(graph, read_table(tmp_path / "xy.csv"))
