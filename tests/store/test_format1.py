"""Files stored in format 1 keep opening whole. Never write them again: migrate on reading."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import shoal
from shoal.api import open_result

STORED = Path(__file__).parent / "format1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_an_estimator_gives_the_answers_it_gave(name):
    model = shoal.load(STORED / f"{name}.shoal")
    assert type(model) is getattr(shoal, name)
    for verb, answer in EXPECTED["answers"][name].items():
        np.testing.assert_allclose(getattr(model, verb)(EXPECTED["X"]), answer, atol=2e-3)


def test_a_result_folder_opens_and_its_model_applies():
    result, rows = open_result(STORED / "result"), pq.read_table(STORED / "result/rows.parquet")
    assert result.labels.tolist() == rows["cluster"].to_pylist()
    assert "60 rows in 3 clusters by fuzzy c-means" in str(result)
    np.testing.assert_array_equal(result.model.predict(STORED / "plants.csv"), result.labels)
    np.testing.assert_allclose(
        result.model.transform(STORED / "plants.csv"), result.coordinates, atol=1e-4
    )
