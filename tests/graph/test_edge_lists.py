import bz2
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from shoal import progress
from shoal.errors import Cancelled, ShoalError, ShoalWarning
from shoal.graph import edge_lists
from shoal.graph.edge_lists import read_graph


@pytest.fixture
def read(tmp_path):
    def read(content, name="edges.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return edges_of(read_graph(path, **options))

    return read


def edges_of(graph):
    ids, matrix = graph.ids.tolist(), graph.to_scipy().todok()
    return {frozenset((ids[row], ids[column])): w for (row, column), w in matrix.items()}


def path_through(*nodes, weights=(1, 1)):
    return {frozenset(nodes[at : at + 2]): weight for at, weight in enumerate(weights)}


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 30\n",
        "1\t2\r\n2\t30",
        "1,2\r2,30\r",
        "\ufeff1;2\n;\n\n2;30\n;\n",
        "1|2\n2|30\n",
        "1, 2,\n2, 30,\n",
        "  1    2 \n  2   30\n",
        "1\t2\n2 30\n",
        "1 -> 2\n2 -> 30\n",
        "1::2\n2::30\n",
        '"1","2"\n"",""\n"2","30"\n',
        "# Nodes: 3, edges: 2\n# From\tTo\n1\t2\n% more\n2\t30 # last\n",
        "#from to\n1 2\n#7 8\n2 30\n",
        "FromNodeId\tToNodeId\n1\t2\n2\t30\n",
        "caller,callee\n1,2\n2,30\n",
        "Calls in March\n\ncaller,callee\n1,2\n2,30\n",
        "Calls, March\ncaller,callee\n1,2\n2,30\n",
        "Calls made in March\n1 2\n2 30\n",
        "sep=;\na;b\n1;2\n2;30\n",
        '"","a","b"\n"1",1,2\n"2",2,30\n',
        "Id,Type,Target,Source\n5,Directed,2,1\n6,Directed,30,2\n",
        "source,target,year\n1,2,1999\n2,30,2004\n",
        "1 2 1217567877\n2 30 1217573801\n",
        "1 2 2020-01-05\n2 30 2020-01-06\n",
        "1 2\n2 1\n1 2\n30 30\n30 2\n",
        "1E+00,2\n2,3.0E+01\n",
        "1,2.0\n2,30.0\n",
        "1 2 {}\n2 30 {}\n",
    ],
)
def test_layouts_give_the_same_network(read, text):
    assert read(text) == path_through(1, 2, 30)


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("ann bob\nbob eve\n", ("ann", "bob", "eve")),
        ("Source,Target\nann,bob\nbob,eve\n", ("ann", "bob", "eve")),
        ("Friends\nNode 1;Node 2\nann;bob\nbob;eve\n", ("ann", "bob", "eve")),
        ("Ann Lee\tBob Ray\nBob Ray\tEve\n", ("Ann Lee", "Bob Ray", "Eve")),
        ("Ann Lee,Bob Ray\nBob Ray,Zoë Wu\n", ("Ann Lee", "Bob Ray", "Zoë Wu")),
        ('"Lee, A",bob\nbob,"5"" nail"\n', ("Lee, A", "bob", '5" nail')),
        ('"Ann Lee" "bob"\n"bob" "eve"\n', ("Ann Lee", "bob", "eve")),
        ("007 7\n7 -3\n", ("007", 7, -3)),
        ("NA,null\nnull,1.10\n", ("NA", "null", "1.10")),
        ("#a,#b\n# a comment\n#b,#c\n", ("#a", "#b", "#c")),
        ("a Zoë\nZoe\u0308 b\n", ("a", "Zoë", "b")),
        ("n1 n2\nn2 n3\n", ("n1", "n2", "n3")),
        ("ann 2\n2 30\n", ("ann", 2, 30)),
        (f"5 {10**17}\n{10**17} 9\n", (5, 10**17, 9)),
        (f"5 {2**64 + 1}\n{2**64 + 1} {2**64}\n", (5, 2**64 + 1, 2**64)),
    ],
)
def test_ids_are_kept_as_written(read, text, nodes):
    assert read(text) == path_through(*nodes)


@pytest.mark.parametrize(
    "text",
    [
        "a b 0.5\nb c 2\n",
        "a;b;0,5\nb;c;2\n",
        "a b 5e-1 1217567877\nb c 2 1217573801\n",
        "who,whom,calls\na,b,0.5\nb,c,2\n",
        "source,target,age,Weight,note\na,b,31,0.5,x\nb,c,45,2,\n",
        "a b 0.25\na b 0.25\nb c 2\nc b 2\nc d 0\n",
        "a b {'weight': 0.5, 'kind': 'x'}\nb c {'weight': 2}\n",
    ],
)
def test_weights(read, text):
    assert read(text) == path_through("a", "b", "c", weights=(0.5, 2))


def test_options_settle_what_is_ambiguous(read):
    two = "from,to,calls,texts\na,b,1,5\nb,c,2,6\n"
    assert read(two, weights="texts") == path_through("a", "b", "c", weights=(5, 6))
    assert read(two, weights=False) == path_through("a", "b", "c")
    assert read("a b 1 5\nb c 2 6\n", weights="4") == path_through("a", "b", "c", weights=(5, 6))
    assert read("x y\na b\nb c\n", header=True) == path_through("a", "b", "c")
    assert read("from to\nto c\n", header=False) == path_through("from", "to", "c")
    assert read("3 2\n1 2\n2 3\n", skip=1) == path_through(1, 2, 3)
    assert read("a,1/b\nb/c\n", separator="/") == path_through("a,1", "b", "c")
    assert read("é b\nb c\n".encode("cp850"), encoding="cp850") == path_through("é", "b", "c")
    commas = "a;b;1,250\nb;c;2\n"
    assert read(commas, decimal=",") == path_through("a", "b", "c", weights=(1.25, 2))
    assert read(commas, decimal=".") == path_through("a", "b", "c", weights=(1250, 2))


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lambda b: b.decode().encode("utf-16")]
)
def test_packed_and_wide_text(read, pack):
    assert read(pack(b"1 2\n2 30\n")) == path_through(1, 2, 30)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\n1 2\n\n3\n4 5\n", r"Line 4 \('3'\) is not an edge: it has 1 field, not 2"),
        ("7\n1 2\n4 5\n", r"Line 1 \('7'\)"),
        ("1 2\n2 3\n3 4 5\n", "Line 3 .* 3 fields, not 2"),
        ("1 2 1\n2 3 1\n3 4\n", "Line 3 .* 2 fields, not 3"),
        ("a,b\n,c\nc,d\n", "Line 2 .* a node is missing"),
        ("1,2\n2,3\n3,NA\n", "Line 3 .* a node is missing"),
        ("1 2 1\n2 3 heavy\n3 4 1\n", "Line 2 .* weight 'heavy'"),
        ("1 2 1\n2 3 -1\n", "Line 2 .* weight '-1'"),
        ("a b nan\nc d 1\nd e 2\n", "Line 1 .* weight 'nan'"),
        ("from,to,calls,texts\na,b,1,5\n", "Any of 'calls', 'texts'"),
        ("a;b;1,250\nb;c;2\n", "Line 1: the comma in 1,250"),
        ("Ann Lee Bob Ray\nBob Ray Eve Wu\n", "Line 1 has 4 words"),
        ("1\n2\n", "Line 1 is not an edge"),
        ("", "empty"),
        ("# nothing\n", "no edges"),
        ("source,target\n", "no edges"),
        ("1 1\n", "no edge between two different nodes"),
        ("graph\n[\n node\n", "GML"),
        (gzip.compress(b"1 2\n" * 999)[:-9], "cut off or damaged"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ShoalError, match=f"Cannot read edges.txt.*{message}"):
        read(text)


def test_suspect_ids_are_kept_apart_with_a_warning(read):
    with pytest.warns(ShoalWarning, match="'Ann' and 'ANN'"):
        assert read("Ann bob\nbob ANN\n") == path_through("Ann", "bob", "ANN")
    with pytest.warns(ShoalWarning, match="'Total' is not"):
        read("".join(f"{node} {node + 1}\n" for node in range(20)) + "Total 20\n")


def test_missing_file(tmp_path):
    with pytest.raises(ShoalError, match="no file"):
        read_graph(tmp_path / "absent.txt")


def test_many_blocks(read, monkeypatch):
    monkeypatch.setattr(edge_lists, "_BLOCK_CHARACTERS", 64)
    lines = [f"{node} {node + 1}" for node in range(300)]
    lines[100:100] = ["# a long comment, " * 9, ""]
    expected = {frozenset((node, node + 1)): 1 for node in range(300)}
    assert read("\n".join(lines)) == expected
    assert read("\n".join([*lines, "7 007"])) == expected | {frozenset((7, "007")): 1}
    with pytest.raises(ShoalError, match="Line 303 "):
        read("\n".join([*lines, "7"]))
    with progress.watch(lambda step: step.done > 100), pytest.raises(Cancelled):
        read("\n".join(lines))


def test_files_written_by_other_libraries(tmp_path):
    network, path = nx.karate_club_graph(), tmp_path / "edges"
    expected = {frozenset((a, b)): weight for a, b, weight in network.edges(data="weight")}
    frame = nx.to_pandas_edgelist(network)
    for write in (
        lambda: nx.write_edgelist(network, path),
        lambda: nx.write_weighted_edgelist(network, path),
        lambda: pd.DataFrame.to_csv(frame, path),
        lambda: np.savetxt(path, frame.to_numpy()),
    ):
        write()
        assert edges_of(read_graph(path)) == expected


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_keeps_its_own_row_numbers(tmp_path, symmetry):
    network = nx.karate_club_graph()
    scipy.io.mmwrite(tmp_path / "club.mtx", nx.to_scipy_sparse_array(network), symmetry=symmetry)
    expected = {frozenset((a + 1, b + 1)): w for a, b, w in network.edges(data="weight")}
    assert edges_of(read_graph(tmp_path / "club.mtx")) == expected
    assert not read_graph(tmp_path / "club.mtx", weights=False).is_weighted
    with pytest.raises(ShoalError, match="fixed layout"):
        read_graph(tmp_path / "club.mtx", skip=1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("3 3 2\n1 2\n2 x\n", "Line 4"),
        ("3 3 2\n1 2\n2 9\n", "Line 4"),
        ("3 4 1\n1 2\n", "square"),
        ("2000000000 2000000000 1\n1 2\n", "far more than the file holds"),
    ],
)
def test_matrix_market_faults(read, body, message):
    with pytest.raises(ShoalError, match=message):
        read("%%MatrixMarket matrix coordinate pattern general\n" + body)
