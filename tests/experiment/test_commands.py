import json
import sys

import jax
import numpy as np
import pytest
import reference
from PIL import Image, ImageColor
from running import QUIET, contents, metric_lines, short, train

from arcbase.envs.tasks.drawing import COLOURS
from arcbase.envs.tasks.replays import Replay, save_replay
from arcbase.experiment.commands import evaluate, replay, tasks
from arcbase.experiment.commands import train as train_command
from arcbase.experiment.launch import jobs
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(*short(folder), "logger.pictures=true", "agent=random", "env.max_episode_steps=8")
    return folder


def scores_of(folder, tmp_path, *arguments):
    evaluate.main([str(folder), *map(str, arguments), "--json", str(tmp_path / "scores.json")])
    return json.loads((tmp_path / "scores.json").read_text())


def test_evaluate_repeats_the_runs_last_evaluation_and_changes_nothing(trained, tmp_path, capsys):
    before, summary = contents(trained), RunFolder(trained).summary()
    assert scores_of(trained, tmp_path).items() <= summary.items()
    printed = capsys.readouterr().out
    assert "Linear_Bar" in printed
    assert "The answer was shown" in printed
    assert contents(trained) == before


def test_evaluate_takes_an_earlier_checkpoint(tmp_path):
    train("env=corridor", "evaluation.policy=sample", *short(tmp_path / "run", 8))
    first, last = ((row["step"], row["episode_return"]) for row in metric_lines(tmp_path / "run"))
    scores = scores_of(tmp_path / "run", tmp_path, "--checkpoint", first[0])
    assert (scores["step"], scores["episode_return"]) == first
    assert first[1] != last[1]


@pytest.mark.parametrize("key", ["env.scenario.name", "evaluation.scenario"])
def test_evaluate_plays_another_scenario_on_another_canvas(key, trained, tmp_path):
    scores = scores_of(trained, tmp_path, f"{key}=AGI1-single_easy")
    assert (list(scores["per_task"]), scores["canvas"]) == (["d037b0a7"], 3)


def test_saved_episodes_follow_the_rules_and_add_up_to_the_scores(trained, tmp_path):
    sampled = "evaluation.policy=sample", "evaluation.episodes=2"
    scores = scores_of(trained, tmp_path, *sampled, "--npz", tmp_path / "episodes.npz")
    saved = dict(np.load(tmp_path / "episodes.npz"))
    ends = np.cumsum(saved["episode_length"]) - 1
    assert len(ends) == len(saved["episode_task"]) == 2 * 12
    assert np.array_equal(np.flatnonzero(saved["terminated"] | saved["truncated"]), ends)
    assert saved["rewards"].sum() / len(ends) == pytest.approx(scores["episode_return"], abs=1e-3)
    assert saved["answer_shown"]
    for t in np.flatnonzero(saved["action_operation"] != 29):  # Paste needs the clipboard.
        grid, target, start = (reference.live(saved["observations"][t, ..., c]) for c in range(3))
        selection = np.zeros((5, 5), bool)
        selection[saved["action_row"][t], saved["action_column"][t]] = True
        operation = saved["action_operation"][t]
        after, _ = reference.apply(operation, selection, grid, np.zeros((5, 5), int), start)
        assert np.array_equal(reference.live(saved["next_observations"][t, ..., 0]), after)
        assert abs(saved["rewards"][t] - reference.reward(operation, grid, after, target)) < 1e-5


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("evaluation.polcy=sample", "Did you mean evaluation.policy"),
        ("network.width=8", "belongs to the saved policy"),
        ("--checkpoint=7", "has no step 7"),
        ("--npz=nowhere/episodes.npz", "a folder that exists"),
    ],
)
def test_evaluate_refuses_what_cannot_work(argument, message, trained, capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate.main([str(trained), argument])
    assert message in capsys.readouterr().err


def test_a_finished_run_has_a_curve_and_a_replay_and_replay_draws_more(trained, tmp_path):
    assert {"learning_curve.png", "replay.png", "replay.gif"} <= {p.name for p in trained.iterdir()}
    replay.main([str(trained), "--episodes", "2", "--out", str(tmp_path)])
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".gif", ".gif", ".png", ".png"]
    (again,) = tmp_path.glob("*Most_Common*.png")
    assert again.read_bytes() == (trained / "replay.png").read_bytes()


def test_pictures_have_arcs_colours_and_a_frame_for_each_step(tmp_path):
    grids = np.arange(-1, 11).reshape(3, 2, 2).clip(max=9)
    steps = [np.eye(2, dtype=bool)] * 2, ["fill_1", "submit"], [0.5, 10.0]
    paths = save_replay(Replay("課題 $x$", True, True, grids[-1], grids, *steps), tmp_path, "r")
    strip, animation = map(Image.open, paths)
    assert {*map(ImageColor.getrgb, COLOURS)} <= {colour for _, colour in strip.getcolors(10**6)}
    assert animation.n_frames == 3


def test_a_sweep_gives_each_job_a_folder_and_one_group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    swept = "-m", "arch.seed=1,2", "arch.total_timesteps=1", "run_dir=sweep", *QUIET
    swept += "env=corridor", "agent=random"
    monkeypatch.setattr(sys, "argv", ["arcbase", *swept])
    train_command.main()
    for seed in (1, 2):
        job = RunFolder(f"sweep/agent=random,arch.seed={seed},arch.total_timesteps=1,env=corridor")
        assert list(job.summary()["per_seed"]) == [str(seed)]
        assert job.config()["logger"]["wandb"]["group"] == "sweep"
    assert [path.name for path in tmp_path.iterdir()] == ["sweep"]


def test_a_long_sweep_lets_go_of_its_compiled_programs(tmp_path, monkeypatch):
    events = []
    monkeypatch.setattr(jobs, "run", lambda *_: events.append("j"))
    monkeypatch.setattr(jax, "clear_caches", lambda: events.append(" "))
    swept = "-m", "env=corridor", "arch.seed=range(9)", f"run_dir={tmp_path}"
    monkeypatch.setattr(sys, "argv", ["arcbase", *swept])
    train_command.main()
    assert events.count("j") == 9
    assert max(map(len, "".join(events).split())) <= 8


def test_tasks_lists_the_scenarios(capsys):
    tasks.main([])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Mini-all", "149"] in lines
    assert ["AGI2-eval", "120"] in lines


def test_tasks_draws_a_task_under_its_own_name_and_without_its_answer(tmp_path, capsys):
    task = {
        "train": [{"input": [[1, 2]], "output": [[3]]}],
        "test": [{"input": [[4]], "output": [[8, 8]]}],
    }
    (tmp_path / "[bold]a:smile:.json").write_text(json.dumps(task))
    tasks.main([str(tmp_path)])
    printed = capsys.readouterr().out
    assert printed.count("[bold]a:smile:") == 2
    assert " 1 2  ->   3" in printed
    assert "8 8" not in printed


def test_an_address_is_no_place_for_output(capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate.main(["run", "--answers=s3://bucket/x"])
    assert "is an address" in capsys.readouterr().err
