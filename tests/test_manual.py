"""The manual's Python samples run, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

import shoal

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/clustering.md"])
def test_samples_run(page, blobs, tmp_path, monkeypatch):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {"shoal": shoal, "np": np, "X": blobs()}
    assert samples
    for sample in samples:
        exec(sample, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
