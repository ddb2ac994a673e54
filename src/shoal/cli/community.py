"""`shoal community`."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.options import Overwrite
from shoal.cli.terminal import printable, working
from shoal.errors import ShoalError

if TYPE_CHECKING:
    from shoal.graph.communities import Community
    from shoal.graph.network import Graph

_NO_REAL_CUT = 0.8


class Method(StrEnum):
    spectral = "spectral"
    pagerank = "pagerank"


def community(
    edges: Annotated[
        Path, typer.Argument(metavar="EDGES", help="An edge list or a Matrix Market file.")
    ],
    seeds: Annotated[list[str], typer.Option(metavar="A,B", help="Nodes known to be members.")],
    size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The number of members, if known.")
    ] = None,
    method: Annotated[Method, typer.Option(help="How nodes are ranked.")] = Method.spectral,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the members (.csv, .parquet)."),
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the community and its sweep (.png, .svg, .pdf)."),
    ] = None,
    overwrite: Overwrite = False,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The name or number of the weights.")
    ] = None,
    no_weights: Annotated[bool, typer.Option("--no-weights", help="Ignore weights.")] = False,
    separator: Annotated[str | None, typer.Option(help="A character, tab or space.")] = None,
    header: Annotated[bool | None, typer.Option(help="Whether the columns are named.")] = None,
    skip: Annotated[int | None, typer.Option(metavar="N", help="Lines above the edges.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The weights' decimal mark.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as utf-8 or cp1252.")] = None,
) -> None:
    """Find the community around some nodes of a network."""
    with working():
        from shoal.graph.communities import local_community
        from shoal.graph.edge_lists import read_graph
        from shoal.store.files import FIGURE_SUFFIXES, TABLE_SUFFIXES, check_output
        from shoal.tables.sources import find_files

        if weights is not None and no_weights:
            raise ShoalError("Give either --weights or --no-weights, not both.")
        for path, suffixes in ((output, TABLE_SUFFIXES), (figure, FIGURE_SUFFIXES)):
            if path:
                check_output(path, suffixes, find_files(edges)[0], overwrite)
        graph = read_graph(
            edges, weights=False if no_weights else weights, separator=separator, header=header,
            skip=skip, decimal=decimal, encoding=encoding,
        )  # fmt: skip
        found = local_community(graph, _split_seeds(seeds, graph), size, method=method.value)
        if output:
            _write_members(found, output)
        if figure:
            _write_figure(found, figure)
    lines = _summary(found) + ([] if output else ["", *_member_lines(found)])
    lines += [f"Wrote {path}" for path in (output, figure) if path]
    typer.echo("\n".join(map(printable, lines)))


def _split_seeds(given: list[str], graph: "Graph") -> list[str]:
    """Commas part the seeds, unless they are quoted or the whole text is a node's id."""
    seeds = []
    for text in given:
        cells = next(csv.reader([text.replace("\n", ",").replace("\r", "")], skipinitialspace=True))
        seeds += [text] if text in graph else [cell.strip() for cell in cells if cell.strip()]
    return seeds


def _summary(found: "Community") -> list[str]:
    from shoal.tables.table import counted

    graph = found.graph
    edges = counted(graph.n_edges, "weighted edge" if graph.is_weighted else "edge")
    lines = [
        f"Network: {counted(graph.n_nodes, 'node')}, {edges}",
        f"Community: {counted(len(found), 'member')}, conductance {found.conductance:.3f}",
    ]
    if found.conductance > _NO_REAL_CUT:
        lines.append("That is no clear community. Try more seeds, or another --size.")
    return lines


def _member_lines(found: "Community") -> list[str]:
    names, n_seeds = [str(node) for node in found.nodes], len(found.seeds)
    width = min(40, max(len("node"), *map(len, names)))
    return [f"{'node':<{width}}  score"] + [
        f"{name:<{width}}  {score:.3f}{'  seed' * (rank < n_seeds)}"
        for rank, (name, score) in enumerate(zip(names, found.scores, strict=True))
    ]


def _write_members(found: "Community", path: Path) -> None:
    import pyarrow as pa

    from shoal.store.files import replacing
    from shoal.tables import write_table

    is_numbered = all(isinstance(node, int) and abs(node) < 2**63 for node in found.nodes)
    members = {
        "node": found.nodes if is_numbered else [str(node) for node in found.nodes],
        "score": found.scores,
        "seed": [True] * len(found.seeds) + [False] * (len(found) - len(found.seeds)),
        "conductance": [found.conductance] * len(found),
    }
    with replacing(path) as scratch:
        write_table(pa.table(members), scratch)


def _write_figure(found: "Community", path: Path) -> None:
    from shoal.plots.community import community_figure
    from shoal.store.files import replacing

    with replacing(path) as scratch:
        community_figure(found).savefig(scratch, dpi=200)
