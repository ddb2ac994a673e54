import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import shoal
from shoal.analysis.wording import figure


@pytest.fixture
def result(customers):
    return shoal.analyze(pd.DataFrame(customers), "kmeans", 2, "pca", label="plan")


def test_a_cluster_is_told_in_the_user_s_own_units(result, customers):
    table, rich = pd.DataFrame(customers), result.summary["clusters"][1]
    members = table[result.labels == 1]
    assert (rich["size"], rich["name"]) == (200, "high income, low visits")
    assert [(c["column"], c["mean"], c["overall"]) for c in rich["columns"]] == [
        (name, pytest.approx(members[name].mean()), pytest.approx(table[name].mean()))
        for name in ("income", "visits")
    ]
    assert [(c["value"], c["share"]) for c in rich["categories"]] == [
        ("gold", pytest.approx((members.plan == "gold").mean()))
    ]
    for row in rich["typical_rows"]:
        assert (result.labels[row["row"]], row["id"]) == (1, str(table.CustomerID[row["row"]]))
    assert result.summary["agreement"]["adjusted_rand"] == pytest.approx(
        adjusted_rand_score(table.plan, result.labels)
    )


def test_a_rule_s_accuracy_is_that_of_its_text(rng):
    table = pd.DataFrame(
        {
            "tiny": rng.normal(size=5000) * 1e-9,
            "far": rng.normal(1e9, 3, 5000),
            "count": rng.poisson(20, 5000),
        }
    )
    result = shoal.analyze(table, "kmeans", 6, "pca")
    for cluster in result.summary["clusters"]:
        rule, members = cluster["rule"], result.labels == cluster["id"]
        fits = table.eval(rule["text"].replace("≤", "<=").replace(",", ""))
        assert (rule["precision"], rule["recall"]) == pytest.approx(
            (members[fits].mean(), fits[members].mean())
        )
        assert min(rule["precision"], rule["recall"]) > 0.5


def test_categories_alone_are_clustered_and_named():
    table = pd.DataFrame(
        {"colour": ["red"] * 40 + ["blue"] * 20, "shape": ["round"] * 40 + ["flat"] * 20}
    )
    small = shoal.analyze(table).summary["clusters"][1]
    assert small["name"] == "colour = blue, shape = flat"
    assert small["rule"] == {"text": "colour = blue", "precision": 1, "recall": 1}


def test_clusters_that_mirror_one_column_say_so(rng):
    table = pd.DataFrame(
        {"shift": rng.normal(size=400) + np.repeat([0, 30], 200), "other": rng.normal(size=400)}
    )
    assert "only mirror shift" in shoal.analyze(table, "kmeans", 2).summary["remarks"][0]


def test_clusters_get_different_names(rng):
    X = rng.normal(size=(400, 1)) + np.repeat([0, 10, 200, 210], 100)[:, None]
    assert (
        len({cluster["name"] for cluster in shoal.analyze(X, "kmeans", 4).summary["clusters"]}) == 4
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.012345, "0.0123"), (-0.0, "0"), (1969.4, "1969"), (51969.8, "51,970"), (3e-12, "3e-12")],
)
def test_figures_are_short(value, text):
    assert figure(value) == text


def test_huge_values_and_close_means_are_put_into_words(rng):
    X = rng.normal(size=(200, 2)) + np.repeat([0, 8], 100)[:, None]
    assert "e+19" in shoal.analyze(X * 1e19, "kmeans", 2).summary["clusters"][0]["rule"]["text"]
    assert "x0 121.49" in str(shoal.analyze(X / 200 + 121.495, "kmeans", 2))
