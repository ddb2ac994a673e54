import base64
import json
import re

import numpy as np
import pyarrow as pa
import pytest

import shoal
from shoal.explorer import report


def data_in(folder):
    html = (folder / "report.html").read_text("utf-8")
    return base64.b64decode(re.search('id="shoal-data">(.*?)<', html)[1])


def test_a_large_table_is_sampled_openly_and_keeps_a_rare_group(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_BYTES", 250_000)
    X = np.random.default_rng(0).normal(size=(400_000, 2))
    X[200_000:, 0] += 12
    X[-40:, 1] += 400
    shoal.analyze(X, "kmeans", 3, "pca", keep_values=True, scale="none").save(tmp_path)
    assert (tmp_path / "report.html").stat().st_size <= 250_000
    start = 4 + int.from_bytes((packet := data_in(tmp_path))[:4], "little")
    bundle = json.loads(packet[4:start])
    kind, offset, count = bundle["rows"]["$array"]
    rows = np.frombuffer(packet, kind, count, start + offset)
    assert f"sample of {len(set(rows)):,} of the 400,000 rows" in bundle["contents"]
    assert np.count_nonzero(rows >= 400_000 - 40) == 40


def test_a_private_folder_holds_no_row_and_no_small_group(tmp_path):
    X = np.random.default_rng(0).normal(size=(603, 2))
    X[300:, 0] += 12
    X[600:] += 77
    table = pa.table(
        {
            "patient_id": [f"secret-{i}" for i in range(603)],
            "dose": X[:, 0],
            "level": X[:, 1],
            "ward": ["east"] * 300 + ["west"] * 300 + ["secret ward"] * 3,
        }
    )
    result = shoal.analyze(table, "kmeans", 3, "pca", keep_values=True, scale="none")
    assert "secret" in str(result)
    result.save(tmp_path, private=True)
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert sorted(files) == ["map.png", "report.html", "summary.json"]
    assert not any(b"secret" in data for data in [*files.values(), data_in(tmp_path)])
    summary = json.loads(files["summary.json"])
    assert [cluster["size"] for cluster in summary["clusters"]] == [300, 300]
    assert min(summary["density"]["count"]) >= 10
    assert summary["clusters"][0]["columns"][0]["overall"] == pytest.approx(X[:600, 0].mean(), 1e-3)
    assert not re.search(rb"typical|outlier|stray|rule", files["summary.json"])


def test_a_private_result_is_not_put_beside_rows(result, tmp_path):
    with pytest.raises(shoal.ShoalError, match="not be fit to share"):
        result.save(result.save(tmp_path), private=True)
    assert (tmp_path / "rows.parquet").exists()
