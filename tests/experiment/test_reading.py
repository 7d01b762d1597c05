"""Overrides and YAML files as people type and save them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from arcbase.envs import InputError
from arcbase.experiment import load_config
from arcbase.experiment.commands import train
from arcbase.experiment.launch import jobs, reading
from arcbase.experiment.launch.composition import overridden

TEXTS = "2026_01_15", "1e3", "true"
KEYS = (
    "run_dir",
    "init_from",
    "env.scenario.path",
    "env.scenario.name",
    "evaluation.scenario",
    "logger.wandb.project",
    "logger.wandb.entity",
    "logger.wandb.group",
)
PRESET = "# @package _global_\n# Café\nrun_dir: résumé\narch: {seed: 3}\n"


def at(config, key):
    for part in key.split("."):
        config = config[part]
    return config


@pytest.fixture
def configs(monkeypatch):
    """What the command would have trained."""
    seen = []
    for module in (train, jobs):
        monkeypatch.setattr(module, "run", lambda config, command: seen.append(config))
    return seen


@pytest.fixture
def preset(tmp_path):
    def write(content, name="mine"):
        (tmp_path / "experiment").mkdir(exist_ok=True)
        (tmp_path / "experiment" / f"{name}.yaml").write_bytes(content)
        return f"--config-dir={tmp_path}", f"experiment={name}"

    return write


@pytest.mark.parametrize("text", TEXTS)
def test_paths_and_names_stay_as_typed(text):
    given = [f"{key}={text}" for key in KEYS] + [f"logger.wandb.tags=[a, {text}]", "arch.seed=1_0"]
    config = load_config(given)
    assert [at(config, key) for key in KEYS] == [text] * len(KEYS)
    assert (config["logger"]["wandb"]["tags"], config["arch"]["seed"]) == (["a", text], 10)
    assert overridden(overridden(config, [f"{key}=null" for key in KEYS]), given) == config


def test_inside_a_dict_only_our_paths_and_names_are_text():
    config = load_config(
        [
            "env=corridor",
            "evaluation.scenario={name:Custom,path:007,tasks:null}",
            "env.context.train.contexts={007:{length:5},7:{length:6}}",
            "evaluation.sets={a:{name:Custom,path:1_0}}",
            "+env.mine={path:1_0,name:1.5}",
            "+env.scenario.mix={a:{name:Custom,path:2026_01,weight:2}}",
        ]
    )
    assert config["evaluation"]["scenario"] == {"name": "Custom", "path": "007", "tasks": None}
    assert config["env"]["context"]["train"]["contexts"] == {
        "007": {"length": 5},
        "7": {"length": 6},
    }
    assert config["evaluation"]["sets"]["a"]["path"] == "1_0"
    assert config["env"]["scenario"]["mix"]["a"] == {
        "name": "Custom",
        "path": "2026_01",
        "weight": 2,
    }
    assert config["env"]["mine"] == {"path": 10, "name": 1.5}


def test_a_preset_keeps_its_texts_and_its_own_name(sweep, preset, configs):
    text = b"# @package _global_\nrun_dir: 2026_01_15\ninit_from: 010\narch: {seed: 1_0}\n"
    assert sweep(*preset(text + b"logger: {wandb: {group: no, tags: [1.10]}}\n", "007")) == 0
    keys = "run_dir", "init_from", "arch.seed", "logger.wandb.group", "logger.wandb.tags"
    assert [at(configs[0], key) for key in keys] == ["2026_01_15", "010", 10, "no", ["1.10"]]


def test_a_sweep_keeps_its_folders_name_and_its_swept_texts(sweep, configs, monkeypatch):
    monkeypatch.setattr("arcbase.experiment.launch.sweeps.prepare", lambda config: None)
    assert sweep("-m", "env=corridor", "init_from=007,7,1e3", "run_dir=2026_01_15") == 0
    assert [config["init_from"] for config in configs] == ["007", "7", "1e3"]
    assert configs[0]["run_dir"] == "2026_01_15/env=corridor,init_from=007"


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("init_from=1e3, 'a,1',choice", "init_from=\"1e3\", 'a,1',choice"),
        ("init_from=choice(1_0,'2')", "init_from=choice(\"1_0\",'2')"),
        ("+evaluation.sets={a: 1.0, b:{tasks:[1]}}", '+evaluation.sets={a: "1.0", b:{tasks:[1]}}'),
        ("init_from=range(1,3)", None),
        ("init_from=${oc.select:a,1}", None),
        ("init_from=a\\,1", None),
        ("init_from=a:1", None),
        ("init_from=null", None),
    ],
)
def test_only_a_whole_value_is_quoted_and_the_quotes_come_off_again(typed, given):
    assert reading.quoted(typed) == (given or typed)
    assert reading.unquoted(given or typed) == typed


def test_commands_and_job_names_are_as_typed(sweep, preset, monkeypatch):
    commands = []
    for module in (train, jobs):
        monkeypatch.setattr(module, "run", lambda *given: commands.append(given))
    monkeypatch.setattr("arcbase.experiment.launch.sweeps.prepare", lambda config: None)
    assert sweep("env=corridor", "run_dir=2026_01_15") == 0
    assert commands.pop()[1] == ["env=corridor", "run_dir=2026_01_15"]

    text = b"# @package _global_\nhydra: {sweeper: {params: {init_from: '1e3,1_0'}}}\n"
    assert sweep("-m", *preset(text), "run_dir=1_0") == 0
    assert [config["init_from"] for config, _ in commands] == ["1e3", "1_0"]
    assert commands[0][1] == ["init_from=1e3", "experiment=mine", "run_dir=1_0"]
    names = ["experiment=mine,init_from=1_0", "experiment=mine,init_from=1e3"]
    assert yaml.safe_load(Path("1_0/jobs.json").read_text()) == names
    assert commands[0][0]["run_dir"] == f"1_0/{names[1]}"


def test_a_number_from_a_file_that_hydra_reads_itself_is_refused(preset, tmp_path):
    preset(b"# @package _global_\nrun_dir: 2026_01_15\n")
    with pytest.raises(InputError, match="run_dir was read as 20260115"):
        load_config([f"hydra.searchpath=['{tmp_path}']", "experiment=mine"])


def test_a_sweep_and_its_jobs_agree_on_the_home_folder(sweep, configs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert sweep("-m", "env=corridor", "run_dir='~/out'") == 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run_dir=s3://bucket/x", "aws s3 sync"),
        ("-m run_dir=gs://bucket/x", "gs://bucket/x is an address"),
        ("init_from=me@cluster:runs/x", "is an address"),
        ("env.scenario.name=Custom env.scenario.path=hf://tasks", "is an address"),
        ("evaluation.scenario={name:Custom,path:s3://tasks}", "is an address"),
        (os.fsdecode(b"run_dir=caf\xe9"), "not in UTF-8"),
        (os.fsdecode(b"run_dir='caf\xe9'"), "not in UTF-8"),
        (os.fsdecode(b"-m run_dir='caf\xe9'"), "not in UTF-8"),
        ("env=corridor env.context.train.contexts={0.10:{length:5}}", "0.10 in env.context.train"),
        ("run_dir='~no_such_user/x'", "Cannot use the path ~no_such_user/x"),
    ],
    ids=ascii,
)
def test_a_path_that_cannot_work_is_refused(arguments, message, sweep, capsys):
    assert sweep(*arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "content",
    [
        PRESET.encode("utf-8-sig"),
        PRESET.replace("\n", "\r\n").encode("utf-16"),
        f"---\n{PRESET}...\n".encode(),
        f"%YAML 1.1\n# {'Mine. ' * 100}\n--- {PRESET}".encode(),
    ],
    ids=["mark", "notepad", "document", "long preamble"],
)
def test_a_preset_reads_the_same_however_it_is_saved(content, sweep, preset, capsys):
    assert sweep(*preset(content), "--cfg", "job") == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["run_dir"], config["arch"]["seed"]) == ("résumé", 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PRESET.encode("cp1252"), "Save it as UTF-8"),
        (PRESET.encode("utf-16-le"), "Save it as UTF-8"),
        (b"# @package _global_ please\n", "and no more"),
        (b"defaults: [override /env: corridor]\n", "must begin with the line"),
        (b"name: mine\ngamma: [0.9\n", "line 2"),
        (b"42\n", "key: value"),
        (b"a: 1\na: 2\n", "duplicate key a"),
        (b"# @package _global_\n- arch\n", "key: value"),
    ],
)
def test_a_preset_that_cannot_be_read_is_named(content, message, sweep, preset, capsys):
    assert sweep(*preset(content)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "mine.yaml" in line
    assert message in line


def test_a_preset_may_be_empty(sweep, preset, configs):
    assert sweep(*preset(b"# @package _global_\n")) == 0
    assert configs == [load_config()]


def test_a_preset_without_its_header_is_explained(sweep, preset, capsys):
    assert sweep(*preset(b"arch: {seed: 1}\n")) == 2
    assert "must begin with the line '# @package _global_'" in capsys.readouterr().err


ANOTHER_APP = """
import sys, hydra
from omegaconf import OmegaConf

def own():
    config = hydra.compose("own", ["+run_dir=2026_01_15"])
    assert config == {"init_from": 10, "run_dir": 20260115}, config
    assert hydra.compose("own", return_hydra_config=True).hydra.job.name == "app"
    assert str(hydra.version.getbase()) == "1.2"
    assert not any(map(OmegaConf.has_resolver, ["sweep_dir", "wandb_variable"]))

with hydra.initialize_config_dir(sys.argv[1], version_base="1.2"):
    from arcbase.experiment import load_config
    from arcbase.experiment.commands.train import main
    own()
    assert load_config(["run_dir=2026_01_15"])["run_dir"] == "2026_01_15"
    own()
folder, sys.argv[1:] = sys.argv[1], ["--cfg", "job"]
main()
assert not {"joblib", "submitit", "arcbase.experiment.launch.sweeps"} & {*sys.modules}
with hydra.initialize_config_dir(folder, version_base="1.2"):
    own()
"""


@pytest.mark.slow
def test_another_hydra_app_in_the_process_reads_as_it_would_without_us(tmp_path):
    (tmp_path / "own.yaml").write_text("init_from: 1_0\n")
    subprocess.run([sys.executable, "-c", ANOTHER_APP, tmp_path], check=True)
