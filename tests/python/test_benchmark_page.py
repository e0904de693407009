import json

import pytest

from bench.report import cells, page
from bench.report.folder import write_report
from bench.report.headlines import with_headlines
from bench.report.results import Results


@pytest.fixture
def published(root):
    return json.loads((root / "bench/results.json").read_text())


def saved(run, folder):
    (folder / "results.json").write_text(json.dumps(run))
    return Results(folder / "results.json")


def test_the_manual_has_the_published_run_and_no_other_figure(root, tmp_path):
    run = Results(root / "bench/results.json")
    assert write_report(run, tmp_path).read_text() == (root / "docs/benchmarks.md").read_text()
    ours, kept = (
        sorted(p.name for p in (at / page.IMAGES).iterdir()) for at in (tmp_path, root / "docs")
    )
    assert ours == kept
    readme = (root / "README.md").read_text()
    assert with_headlines(readme, run) == readme
    assert with_headlines(readme.replace("a projected", "a measured"), run) == readme


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.5, "0.50"), (9.96, "10"), (1234, "1,200"), (8.74e9, "8.7e9"), (6e-7, "6.0e-7"), (0, "0")],
)
def test_numbers_have_two_digits(value, text):
    assert cells.number(value) == text


def test_a_miss_is_bold_and_never_rounds_to_its_target():
    assert cells.at_least(80, 80) == "80"
    assert cells.at_least(79.96, 80) == "**79.96**"
    assert cells.at_most(12.1, 12) == "**12.1**"


def test_misses_projections_and_gaps_are_marked(published, tmp_path):
    name = "sgd_million_points/d8/cpu"
    figures = {"projected_speedup": 79.0, "projected_speedup_at_tolerance": 90.0}
    figures |= {"share_of_dense_rate": 0.5, "bytes_a_point": 100.0}
    run = published | {
        "cases": [name, "grid/cpu", "ranks"],
        "seconds": {name: 100, "ranks": 20},
        "failed": {"ranks": "no mpirun"},
        "results": {name: published["results"][name] | figures},
    }
    text = page.write(saved(run, tmp_path), []).replace("\n", " ")
    assert "| **79†** | 80 |" in text and "| 90† |" in text
    assert "Missed targets: [sgd against Sinkhorn](#sgd-against-sinkhorn) (1)." in text
    assert "left out 1 of the 3 cases, so they have no figures: `grid`." in text
    assert "| `ranks` | `no mpirun` |" in text
    assert "Nothing here has run on a GPU" in text and "| not run on a GPU |" in text


def test_a_race_that_we_lose_says_so(published, tmp_path):
    def cell(library, goal, **outcome):
        return {"way": library, "library": library, "goal": goal} | outcome

    race = [
        *(cell("sower", 1e-2, seconds=2.0), cell("sower", 1e-4, over_seconds=20)),
        *(cell("POT", 1e-2, seconds=1.0), cell("POT", 1e-4, seconds=3.0)),
        *(cell("OTT-JAX", goal, missed=0.5) for goal in (1e-2, 1e-4)),
    ]
    run = published | {"results": {"race/estimate/2^14/d64/clusters": race}}
    row = "| 16,384 | over 20 s | 3.0 s | not reached | **not reached** | 10 | **0.50** |"
    assert row in page.write(saved(run, tmp_path), [])
