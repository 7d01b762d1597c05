"""Data sets: their round trips, people's recordings, and the agents that learn from them."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace

import gymnasium
import jax
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from running import QUIET, ROOT, assert_same_run, saved_arrays, train
from tiny import TASKS, pair, same, scores_of, write_tasks
from tiny import settings as copier

from arcbase.agents.offline.loading import _check_operations
from arcbase.agents.sources import Nothing
from arcbase.envs import InputError, Op, make, to_gymnasium
from arcbase.envs.corridor import Corridor
from arcbase.envs.datasets.episodes import ArcSettings, Dataset, Episode, to_arrays
from arcbase.envs.datasets.matching import on_canvas
from arcbase.envs.datasets.minari_store import export, imported
from arcbase.envs.datasets.people import importer
from arcbase.envs.formats import format_3_operations
from arcbase.envs.tasks.files import Task, padded, read_tasks, tasks_in_memory
from arcbase.envs.tasks.scenarios import load_family
from arcbase.experiment import load_config, read_dataset, with_observations, write_dataset
from arcbase.experiment.commands import dataset, evaluate, play, replay
from arcbase.experiment.commands import tasks as tasks_command
from arcbase.experiment.launch.prepare import Saved, prepare, prepare_scoring

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")  # It asks for an author.
slow = pytest.mark.slow

NAME = "25ff71a9"  # ARC-AGI-1's; everything moves down a row, at 3 × 3
TASK = load_family("AGI1").task(NAME)
A, B = tasks_in_memory(TASKS)
OPERATIONS = [7, Op.SUBMIT]
ACTIONS = [{"operation": 0, "row": 0, "column": 1}, {"operation": 1, "row": 0, "column": 0}]
POINTS = {"action": {"mode": "point", "operations": OPERATIONS}, "context_pairs": 5, "canvas": 3}
POINTS = ArcSettings.check(POINTS | {"observation_wrappers": {"answer_grid": True}})


def played(*places):
    """Each episode fills the second cell with 7, and submits."""
    steps = {"action_operation": OPERATIONS, "action_row": [0, 0], "action_column": [1, 0]}
    steps = {name: np.int8(x) for name, x in steps.items()} | {"rewards": np.float32([0, -1])}
    return Dataset([Episode(*place, "me", True, True, steps) for place in places], POINTS)


def on_tasks(folder, data, tasks=TASKS):
    """The settings of a run that clones `data`."""
    write_dataset(folder / "data.npz", data)
    return [
        *("agent=bc", f"agent.dataset={folder}/data.npz", "env.action.mode=point"),
        *("env.scenario.name=Custom", f"env.scenario.path={write_tasks(folder / 'tasks', tasks)}"),
        *(f"env.observation_wrappers.{name}=false" for name in ("input_grid", "contextual")),
        *("env.action.operations=[7,submit]", "arch.total_num_envs=8", "network=mlp"),
    ]


def set_up(*settings):
    return prepare(load_config(settings))


def listed(*pairs):
    return sorted([grid.tolist() for grid in each] for each in pairs)


def learned(setup):
    tasks = setup.learned_tasks()
    return tasks and listed(*(each for task in tasks for each in task.demonstrations))


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def recording(*events, task=NAME):
    history = [{"context": {"imageHandle": "test 0 output", **event}} for event in events]
    return json.dumps({"dataset": "ARC", "task": task, "summary": {}, "history": history})


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A person draws a cell, submits, takes the cell back, moves the grid down and submits."""
    given, wanted = (grid.tolist() for grid in TASK.tests[0])
    drawn = [given[0], given[1], [0, 7, 0]]
    events = [
        {"action": "ready", "image": given},
        {"action": "draw", "x": 1, "y": 2, "color": 7, "image": drawn},
        {"action": "submit", "correct": False, "image": drawn},
        {"action": "undo", "image": given},
        {"action": "move down", "width": 3, "height": 3, "image": wanted},
        {"action": "submit", "correct": True, "image": wanted},
    ]
    files = {"good": recording(*events), "cut": recording(*events)[:99]}
    files["foreign"] = recording(*events, task="00000000")
    folder = tmp_path_factory.mktemp("clone")
    (folder / "history_files/1").mkdir(parents=True)
    for name, text in files.items():
        (folder / f"history_files/1/{name}.json").write_text(text)
    return folder


@pytest.fixture(scope="module")
def people(clone):
    dataset.main(["people", str(clone / "people.npz"), f"--recordings={clone}"])
    return clone / "people.npz"


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    """Random episodes, as a data set and as plain arrays."""
    folder = tmp_path_factory.mktemp("corridor")
    train("env=corridor", "agent=random", "arch.total_timesteps=1", f"run_dir={folder}/run", *QUIET)
    files = f"--dataset={folder}/steps.npz", f"--npz={folder}/plain.npz"
    evaluate.main([f"{folder}/run", "evaluation.episodes=64", *files])
    return folder / "steps.npz"


def arrays(file):
    with np.load(file) as stored:
        return dict(stored)


@slow
def test_edits_become_actions_and_a_damaged_recording_is_named(clone):
    with pytest.warns(UserWarning, match="1/cut.json is skipped"):
        found, counts = importer.import_recordings(clone)
    (episode,) = found.episodes
    operations = [Op.FILL + 7, Op.FILL, Op.MOVE_DOWN, Op.SUBMIT]
    assert episode.steps["action_operation"].tolist() == operations
    assert (episode.pair, episode.terminated) == (len(TASK.demonstrations), True)
    assert counts.recordings == {importer.RIGHT: 1, importer.DAMAGED: 1, importer.NO_TASK: 1}
    one, repainted = {"one action": 1}, {"repainted": 1}
    assert counts.edits == {"draw": one, "move down": one, "undo": repainted}
    assert counts.wrong_submits == 1
    assert episode.steps["rewards"][-1] == pytest.approx(9.995)


@slow
def test_an_archive_gives_what_a_clone_does(clone, people, tmp_path):
    with tarfile.open(tmp_path / "play.tar.xz", "w:xz") as archive:
        archive.add(clone / "history_files", "play/history_files")
    dataset.main(["people", str(tmp_path / "out.npz"), f"--recordings={tmp_path}/play.tar.xz"])
    np.testing.assert_equal(arrays(tmp_path / "out.npz"), arrays(people))


@slow
@pytest.mark.parametrize("on_arc", [True, False])
def test_a_round_trip_changes_nothing_through_minari_too(on_arc, request, tmp_path):
    if on_arc:
        write_dataset(file := tmp_path / "arc.npz", played((B, 2), (A, 1)))
    else:
        file = request.getfixturevalue("corridor")
    write_dataset(tmp_path / "again.npz", read_dataset(file))
    np.testing.assert_equal(arrays(tmp_path / "again.npz"), arrays(file))

    dataset.main(["to-minari", str(file), "arc/mine-v0"])
    theirs, ours = minari.load_dataset("arc/mine-v0"), next(with_observations(read_dataset(file)))
    np.testing.assert_array_equal(theirs[0].observations[1:], ours.steps["next_observations"])
    np.testing.assert_array_equal(theirs[0].infos["action_mask"][:-1], ours.steps["action_masks"])
    assert theirs.observation_space.contains(theirs[0].observations[0])
    dataset.main(["from-minari", "arc/mine-v0", str(tmp_path / "back.npz")])
    np.testing.assert_equal(arrays(tmp_path / "back.npz"), arrays(file))


@slow
def test_an_export_replays_in_its_own_environment_and_keeps_its_labels_when_combined():
    data = played((B, 2), (A, 1))
    export(data, with_observations(data), "mine-v0")
    theirs = minari.load_dataset("mine-v0")
    env, episode = theirs.recover_environment(), theirs[1]
    env.reset(options={"task": "a", "pair": 1})
    for t, expected in enumerate(ACTIONS):
        action = {name: part[t] for name, part in episode.actions.items()}
        assert action == expected and action in theirs.action_space
        assert episode.infos["action_mask"][t, 0, action["column"], action["operation"]]
        np.testing.assert_array_equal(env.step(action)[0], episode.observations[t + 1])

    minari.combine_datasets([theirs.filter_episodes(lambda e: e.id == 1), theirs], "both-v0")
    np.testing.assert_equal(
        to_arrays(imported("both-v0")), to_arrays(played((A, 1), (B, 2), (A, 1)))
    )


def test_an_export_of_format_2_opens_with_its_tasks():
    """Its actions hold ids, and its metadata all but the steps."""
    data = played((B, 2))
    action, spaces = data.episodes[0].field("action"), gymnasium.spaces
    steps = {"actions": action, "rewards": [0, -1], "observations": np.float32([[0]] * 3)}
    stored = minari.create_dataset_from_buffers(
        "old-v0",
        [EpisodeBuffer(**steps, terminations=[False, True], truncations=[False, False])],
        observation_space=spaces.Box(0, 1, (1,)),
        action_space=spaces.Dict(dict.fromkeys(action, spaces.Discrete(35))),
    )
    labels = "episode_", "tasks", "settings"
    labels = {k: x.tolist() for k, x in to_arrays(data).items() if k.startswith(labels)}
    stored.storage.update_metadata({"arcbase": json.dumps(labels)})
    np.testing.assert_equal(to_arrays(imported("old-v0")), to_arrays(data))


def collected(env, actions, *starts, record_infos=True):
    env = minari.DataCollector(env, record_infos=record_infos)
    for options in starts:
        env.reset(options=options | {"minari_autoseed": True})
        for action in actions:
            env.step(action)
    env.create_dataset("collected-v0")
    return imported("collected-v0")


@pytest.mark.parametrize(("name", "actions"), [("ARC", ACTIONS), ("ARCFlat", [1, 9])])
def test_minaris_recording_of_an_id_has_its_tasks_and_our_actions(name, actions):
    env = gymnasium.make(
        f"arcbase.envs.gym_arc:arcbase/{name}-v0", scenario=TASKS, operations=OPERATIONS
    )
    starts = {"task": "b"}, {"task": "a", "pair": 1}
    found = collected(env, actions, *starts, record_infos=name == "ARC")
    assert found.settings == POINTS
    assert [(e.task.name, e.pair, e.answer_shown) for e in found.episodes] == [
        ("b", 0, True),
        ("a", 1, True),
    ]
    wanted = played((A, 0)).episodes[0].field("action")
    np.testing.assert_equal(found.episodes[1].field("action"), wanted)


def test_a_recording_without_a_spec_is_matched_by_what_it_shows(tmp_path):
    other = {"c": TASKS["a"], "b": {"train": [pair([[1, 2, 3], [1, 1, 0]], [[9]])]}}
    env = to_gymnasium(*make(other, mode="point", channels=["answer_grid"]))
    actions = [ACTIONS[0], ACTIONS[1] | {"operation": Op.SUBMIT}]
    found = collected(env, actions, {"task": "b"}, {"task": "c", "pair": 1})
    setup = set_up(*on_tasks(tmp_path, found), "env.action.operations=[all]")
    assert learned(setup) == listed(A.demonstrations[1])
    steps = setup.parts.agent.source.steps
    assert steps.action["operation"].tolist() == [0, Op.SUBMIT] and steps.action_mask.dtype == bool


def test_a_recording_of_unknown_operations_is_refused():
    env = to_gymnasium(*make(TASKS, mode="point", operations=OPERATIONS))
    with pytest.raises(InputError, match="which 2 operations"):
        collected(env, ACTIONS, {})


def test_a_recording_outside_arc_is_checked_against_the_runs_actions(tmp_path):
    env = to_gymnasium(Corridor(3, 9), {"length": 3.0})
    found = collected(env, [1, 1], {}, record_infos=False)
    settings = "env=corridor", "agent=bc", f"agent.dataset={tmp_path}/data.npz"
    write_dataset(tmp_path / "data.npz", found)
    assert set_up(*settings).parts.agent.source.steps.next_obs.tolist() == [[1], [2]]
    found.episodes[0].steps["action"][0] = 2
    write_dataset(tmp_path / "data.npz", found)
    with pytest.raises(InputError, match="action has a value outside the action space"):
        set_up(*settings)


def test_without_its_last_observation_a_truncated_episode_loses_a_step():
    steps = {"observations": np.float32([[0], [1]]), "actions": [1, 1], "rewards": [0, 1]}
    ends = [False, True], [False, False]
    buffers = [EpisodeBuffer(**steps, terminations=a, truncations=b) for a, b in (ends, ends[::-1])]
    spaces = gymnasium.spaces.Box(0, 9, (1,)), gymnasium.spaces.Discrete(2)
    minari.create_dataset_from_buffers(
        "short-v0", buffers, observation_space=spaces[0], action_space=spaces[1]
    )
    whole, cut = imported("short-v0").episodes
    assert (whole.terminated, whole.steps["rewards"].tolist()) == (True, [0, 1])
    assert (cut.terminated, cut.steps["next_observations"].tolist()) == (False, [[1]])


def test_an_id_without_a_version_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="has a version"):
        export(played((A, 0)), (), "arc/mine")
    assert not (tmp_path / "minari/arc").exists()
    with pytest.raises(InputError, match="Cannot read the Minari data set arc/mine"):
        imported("arc/mine")


def test_episodes_are_matched_to_tasks_by_their_grids():
    renamed = replace(A, name="b", demonstrations=A.demonstrations[::-1])
    other_grids = replace(B, name="a", demonstrations=A.demonstrations[:1])
    other_test = replace(A, tests=B.tests)
    other_output = replace(A, tests=(A.tests[0]._replace(output=B.tests[0].output),))
    recorded = [(renamed, 0), (renamed, 2), (other_grids, 0), (other_grids, 1)]
    recorded += [(other_test, 0), (other_test, 2), (other_output, 2)]
    kept = on_canvas(played(*recorded), [A, B], 3).episodes
    wanted = [A.demonstrations[1], A.tests[0], A.demonstrations[0]]
    np.testing.assert_equal([(e.task.name, e.grids) for e in kept], [("a", x) for x in wanted])


@slow
def test_a_recorded_task_is_shown_with_its_index_in_the_scenario(tmp_path):
    settings = on_tasks(tmp_path, played((B, 1)))
    settings += "network=painter_pointer", "env.action.operations=[fill,resize,submit]"
    settings += [f"env.observation_wrappers.{x}" for x in ("answer_grid=false", "input_grid=true")]
    parts = set_up(*settings, "env.observation_wrappers.task_index=true").parts

    @jax.jit
    def first_batch(source, params):
        state = source.init(parts.env, params)
        return source.next_batch(state, None, parts.env.unwrapped, params, jax.random.key(0))[1]

    seen = first_batch(parts.agent.source, parts.env_params).observation[0, :, 0]
    assert (seen[:, 0] == np.array([5, 5, 0, 1])).all()  # the grid, the input, and task 1


@slow
def test_plain_arrays_open_as_the_same_episodes(corridor):
    new, old = map(read_dataset, (corridor, corridor.with_name("plain.npz")))
    for ours, plain in zip(new.episodes, old.episodes, strict=True):
        assert (ours.task.name, ours.terminated) == (plain.task.name, plain.terminated)
        np.testing.assert_equal({name: ours.steps[name] for name in plain.steps}, plain.steps)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "Upgrade arcbase"),
        ({"episode_length": [3]}, "do not agree"),
        ({"terminated": [True]}, "do not agree"),
        ({"action_row": [0, 3]}, "action_row has a value outside"),
        ({"action_row": [[0], [0]]}, "action_row has a value outside"),
        ({"action_operation": [7, 8]}, "action_operation has a value outside"),
        ({"rewards": [0, np.nan]}, "no finite number"),
    ],
)
def test_a_damaged_data_set_is_refused(change, cause, tmp_path):
    np.savez(tmp_path / "bad.npz", **(to_arrays(played((A, 0))) | change))
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        read_dataset(tmp_path / "bad.npz")


def test_damaged_bytes_are_refused_or_change_nothing(tmp_path):
    write_dataset(file := tmp_path / "data.npz", played((A, 0), (B, 1)))
    content, wanted, refused = file.read_bytes(), arrays(file), 0
    for seed in range(600):
        rng, damaged = np.random.default_rng(seed), bytearray(content)
        damaged[rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        file.write_bytes(damaged[: rng.integers(len(damaged))] if seed % 10 == 0 else damaged)
        try:
            found = read_dataset(file)
        except InputError:
            refused += 1
        else:
            assert all(np.array_equal(x, wanted[k]) for k, x in to_arrays(found).items()), seed
    assert 300 < refused < 600


@slow
def test_a_persons_episode_is_drawn(people, tmp_path):
    replay.main([str(people), f"--task={NAME}", f"--out={tmp_path}"])
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".gif", ".png"]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["agent.dataset=null"], "needs agent.dataset=FILE"),
        (["env.action.mode=bbox"], "need env.action.mode=point"),
        (["arch.policy_per_task=true"], "learns one policy"),
        (["env.scenario.tasks=[b]"], "No episode"),
        (["env.action.operations=[submit]"], "lacks: fill_7"),
    ],
)
def test_a_data_set_that_does_not_suit_the_run_is_refused(overrides, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        set_up(*on_tasks(tmp_path, played((A, 0))), *overrides)


@slow
def test_cloning_resumes_exactly_and_a_test_pair_that_was_played_is_not_scored(tmp_path):
    hidden = "env.observation_wrappers.answer_grid=false", "env.max_episode_steps=4"
    settings = *on_tasks(tmp_path, played((replace(A, name="theirs"), 2))), *hidden, *QUIET
    settings += "agent.final_learning_rate_fraction=1", "arch.num_evaluation=2"
    summary = train(*settings, "arch.total_timesteps=128", f"run_dir={tmp_path}/whole")
    assert summary["step_unit"] == "recorded steps"
    assert (summary["test_pairs"]["scored"], summary["test_pairs"]["contaminated"]) == (3, ["a"])
    for steps in (64, 128):
        train(*settings, f"arch.total_timesteps={steps}", f"run_dir={tmp_path}/parts")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@slow
def test_cql_learns_from_random_episodes_and_warm_starts_dqn(corridor, tmp_path):
    settings = "env=corridor", "arch.num_evaluation=1", *QUIET
    offline = "agent=cql", f"agent.dataset={corridor}", "arch.total_timesteps=5e4"
    train(*offline, *settings, f"run_dir={tmp_path}/cql")
    assert scores_of(tmp_path / "cql")["episode_return"] == pytest.approx(0.7)  # the best there is
    online = "agent=dqn", f"init_from={tmp_path}/cql", "agent.learning_rate=1e-30"
    train(*online, *settings, "arch.total_timesteps=1", f"run_dir={tmp_path}/dqn")
    before, after = (saved_arrays(tmp_path / name) for name in ("cql", "dqn"))
    for name in filter(lambda name: name.startswith("agent.params"), before):
        np.testing.assert_allclose(after[name], before[name], atol=1e-20)


def test_scoring_a_saved_policy_reads_no_data_set(tmp_path):
    config = load_config(on_tasks(tmp_path, played((A, 0))))
    (tmp_path / "data.npz").unlink()
    assert not isinstance(prepare_scoring(config, Saved(3), True).agent.source, Nothing)


@slow
def test_a_run_imports_no_data_set_code():
    modules = "arcbase.experiment.commands.train, arcbase.experiment.evaluation.pictures"
    code = f"import sys, {modules}; print([x for x in sys.modules if 'datasets' in x])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


# What counts as trained on.

HIDDEN, CONTEXT = (
    f"env.observation_wrappers.{x}" for x in ("answer_grid=false", "contextual=true")
)


def test_only_the_pairs_that_are_played_or_shown_count_under_any_name(tmp_path):
    settings = on_tasks(tmp_path, played((replace(A, name="b"), 1), (A, 2), (B, 0)))
    settings += ["env.scenario.tasks=[a]"]
    assert learned(set_up(*settings)) == listed(A.demonstrations[1], A.tests[0])
    assert learned(set_up(*settings, CONTEXT)) == listed(*A.demonstrations, A.tests[0])


def plain(task, *channels, end):
    """One step from the input of a's second pair to `end`, stored whole with these channels."""
    seen = [
        np.stack([padded(x, 3) for x in (first, *channels)], -1)[None]
        for first in (A.demonstrations[1].input, end)
    ]
    steps = {name: x[1:] for name, x in played((A, 0)).episodes[0].steps.items()}
    steps |= {"observations": seen[0], "next_observations": seen[1]}
    return Dataset([Episode(task, 0 if task.demonstrations else -1, "", False, True, steps)], None)


NAMED, (FIRST, SECOND) = Task("a", (), ()), A.demonstrations
TWIN = Task("a", (SECOND._replace(output=SECOND.output + 5),), ())  # another output, on a's input


@pytest.mark.parametrize(
    ("data", "overrides", "pairs"),
    [
        (plain(NAMED, SECOND.output, end=FIRST.input), [], [SECOND]),
        (plain(NAMED, end=SECOND.output), [HIDDEN], [SECOND]),
        (
            plain(NAMED, *FIRST, end=FIRST.input),
            [HIDDEN, CONTEXT, "env.context_pairs=1"],
            [FIRST, SECOND],
        ),
        (plain(TWIN, end=SECOND.output), [HIDDEN], TWIN.demonstrations),
        (plain(NAMED, end=TWIN.demonstrations[0].output), [HIDDEN], None),
    ],
)
def test_plain_arrays_count_by_their_grids_or_else_as_unknown(data, overrides, pairs, tmp_path):
    setup = set_up(*on_tasks(tmp_path, data), *overrides, "env.canvas=3")
    assert learned(setup) == (pairs and listed(*pairs))


@slow
def test_plain_arrays_of_arc_hold_the_pairs_that_were_played(tmp_path):
    train(*copier(tmp_path / "run", write_tasks(tmp_path / "tasks")))
    scores_of(tmp_path / "run", f"--npz={tmp_path}/plain.npz")
    data = read_dataset(tmp_path / "plain.npz")
    assert listed(*(each.grids for each in data.episodes)) == listed(
        FIRST, SECOND, *B.demonstrations
    )
    assert all(each.output is None for task in data.tasks for each in task.tests)


def test_plain_arrays_of_format_3_have_only_their_tasks_names(tmp_path):
    stored = to_arrays(plain(A, SECOND.output, end=FIRST.input))
    later = "tasks", "settings", "episode_task_index", "episode_pair", "episode_so", "episode_an"
    stored = {name: x for name, x in stored.items() if not name.startswith(later)}
    np.savez(tmp_path / "old.npz", **stored | {"episode_seed": [7], "answer_shown": True})
    data = read_dataset(tmp_path / "old.npz")
    assert data.episodes[0][:4] == (NAMED, -1, "seed 7", True)
    assert learned(set_up(*on_tasks(tmp_path, data))) == listed(SECOND)


def unpacked(name, folder):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{name}.tar.xz", folder, filter="data")
    return folder / "episodes.npz"


@pytest.fixture(scope="module")
def whole_tasks(tmp_path_factory):
    """A file of format 3, its tasks' pairs, and a run that clones it on a scenario of others."""
    folder = tmp_path_factory.mktemp("whole_tasks")
    file, other = unpacked("format_3/task_ppo", folder), {"other": {"train": [same([1, 2])]}}
    pairs = [each for task in read_tasks(folder / "tasks") for each in task.demonstrations]
    settings = "env=arc_task", "agent=bc"  # The file has 6 slots of 10 × 10, and the run has not.
    settings += "env.scenario.name=Custom", f"env.scenario.path={write_tasks(folder / 'o', other)}"
    settings += "env.operations=[select,paint,turn]", "network.width=8", "arch.total_num_envs=8"
    return file, listed(*pairs), (*settings, f"agent.dataset={file}")


def test_episodes_on_whole_tasks_count_whatever_the_scenario(whole_tasks, tmp_path):
    file, pairs, settings = whole_tasks
    with pytest.warns(UserWarning, match="does not name its operations"):
        setup = set_up(*settings)
    assert learned(setup) == pairs

    data = replace(read_dataset(file), operations=setup.parts.env.unwrapped.operations.names)
    settings += (f"agent.dataset={tmp_path}/new.npz",)
    begun = data.episodes[0]._replace(steps={k: x[2:] for k, x in data.episodes[0].steps.items()})
    for task, wanted in ((begun.task, None), (B, listed(*B.demonstrations))):
        write_dataset(tmp_path / "new.npz", replace(data, episodes=[begun._replace(task=task)]))
        assert learned(set_up(*settings)) == wanted


def test_other_operations_are_refused_after_minari_and_joining_too(whole_tasks, tmp_path, capsys):
    file, pairs, settings = whole_tasks
    groups = format_3_operations()
    names = "submit", "look", *groups["select"], *groups["paint"], *groups["turn"]
    data = replace(read_dataset(file), operations=names)
    export(data, data.episodes[:1], "tasks-v0")
    new, both, swapped = (tmp_path / f"{name}.npz" for name in ("new", "both", "swapped"))
    write_dataset(new, imported("tasks-v0"))
    dataset.main(["join", str(both), str(file), str(new)])
    assert learned(set_up(*settings, f"agent.dataset={both}")) == pairs
    with pytest.raises(InputError, match=r"other operations.*'select the foreground' there"):
        set_up(*settings, f"agent.dataset={both}", "env.operations=[paint,select,turn]")

    write_dataset(swapped, replace(data, operations=names[::-1]))
    with pytest.raises(SystemExit, match="2"):
        dataset.main(["join", str(both), str(new), str(swapped)])
    assert "differ in their actions" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*does not name its operations")
def test_a_file_that_names_no_operations_needs_its_whole_groups(whole_tasks):
    file, _, settings = whole_tasks
    with pytest.raises(InputError, match=r"shape .*39"):
        set_up(*settings, "env.operations=[select,paint]")
    turns = format_3_operations()["turn"]
    with pytest.warns(UserWarning), pytest.raises(InputError, match=f"'{turns[0]}' there"):
        _check_operations(None, ["submit", "look", *turns[::-1]], str(file))


@slow
def test_a_recording_of_whole_tasks_holds_them_and_names_its_operations(tmp_path):
    own = "env=arc_task", "env.operations=[turn]", "env.canvas=5", "env.training.demonstrations=6"
    tasks = "env.scenario.name=Custom", f"env.scenario.path={write_tasks(tmp_path / 'tasks')}"
    setup = set_up(*own, *tasks, "agent=random", "evaluation.episodes=1")
    files = Namespace(dataset=tmp_path / "steps.npz", npz=tmp_path / "plain.npz")
    evaluate._record(files, setup, {0: {}}, {})
    for file in vars(files).values():
        data = read_dataset(file)
        assert data.operations == ("submit", "look", *format_3_operations()["turn"])
        assert [len(task.demonstrations) for task in data.tasks] == [2, 1]
        assert all(each.output is None for task in data.tasks for each in task.tests)
        clone = set_up(*own, *tasks, "env.scenario.tasks=[b]", "agent=bc", f"agent.dataset={file}")
        assert learned(clone) == listed(*A.demonstrations, *B.demonstrations)


def test_a_stored_runs_data_set_has_the_hash_that_it_had(tmp_path, monkeypatch):
    monkeypatch.chdir(unpacked("format_2/cql", tmp_path).parent)
    setup = set_up(*(tmp_path / "command.txt").read_text().split())
    stored = json.loads((tmp_path / "finished/run.json").read_text())
    assert setup.data["dataset_hash"] == stored["data"]["dataset_hash"]


# Names are users' text.

EVIL, ESCAPED = "a\x1b]0;x\x07", r"a\x1b]0;x\x07"


def test_no_control_character_of_a_name_is_printed(tmp_path, capsys, monkeypatch):
    file = write_tasks(tmp_path / "tasks", {EVIL: TASKS["a"]}) / f"{EVIL}.json"
    (tmp_path / f"{EVIL}.json").write_text(json.dumps({EVIL: TASKS["a"], "b": TASKS["b"]}))
    nameless = plain(Task(EVIL, (), ()), end=FIRST.input)
    write_dataset(tmp_path / "plain.npz", replace(nameless, operations=(EVIL,)))
    write_dataset(tmp_path / f"{EVIL}.npz", played((replace(A, name=EVIL), 0)))
    (tmp_path / "history_files/1").mkdir(parents=True)
    (tmp_path / f"history_files/1/{EVIL}.json").write_text("{")
    monkeypatch.chdir(tmp_path)
    for command, *arguments in (
        (tasks_command, file),
        (tasks_command, file, "unknown"),
        (tasks_command, file, f"--out={EVIL}"),
        (play, file, "--pair=9"),
        (play, f"{EVIL}.json"),
        (dataset, "show", "plain.npz"),
        (dataset, "show", f"{EVIL}.npz"),
        (dataset, "show", file),
        (dataset, "join", "out.npz", "plain.npz", f"{EVIL}.npz"),
    ):
        with suppress(SystemExit):
            command.main([*map(str, arguments)])
        printed = "".join(capsys.readouterr())
        assert ESCAPED in printed and not {*"\x1b\x07"} & {*printed}, arguments
    with pytest.warns(UserWarning, match=re.escape(ESCAPED)), pytest.raises(InputError):
        importer.import_recordings(tmp_path)
