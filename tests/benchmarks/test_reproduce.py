import json

import pytest
import reproduce
import tables
from measuring import RESULTS, read_rows
from recipes.runs import Runs, job_of
from running import contents


def test_the_listing_has_every_table_of_results(capsys):
    reproduce.main([])
    listed = {line.split()[1] for line in capsys.readouterr().out.splitlines()[2:]}
    # time_to_solve.py writes first_update too.
    assert listed | {"first_update"} == {path.stem for path in RESULTS.glob("*.jsonl")}
    assert all(map(tables.layouts_of, listed))


@pytest.mark.parametrize("name", [n for n, t in reproduce.TABLES.items() if isinstance(t, Runs)])
def test_the_committed_runs_are_those_that_a_table_asks_for(name):
    assert sorted(map(job_of, read_rows(name))) == sorted(reproduce.TABLES[name].jobs)


@pytest.mark.slow
def test_the_quick_version_makes_its_table_and_leaves_results_alone(tmp_path, capsys):
    before = contents(RESULTS)
    reproduce.main(["classic", "--quick", "--out", str(tmp_path)])
    assert "| `env=corridor agent=ppo arch.total_timesteps=1` | 4,096 |" in capsys.readouterr().out
    assert [row["seed"] for row in read_rows("classic", tmp_path / "quick")] == [0, 1]
    made = contents(tmp_path)
    reproduce.main(["classic", "--quick", "--out", str(tmp_path)])
    assert contents(tmp_path) == made
    assert contents(RESULTS) == before


@pytest.mark.parametrize(("change", "agreeing"), [(0.0, 2), (-0.5, 0)])
def test_the_verdict_follows_the_intervals(change, agreeing, tmp_path, capsys):
    rows = read_rows("arcle")
    assert len(rows) == 10  # Any that were missing would now be trained.
    for row in rows:
        row["success_rate"] = [score + change for score in row["success_rate"]]
    (tmp_path / "arcle.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert reproduce.reproduce("arcle", tmp_path, quick=False, save=False) == bool(agreeing)
    assert f"{agreeing} of 2 rows agree" in capsys.readouterr().out
