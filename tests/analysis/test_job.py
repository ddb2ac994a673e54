"""Every method and map, through the whole job and back from a saved model."""

import json

import numpy as np
import pandas as pd
import pytest

import shoal
from shoal.analysis.request import MAPS, METHODS


@pytest.fixture
def table(customers, rng):
    table = pd.DataFrame(customers).assign(spend=lambda t: t.income / 50 + rng.normal(0, 200, 600))
    table.loc[:5, "age"] = table.loc[3:8, "visits"] = np.nan
    return table


@pytest.mark.parametrize(
    ("method", "map_name", "dims"),
    [*((m, "pca", 2) for m in METHODS), *(("kmeans", m, d) for m in MAPS for d in (2, 3))],
)
def test_a_saved_model_gives_the_training_rows_their_results_back(
    table, tmp_path, method, map_name, dims
):
    result = shoal.analyze(table, method, 2, map_name, dims=dims)
    json.dumps(result.summary, allow_nan=False)
    assert (result.summary["method"], result.summary["map"]) == (method, map_name)
    assert np.flatnonzero(result.labels < 0).tolist() == [3, 4, 5]
    assert np.isfinite(result.coordinates[6:]).all()
    assert result.coordinates.shape[1] == len(result.summary["map_details"]["axes"]) == dims
    assert (np.nanstd(result.coordinates, axis=0) > 0).all()
    shoal.save(result, tmp_path / "m.shoal")
    model = shoal.load(tmp_path / "m.shoal")
    shuffled = table.iloc[::-1, ::-1].rename(columns=str.upper)
    np.testing.assert_array_equal(model.predict(shuffled), result.labels[::-1])
    np.testing.assert_allclose(model.transform(shuffled), result.coordinates[::-1], atol=1e-4)
    assert model.predict(table.iloc[[4]]).tolist() == [-1]


def test_lda_of_two_classes_says_that_one_axis_exists(table):
    summary = shoal.analyze(table, "kmeans", 3, "lda", label="plan").summary
    first, second = summary["map_details"]["axes"]
    assert "iscriminant" in first
    assert "iscriminant 2" not in second
    assert any("one" in remark or "1" in remark for remark in summary["remarks"])


def test_factors_are_named_with_their_columns(rng):
    X = rng.normal(size=(800, 3)).repeat(4, axis=1) + rng.normal(size=(800, 12)) / 2
    result = shoal.analyze(X, "kmeans", 2, "factors")
    found = sorted(
        sorted(int(name[1:]) for name in f["columns"])
        for f in result.summary["map_details"]["factors"]
    )
    assert found == np.arange(12).reshape(3, 4).tolist()
    assert "about 3 factors" in str(result)


def test_one_column_still_gets_a_map(rng):
    result = shoal.analyze(rng.normal(size=(50, 1)), n_clusters=1)
    assert not result.labels.any()
    assert result.coordinates.std(axis=0).round(3).tolist() == [1, 0]


def test_settings_reach_the_method_and_the_map(table):
    result = shoal.analyze(
        table, n_clusters=2, map="kernel-pca", settings={"m": 1.3, "gamma": 0.25}
    )
    assert (result.summary["method"], result.model.clusterer.m_, result.model.mapper.gamma) == (
        "fuzzy",
        1.3,
        0.25,
    )
    with pytest.raises(shoal.ShoalError, match=r"--set radius fits neither.*kmeans takes init"):
        shoal.analyze(table, "kmeans", settings={"radius": 1})


def test_input_columns_are_never_overwritten(table):
    rows = shoal.analyze(table.assign(Cluster="mine", map_x=1), "kmeans", 2, "pca").rows()
    assert rows.column_names[-5:] == ["Cluster", "map_x", "shoal_cluster", "shoal_map_x", "map_y"]
    assert set(rows["Cluster"].to_pylist()) == {"mine"}


def test_missing_columns_are_named(table):
    with pytest.raises(
        shoal.ShoalError, match="lacks 2 columns that the model needs: 'income', 'age'"
    ):
        shoal.analyze(table, "kmeans", 2, "pca").model.predict(
            table.drop(columns=["age", "income"])
        )


def test_a_seed_repeats_and_the_job_can_be_cancelled(table):
    assert shoal.analyze(table).summary == shoal.analyze(table).summary
    with pytest.raises(shoal.Cancelled), shoal.watch(lambda progress: progress.stage == "choosing"):
        shoal.analyze(table)


def test_the_map_can_be_coloured_by_any_column(table):
    ax = shoal.analyze(table, "kmeans", 2, "pca").plot("PLAN")
    assert [text.get_text().split()[0] for text in ax.get_legend().get_texts()] == ["basic", "gold"]


@pytest.mark.parametrize("method", ["mountain", "subtractive"])
def test_peak_finders_reach_farther_in_many_columns(blobs, method):
    summary = shoal.analyze(blobs(600, 40, 4, apart=2), method, map="pca").summary
    assert len(summary["clusters"]) == 4
    assert "the run used" in summary["remarks"][0]
