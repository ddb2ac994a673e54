"""The explorer, in headless Chromium with no GPU."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import shoal
from benchmarks.data import groups
from shoal.explorer.server import Server, listen

# Drags the map for a second and a half. Gives frames a second, and seconds to the full picture.
_DRAG = """async () => {
  const canvas = document.querySelector("canvas"), frames = () => Number(canvas.dataset.frames);
  const pause = () => new Promise((resume) => setTimeout(resume, 8));
  const first = frames(), start = performance.now();
  for (let step = 0; performance.now() - start < 1500; step++) {
    await pause();
    const [clientX, clientY] = [200 + 60 * Math.sin(step / 9), 200 + 40 * Math.cos(step / 9)];
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
  }
  const stop = performance.now(), rate = (1000 * (frames() - first)) / (stop - start);
  while (canvas.dataset.rest !== "true") await pause();
  return [rate, (performance.now() - stop) / 1000];
}"""
_FRAMES = "Number(document.querySelector('canvas').dataset.frames)"


def _seconds_until(page: Any, act: Any, condition: str) -> str:
    start = time.perf_counter()
    act()
    page.wait_for_function(f"() => {condition}")
    return f"{time.perf_counter() - start:.2f} s"


def _questions(page: Any) -> Iterator[tuple[str, str, str]]:
    page.keyboard.down("Shift")
    page.mouse.move(100, 120)
    page.mouse.down()
    for corner in [(500, 120), (500, 520), (100, 520)]:
        page.mouse.move(*corner)
    explained = "document.querySelector('.differences')"
    yield "Lasso to explanation", _seconds_until(page, page.mouse.up, explained), "0.3 s"
    page.keyboard.up("Shift")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Re-cluster").click()
    page.get_by_label("Clusters").fill("10")
    page.wait_for_timeout(300)
    repainted = f"{_FRAMES} > {page.evaluate(_FRAMES)}"
    seconds = _seconds_until(page, lambda: page.keyboard.press("Enter"), repainted)
    yield "k-means re-run to new colours", seconds, "1.5 s"


def _measure(browser: Any, n: int, width: int, dims: int) -> Iterator[tuple[str, str, str]]:
    result = shoal.analyze(groups(n, width, 8, np.float32), "kmeans", 8, "pca", dims=dims)
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_content("<p>Started.</p>")  # the browser's own start is not timed
    start = time.perf_counter()
    with Server(result.session(), listen(0)) as server:
        with page.expect_response("**/warm"):
            page.goto(server.url)
            page.wait_for_function("() => document.querySelector('canvas[data-rest=true]')")
            seconds = time.perf_counter() - start
        yield "First picture", f"{seconds:.2f} s", "1 s" if n <= 1_000_000 else "4 s"
        page.mouse.move(200, 200)
        page.mouse.down()
        rate, settling = page.evaluate(_DRAG)
        page.mouse.up()
        yield "Pan" if dims == 2 else "Orbit", f"{rate:.0f} frames a second", "30"
        yield "The full picture after rest", f"{settling:.2f} s", "0.5 s"
        if width == 20:
            page.get_by_text("Reset view").click()
            yield from _questions(page)
    page.close()
    if width == 20:
        with tempfile.TemporaryDirectory() as folder:
            size = (result.save(folder) / "report.html").stat().st_size
        yield "report.html", f"{size / 1e6:.1f} MB", "20 MB"


def cases(_: Path | None) -> list[Any]:
    """The explorer has targets in place of peers, so a process of its own prints its rows."""
    subprocess.run([sys.executable, "-m", __name__], check=True)
    return []


def _print_rows() -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for n, width, dims in [(1_000_000, 20, 2), (10_000_000, 4, 3)]:
            for work, figure, target in _measure(browser, n, width, dims):
                print(f"| {work}, {n:,} × {width} | {figure} | target: {target} | | |", flush=True)


if __name__ == "__main__":
    _print_rows()
