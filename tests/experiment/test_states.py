"""An environment's state may be any pytree of JAX arrays."""

import shutil

import pytest
from running import QUIET, ROOT, assert_same_run, finish, metric_lines, train
from test_devices import on_two_processes

ODD = (
    *("env=corridor", "env._target_=odd_corridor.OddCorridor", "agent=random", *QUIET),
    *("arch.total_num_envs=4", "arch.total_timesteps=128", "arch.num_evaluation=2"),
)


@pytest.fixture
def whole_and_cut(tmp_path):
    train(*ODD, f"run_dir={tmp_path}/whole")
    later = shutil.ignore_patterns("128", "summary.json")
    return tmp_path / "whole", shutil.copytree(tmp_path / "whole", tmp_path / "cut", ignore=later)


@pytest.mark.exhaustive
def test_typed_keys_and_empty_arrays_resume_exactly(whole_and_cut, capsys):
    whole, cut = whole_and_cut
    train(*ODD, f"run_dir={cut}")
    assert "Resuming from step 64" in capsys.readouterr().out
    assert_same_run(cut, whole)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_they_pass_between_processes(whole_and_cut, monkeypatch):
    whole, cut = whole_and_cut
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    ends = [*map(finish, on_two_processes(*[[*ODD, f"run_dir={cut}"]] * 2))]
    assert [status for status, _ in ends] == [0, 0], ends
    assert metric_lines(cut)[-1] == pytest.approx(metric_lines(whole)[-1], abs=1e-4)
