"""The local server. It answers only on loopback, to its own pages, under a secret path."""

import errno
import json
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from shoal.errors import ShoalError
from shoal.explorer.page import build_page
from shoal.explorer.session import Session

MOST_QUESTION_BYTES = 1 << 20
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
]


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 is any free one."""
    if not 0 <= port <= 65535:
        raise ShoalError(f"--port must be from 0 to 65535, not {port}.")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise ShoalError(
            f"Cannot serve on port {port}: {cause}. Choose another, or leave out --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_own(scope: Scope, token: str) -> bool:
    """Any port will do in Host, so that a forwarded port works."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    name, _, port = host.partition(":")
    return (
        name in _LOOPBACK_NAMES
        and (port.isdecimal() or not port)
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), token.encode())
    )


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse("Open the whole address that Shoal printed.", 403)

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if _is_own(scope, token) else refusal)(scope, receive, send)

    return guard


def _application(session: Session, token: str) -> ASGIApp:
    html, policy = build_page("Shoal")
    limit = MOST_QUESTION_BYTES + 2 * session.mask_size

    async def page(_: Request) -> Response:
        headers = {"content-security-policy": f"{policy}; frame-ancestors 'none'"}
        return HTMLResponse(html, headers=headers)

    async def ask(request: Request) -> Response:
        """The body is a line of JSON, and then any selections."""
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    return PlainTextResponse(f"A request may have {limit:,} bytes.", 413)
            line, _, masks = bytes(body).partition(b"\n")
            given = json.loads(line)
        except (ClientDisconnect, RecursionError, ValueError):
            return PlainTextResponse("The request does not start with a line of JSON.", 400)
        packet = await run_in_threadpool(session.answer, request.path_params["name"], given, masks)
        return Response(packet, media_type="application/octet-stream")

    async def download(_: Request) -> Response:
        if session.exported is None:
            return PlainTextResponse("Nothing has been exported.", 404)
        return FileResponse(session.exported, filename=session.exported.name)

    routes = [
        Route(f"/{token}/", page),
        Route(f"/{token}/ask/{{name}}", ask, methods=["POST"]),
        Route(f"/{token}/download", download),
    ]
    return _guarded(Starlette(routes=routes), token)


class Server:
    """A running explorer. Use it in a `with` block, or call `stop`.

    Attributes
    ----------
    url : str
        Holds this launch's secret: whoever has it, on this machine, can read the table.
    """

    def __init__(self, session: Session, listener: socket.socket) -> None:
        token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            _application(session, token),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=_HEADERS,
            timeout_graceful_shutdown=1,
        )
        self._session, self._server = session, uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<Explorer at {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def announce(self, browser: bool) -> None:
        """Print the address, and open it if asked."""
        print(f"Exploring at {self.url}", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.25)  # on Windows, a wait without end cannot be interrupted

    def stop(self) -> None:
        """Cancel any work, and free the port."""
        self._server.should_exit = True
        self._session.close()
        self._thread.join(3)
