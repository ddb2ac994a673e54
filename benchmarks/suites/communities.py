"""Local communities, from three seeds and with the size unknown."""

import gzip
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse

import shoal
from benchmarks.harness import Case, Contender

QUERIES, SEEDS, LEAST_MEMBERS = 300, 3, 10
GROUP = 50
# From the Stanford Large Network Dataset Collection (Yang and Leskovec, 2012). The Amazon
# subgraph is that of Zhang and others (2020).
PUBLISHED = {
    "DBLP": ("com-dblp.ungraph.txt.gz", "com-dblp.top5000.cmty.txt.gz"),
    "Amazon subgraph": ("seal-amazon-1.90.ungraph.txt.gz", "seal-amazon-1.90.cmty.txt.gz"),
}
PEERS = {"LocalTightnessExpansion": (), "PageRankNibble": (0.1, 1e-4)}


class Queries:
    """A network, a random choice of its known communities, and random seeds from each."""

    def __init__(self, graph: shoal.Graph, known: list[Any]) -> None:
        rng = np.random.default_rng(0)
        self.graph = graph
        self.truths = [known[at] for at in rng.permutation(len(known))[:QUERIES]]
        self.seeds = [rng.choice(truth, SEEDS, replace=False).tolist() for truth in self.truths]
        self.positions = [[graph.position(seed) for seed in seeds] for seeds in self.seeds]

    @cached_property
    def networkit(self) -> Any:
        import networkit

        ends = tuple(end.astype(np.uint64) for end in sparse.triu(self.graph.to_scipy()).coords)
        return networkit.GraphFromCoo(ends, n=self.graph.n_nodes)


def planted_edges(n_edges: int) -> Iterator[np.ndarray]:
    """Blocks of edges, 8 from each node, of which 6 stay in its group of 50. Ids are shuffled."""
    rng, ids = np.random.default_rng(1), planted_groups(n_edges).ravel()
    for first in range(0, len(ids), 125_000):
        nodes = np.arange(first, min(len(ids), first + 125_000))[:, None]
        # Steps of under half the group, each from a range of its own, never repeat an edge.
        steps = 1 + 4 * np.arange(6) + rng.integers(4, size=(len(nodes), 6))
        inside = nodes // GROUP * GROUP + (nodes + steps) % GROUP
        targets = np.c_[inside, rng.integers(len(ids), size=(len(nodes), 2))]
        yield ids[np.c_[nodes.repeat(8), targets.ravel()]]


def planted_groups(n_edges: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_edges // 8).astype(np.int32).reshape(-1, GROUP)


def planted(n_edges: int) -> Queries:
    graph = shoal.Graph(np.concatenate(list(planted_edges(n_edges))))
    return Queries(graph, list(planted_groups(n_edges)))


def published(folder: Path, edges: str, communities: str) -> Queries:
    with gzip.open(folder / communities, "rt") as file:
        distinct = sorted({tuple(sorted(map(int, line.split()))) for line in file})
    known = [members for members in distinct if len(members) >= LEAST_MEMBERS]
    return Queries(shoal.read_graph(folder / edges), known)


def one_at_a_time(queries: Queries) -> list[Any]:
    return [shoal.local_community(queries.graph, seeds).nodes for seeds in queries.seeds]


def all_at_once(queries: Queries) -> list[Any]:
    return [found.nodes for found in shoal.local_communities(queries.graph, queries.seeds)]


def by_networkit(name: str, queries: Queries) -> list[Any]:
    import networkit

    detector = getattr(networkit.scd, name)(queries.networkit, *PEERS[name])
    found = [detector.expandOneCommunity(seeds) for seeds in queries.positions]
    return [queries.graph.ids[list(members)] for members in found]


def mean_f1(queries: Queries, found: list[Any]) -> float:
    pairs = zip(found, queries.truths, strict=True)
    return float(np.mean([2 * len(set(a) & set(b)) / (len(a) + len(b)) for a, b in pairs]))


def query_case(name: str, load: Any, run: Callable[[Queries], Any], peers: bool = True) -> Case:
    contenders = [Contender("Shoal", run)] + [
        Contender(peer, partial(by_networkit, peer), "networkit", lambda data: data.networkit)
        for peer in (PEERS if peers else ())
    ]
    return Case(name, load, contenders, "F1", mean_f1, higher_is_better=True, slack=0.01)


def planted_file(n_edges: int) -> Any:
    file = tempfile.NamedTemporaryFile(suffix=".txt")  # noqa: SIM115  (goes with the case's data)
    for edges in planted_edges(n_edges):
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        pyarrow.csv.write_csv(pa.table(list(edges.T), names=["a", "b"]), file, options)
    file.flush()
    return file


def read_by_networkit(file: Any) -> int:
    import networkit

    return networkit.graphio.SNAPGraphReader().read(file.name).numberOfEdges()


def reading_case(n_edges: int, peers: bool) -> Case:
    def warm(_: Any) -> None:
        with planted_file(8 * GROUP) as small:
            shoal.read_graph(small.name)

    contenders = [Contender("Shoal", lambda file: shoal.read_graph(file.name).n_edges, warm=warm)]
    contenders += [Contender("NetworKit", read_by_networkit, "networkit")] * peers
    name, load = f"Reading {n_edges:,} edges", partial(planted_file, n_edges)
    return Case(name, load, contenders, "edges", lambda _, count: count, higher_is_better=True)


def cases(data: Path | None) -> Iterator[Case]:
    loads = {"Planted groups, 1,000,000 edges": partial(planted, 1_000_000)}
    for name, files in PUBLISHED.items() if data else ():
        loads[name] = partial(published, data / "graphs", *files)
    for name, load in loads.items():
        yield query_case(f"{name}, {QUERIES} queries in turn", load, one_at_a_time)
        yield query_case(f"{name}, {QUERIES} queries at once", load, all_at_once)
    yield reading_case(5_000_000, peers=True)
    yield reading_case(50_000_000, peers=False)
    name = f"Planted groups, 50,000,000 edges, {QUERIES} queries in turn"
    yield query_case(name, partial(planted, 50_000_000), one_at_a_time, peers=False)
