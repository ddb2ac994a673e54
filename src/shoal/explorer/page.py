"""The HTML round the front end, for the server and for the offline file."""

import base64
import hashlib
from html import escape
from pathlib import Path

STATIC = Path(__file__).parent / "static"
_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E"
    "%3Ccircle cx='5' cy='5' r='4' fill='%230072b2'/%3E"
    "%3Ccircle cx='12' cy='8' r='3' fill='%23e69f00'/%3E"
    "%3Ccircle cx='6' cy='13' r='2.5' fill='%23009e73'/%3E%3C/svg%3E"
)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def build_page(title: str, packet: bytes | None = None, words: str = "") -> tuple[str, str]:
    """A page and its content security policy, under which only the bundle runs.

    With a `packet` of data the page is offline, and may connect to nothing. It shows `words` where
    scripts are off.
    """
    script, style = ((STATIC / f"explorer.{kind}").read_text("utf-8") for kind in ("js", "css"))
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    ) + ("" if packet else "; connect-src 'self'")
    data = base64.b64encode(packet).decode() if packet else ""
    lines = [
        '<!doctype html><html lang="en" class="shoal-page"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{escape(title)}</title><link rel="icon" href="{_ICON}">',
        f'<style>{style}</style><div id="shoal-app"></div>',
        f"<noscript><pre>{escape(words or 'The explorer needs JavaScript.')}</pre></noscript>",
        f'<script type="text/plain" id="shoal-data">{data}</script>' if packet else "",
        f'<script type="module">{script}</script></html>\n',
    ]
    return "\n".join(lines), policy
