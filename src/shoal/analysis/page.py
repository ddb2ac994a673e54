"""The offline report. It holds no script and fetches nothing, and all text in it is escaped."""

import base64
from html import escape
from typing import Any

from matplotlib.colors import to_hex

from shoal.analysis import wording
from shoal.plots.style import category_colours

_STYLE = """
:root { color-scheme: light dark; --ink: #1f2933; --muted: #5a6673; --line: #dde2e8; --paper: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ec; --muted: #a0abb6; --line: #39424c; --paper: #171b20 }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 68rem; margin: 2rem auto; padding: 0 1.2rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
h3 { font-size: 1rem; margin: 0 }
p { margin: .3rem 0 } img { width: 100%; border-radius: 6px; margin-top: 1rem }
.remark { border-left: 3px solid #e69f00; padding: .2rem .8rem }
.clusters { display: grid; gap: .8rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
article { border: 1px solid var(--line); border-left: 5px solid; border-radius: 6px;
  padding: .7rem .9rem }
dl { display: grid; grid-template-columns: 3.4rem 1fr; gap: .15rem .5rem;
  margin: .4rem 0 0; font-size: .9rem }
dd { margin: 0 } dt, small, th, footer { color: var(--muted); font-weight: normal }
table { border-collapse: collapse; font-size: .9rem; margin-top: .5rem }
th, td { text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid var(--line) }
summary { cursor: pointer; margin-top: 1.5rem } footer { margin-top: 2rem; font-size: .85rem }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _tag(name: str, text: Any, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(str(text))}</{name}>"


def _table(rows: list[list[str]]) -> str:
    lines = [
        "".join(_tag("td" if place else "th", cell) for cell in row)
        for place, row in enumerate(rows)
    ]
    return "<table><tr>" + "</tr><tr>".join(lines) + "</tr></table>"


def _card(cluster: dict[str, Any], colour: Any) -> str:
    facts = "".join(
        _tag("dt", k) + _tag("dd", v) for k, v in wording.cluster_facts(cluster).items()
    )
    return (
        f'<article style="border-left-color: {to_hex(colour)}">'
        + _tag("h3", f"{cluster['id']}: {cluster['name']}")
        + _tag("small", wording.cluster_size(cluster))
        + f"<dl>{facts}</dl></article>"
    )


def report_page(summary: dict[str, Any], picture: bytes) -> str:
    """`report.html`: the map, the clusters and every decision."""
    title, clusters = wording.headline(summary), summary["clusters"]
    body = [
        _tag("h1", title),
        *(_tag("p", remark, ' class="remark"') for remark in summary["remarks"]),
        '<img alt="The rows on a map, coloured by cluster" '
        f'src="data:image/png;base64,{base64.b64encode(picture).decode()}">',
        '<h2>Clusters</h2><div class="clusters">',
        *map(_card, clusters, category_colours(len(clusters))),
        "</div>",
    ]
    for heading, lines in wording.sections(summary).items():
        body += [_tag("h2", heading), *(_tag("p", line) for line in lines)]
    body += [
        "<details><summary>Every column</summary>",
        _table(wording.column_table(summary["columns"])),
        "</details>",
        _tag(
            "footer",
            f"Shoal {summary['versions']['shoal']}, seed {summary['seed']}. Rows are counted "
            "from 1, below the header.",
        ),
    ]
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", title),
        f"<style>{_STYLE}</style>",
    ]
    return "\n".join([*head, *body, "</html>\n"])
