import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from shoal.cli import app

TRIANGLES = 'from,to\n007,=1+1\n=1+1,"Lee, A"\n"Lee, A",007\n007,4\n4,5\n5,6\n6,4\n007,007\nx,x\n'


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text(TRIANGLES)
    return lambda *options: CliRunner().invoke(app, ["community", "edges.csv", *options])


def members(result):
    assert result.exit_code == 0, result.output
    return [line.split("  ")[0] for line in result.stdout.partition("score\n")[2].splitlines()]


@pytest.mark.parametrize("method", ["spectral", "pagerank"])
def test_prints_members_and_conductance(run, method):
    result = run("--seeds", "6, 5", "--method", method)
    assert members(result) == ["6", "5", "4"]
    assert "7 nodes, 7 edges" in result.stdout
    assert "3 members, conductance 0.143" in result.stdout


@pytest.mark.parametrize("seeds", [['"Lee, A",007'], ["Lee, A", "--seeds", "007"]])
def test_a_seed_with_a_comma(run, seeds):
    assert members(run("--seeds", *seeds, "--size", "2")) == ["Lee, A", "007"]


def test_writes_members_and_a_figure(run, tmp_path):
    assert run("--seeds", "007", "-o", "out.csv", "--figure", "out.png").exit_code == 0
    written = (tmp_path / "out.csv").read_text()
    assert '\n"007",' in written
    assert '\n"\'=1+1",' in written
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert run("--seeds", "5,6", "-o", "out.parquet").exit_code == 0
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (table["node"], table["seed"]) == ([5, 6, 4], [True, True, False])
    assert table["conductance"] == pytest.approx([1 / 7] * 3)


def test_reading_options_reach_the_reader(run, tmp_path):
    text = "1/2\nwho/whom/x/y\né/b/1/1,500\né/c/9/1\nc/d/1/5\n"
    (tmp_path / "edges.csv").write_bytes(text.encode("cp850"))
    options = "--seeds é --size 2 --separator / --skip 1 --header --encoding cp850".split()  # noqa: SIM905
    assert members(run(*options, "--weights", "x")) == ["é", "c"]
    assert members(run(*options, "--weights", "y", "--decimal", ".")) == ["é", "b"]
    assert "4 nodes, 3 edges" in run(*options, "--no-weights").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seeds", "7"], "Seed '7' is not a node"),
        (["--seeds", "x"], "Seed 'x' is isolated"),
        (["--seeds", ""], "at least one seed"),
        (["--seeds", "4", "-o", "./edges.csv"], "is the input"),
        (["--seeds", "4", "-o", "out.txt"], "must end in .csv or .parquet"),
        (["--seeds", "4", "-o", "out.csv", "--figure", "no/out.png"], "there is no folder"),
        (["--seeds", "4", "--weights", "w", "--no-weights"], "not both"),
    ],
)
def test_errors_are_one_line_and_write_nothing(run, tmp_path, options, message):
    result = run(*options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]
    assert (tmp_path / "edges.csv").read_text() == TRIANGLES
