import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

import shoal
from shoal.explorer.server import Server, listen

ATTACK = "</script><script>document.title='x'</script>"


def unpacked(packet):
    start = 4 + int.from_bytes(packet[:4], "little")

    def revive(item):
        if "$array" not in item:
            return item
        kind, offset, count = item["$array"]
        return np.frombuffer(packet, kind, count, start + offset)

    return json.loads(packet[4:start], object_hook=revive)


class Client:
    """Asks a session questions as the front end does, but speaks of rows by their numbers."""

    def __init__(self, result):
        self.session = result.session()
        self.order = self.session._order

    def ask(self, question, *masks, **given):
        bits = b"".join(np.packbits(m[self.order], bitorder="little").tobytes() for m in masks)
        answer = unpacked(self.session.answer(question, given, bits))
        if "error" in answer:
            raise shoal.ShoalError(answer["error"])
        return answer["reply"]

    def finish(self, number):
        while (status := self.ask("job", number=number, has_early=True))["isRunning"]:
            pass
        return status

    def rerun(self, *masks, run=0, **changes):
        request = self.ask("state")["runs"][run]["request"] | changes
        return self.finish(self.ask("rerun", *masks, run=run, request=request, whole=False))

    def by_row(self, values):
        return values[np.argsort(self.order)]


@pytest.fixture(scope="session")
def connect():
    return Client


@pytest.fixture(scope="session")
def people():
    """Three groups in three measurements, with awkward columns beside them."""
    rng, n = np.random.default_rng(0), 1500
    group = np.sort(rng.choice(3, n, p=[0.5, 0.3, 0.2]))
    X = (np.array([[0, 0, 0], [9, 0, 4], [0, 9, 8]])[group] + rng.normal(size=(n, 3))).round(3)
    shop = np.array(["north", "=1+1", ATTACK])[group]
    return pa.table(
        {
            "customer_id": [f"00{i}x" for i in range(n)],
            **dict(zip(["age", "spend", ATTACK], X.T, strict=True)),
            "shop": pa.array(shop, mask=np.arange(n) % 50 == 0),
            "street": [f"street {i % 400}" for i in range(n)],
            "joined": np.datetime64("2020-01-01") + rng.integers(900, size=n),
        }
    )


@pytest.fixture(scope="session")
def result(people):
    return shoal.analyze(people, "kmeans", 3, "pca")


@pytest.fixture
def client(result):
    client = Client(result)
    yield client
    client.session.close()


@pytest.fixture
def server(result):
    with Server(result.session(), listen(0)) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    paths = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (path := next(paths, None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-3d-apis"]
        )


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on any console error, or any request to another place."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(60_000)  # a first run compiles kernels

    def open_page(url):
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith((url, "blob:")) or faults.append(r.url))
        page.goto(url)
        page.wait_for_selector("canvas[data-rest=true]")
        return page

    yield open_page
    context.close()
    assert faults == []
