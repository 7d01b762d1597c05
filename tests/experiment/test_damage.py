"""Whatever has happened to a file of a run, each command works or names it, and loses nothing."""

import json
import random
import shutil

import pytest
import yaml
from running import contents, metric_lines, train
from tiny import STEPS, arcbase, settings, write_tasks

from arcbase.experiment.commands import evaluate, report

pytestmark = pytest.mark.slow

LAST = f"checkpoints/{2 * STEPS}"
FILES = {
    "run.json": ("foreign", "a part lost", "deleted"),
    "config.yaml": ("foreign", "a part replaced", "cut"),
    "summary.json": ("foreign", "a part replaced", "deleted"),
    "metrics.jsonl": ("foreign", "cut"),
    "curves.json": ("cut",),
    "training_pairs.json": ("foreign",),
    "training_patterns.json": ("a list",),
    f"{LAST}/sha256.json": ("emptied",),
    f"{LAST}/state/_METADATA": ("noise",),
    ".lock": ("a folder",),
}
ODD_VALUES = None, "text", -1, 0.5, True, [], [1], {}, {"a": None}


def parts_of(content):
    """Each (container, key), at any depth."""
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield content, key
            yield from parts_of(content[key])


def with_a_part_changed(data, name, rng, delete):
    first, rest = data.partition(b"\n")[::2] if name.endswith("jsonl") else (data, b"")
    content = yaml.safe_load(first) if name.endswith("yaml") else json.loads(first or "[0]")
    parts = [*parts_of(content)]
    container, key = rng.choice(rng.choice([parts, [p for p in parts if p[0] is content]]))
    if delete:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    text = yaml.safe_dump(content) if name.endswith("yaml") else json.dumps(content) + "\n"
    return text.encode() + rest


DAMAGES = {
    "emptied": lambda *_: b"",
    "cut": lambda data, _, rng: data[: rng.randrange(len(data) + 1)],
    "noise": lambda data, _, rng: rng.randbytes(100),
    "foreign": lambda *_: b'{"name": "another tool", "step": [1]}\n',
    "a list": lambda *_: b"[1, 2]\n",
    "a part lost": lambda *given: with_a_part_changed(*given, delete=True),
    "a part replaced": lambda *given: with_a_part_changed(*given, delete=False),
    "deleted": None,
    "a folder": None,
}
COMMANDS = {
    "report": lambda run: report.main([str(run)]),
    "evaluate": lambda run: evaluate.main([str(run), "--checkpoint=best"]),
    "resume": lambda run: arcbase(f"run_dir={run}"),
    "extend": lambda run: arcbase(f"run_dir={run}", f"arch.total_timesteps={3 * STEPS}"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    base = tmp_path_factory.mktemp("damage")
    train(*settings(base / "run", write_tasks(base / "tasks")), "checkpoint.keep=9")
    return base / "run"


def check(original, run, name, damage, capsys):
    path = shutil.copytree(original, run) / name
    data = path.read_bytes()
    path.unlink()
    if damage == "a folder":
        path.mkdir()
    elif damage != "deleted":
        path.write_bytes(DAMAGES[damage](data, name, random.Random(f"{name} {damage}")))

    for command, call in COMMANDS.items():
        case, before, _ = (name, damage, command), contents(run), capsys.readouterr()
        try:
            call(run)
        except SystemExit:
            lines = [x for x in capsys.readouterr().err.splitlines() if "Warning" not in x]
            if command != "report":  # It lists what it left out, a line each.
                assert len(lines) == 1, (case, lines)
                assert path.name in lines[0], (case, lines)
            assert contents(run) | {run / ".lock": 0} == before | {run / ".lock": 0}, case
            continue
        rewritten = "run.json", "config.yaml", "summary.json", "metrics.jsonl", path.name
        rewritten += ("curves.json",)
        sound = {data for file, data in before.items() if file.name not in rewritten}
        assert sound <= {*contents(run).values()}, case
        if name != "metrics.jsonl":
            assert metric_lines(run)[:2] == metric_lines(original), case


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        pytest.param(name, damage, marks=[pytest.mark.exhaustive] * (damage != "foreign"))
        for name, damages in FILES.items()
        for damage in damages
    ],
)
def test_a_damaged_file(name, damage, original, tmp_path, capsys):
    check(original, tmp_path / "run", name, damage, capsys)


def test_other_peoples_files_among_the_checkpoints_are_left_alone(original, tmp_path):
    run = shutil.copytree(original, tmp_path / "run")
    theirs = [
        run / "checkpoints" / name for name in ("1/a", "999/a", "77", ".notes/a", "007/state")
    ]
    for path in [*theirs, run / LAST / "state/.DS_Store"]:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    arcbase(f"run_dir={run}", f"arch.total_timesteps={6 * STEPS}", "checkpoint.keep=2")
    assert [path.read_text() for path in theirs] == ["mine"] * len(theirs)
    assert not (run / "set_aside").exists()


def test_a_finished_run_without_its_checkpoints_is_not_trained_over(original, tmp_path, capsys):
    run = shutil.copytree(original, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    before = contents(run)
    with pytest.raises(SystemExit, match="2"):
        COMMANDS["extend"](run)
    assert "has no checkpoint to go on from" in capsys.readouterr().err
    assert contents(run) == before
