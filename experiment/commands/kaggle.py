"""arcbase-kaggle FOLDER [overrides]: wheels, and a notebook that answers Kaggle's test offline."""

import argparse
import contextlib
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from arcbase.envs import InputError
from arcbase.envs.settings import flatten, key_of
from arcbase.envs.tasks.parsing import MAX_SIDE
from arcbase.experiment.commands.arguments import local_path
from arcbase.experiment.errors import RunError
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.outputs import check_outputs, make_folder

CHECKOUT = Path(__file__).resolve().parents[2]

_SETTINGS = "env.scenario.name=Custom", "logger.wandb.mode=disabled", "logger.pictures=false"
_CODE = """\
import os, shutil, subprocess, sys, tempfile
from pathlib import Path

INPUT, OVERRIDES = Path(os.environ.get("KAGGLE_INPUT", "/kaggle/input")), {overrides!r}
assert sys.version_info[:2] == {version}, f"Build the wheels again with Python {{sys.version}}"


def only(pattern):
    found = sorted(INPUT.rglob(pattern))
    if len(found) != 1:
        raise RuntimeError(f"{{INPUT}} must hold one {{pattern}}, and has {{[*map(str, found)]}}.")
    return found[0]


wheels = only("arcbase-*.whl").parent
work = Path(tempfile.mkdtemp())
tasks = shutil.copy(only("*test_challenges*.json"), work / "test_challenges.json")

# In a folder of its own, and run with -S, so that the image's JAX and its plugins play no part.
install = "install", "-q", "--no-index", "--no-deps", "--target", work / "lib"
subprocess.run([sys.executable, "-m", "pip", *install, *wheels.glob("*.whl")], check=True)
main = "from arcbase.experiment.commands.train import main; main()"
settings = [*{settings!r}, f"env.scenario.path='{{tasks}}'", f"run_dir='{{work}}/run'"]
variables = os.environ | {{"PYTHONPATH": str(work / "lib")}}
subprocess.run([sys.executable, "-S", "-c", main, *OVERRIDES, *settings], env=variables, check=True)
shutil.copy(work / "run/submission.json", "submission.json")
"""


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Build wheels and a notebook for Kaggle.")
    parser.add_argument("folder", type=local_path, help="a new one")
    parser.add_argument("overrides", nargs="*", help="default: experiment=solve")
    args = parser.parse_args(argv)
    with command():
        overrides = args.overrides or ["experiment=solve"]
        _check(args.folder, overrides)
        make_folder(args.folder.resolve().parent)
        with tempfile.TemporaryDirectory(dir=args.folder.resolve().parent) as scratch:
            draft, pins = Path(scratch, "folder"), Path(scratch, "pins.txt")
            versions = {x.name: x.version for x in metadata.distributions() if x.name != "arcbase"}
            pins.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
            pip = sys.executable, "-m", "pip", "wheel", "-q", "-c", pins, "-w", draft / "wheels"
            if subprocess.run([*pip, CHECKOUT]).returncode:
                raise RunError("pip could not build the wheels: see above.")
            (draft / "submit.ipynb").write_text(json.dumps(notebook(overrides), indent=1))
            draft.replace(args.folder)
        console.say(f"From {args.folder}, upload wheels/ as a data set, and import submit.ipynb.")


def _check(folder: Path, overrides: list[str]) -> None:
    config = load_config(overrides)
    if (config["env"].get("observation_wrappers") or {}).get("answer_grid"):
        raise InputError("Kaggle needs the answer hidden, as in experiment=solve.")
    preset = {
        "evaluation.scenario": config["evaluation"]["scenario"],
        "init_from": config["init_from"],
    }
    for key in (*map(key_of, overrides), *filter(preset.get, preset)):
        if key.startswith(("env.scenario", "evaluation.scenario", "run_dir", "init_from")):
            raise InputError(f"{key} has no place: the notebook reads Kaggle's tasks only.")
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError("Wheels for Kaggle must be built on Linux with an x86-64 processor.")
    if not (CHECKOUT / "pyproject.toml").exists():
        raise InputError("This builds arcbase's wheel, so it runs in a clone: pixi run kaggle.")
    check_outputs([], folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"Cannot write in {folder}: it is not empty. Give a new folder.")
    for key, value in flatten(config):
        if not key.startswith(("logger.", "env.scenario.")):
            _check_packaged(key, value)
    _rehearse(overrides)


def _check_packaged(key: str, value: Any) -> None:
    """The notebook has arcbase and what that requires: no other module, and none of your files."""
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            _check_packaged(key, part)
    elif os.path.isabs(os.path.expanduser(str(value))):
        raise InputError(f"{key}={value} is a path on this machine, which Kaggle would lack.")
    elif named := re.fullmatch(r"([^\W\d]\w*)[.:][\w.:]+", str(value)):
        required = {
            re.split(r"[^\w-]", x)[0]
            for x in metadata.requires("arcbase") or ()
            if "extra ==" not in x
        }
        packaged = named[1] in {"arcbase", *required, *sys.stdlib_module_names}
        if not packaged and importlib.util.find_spec(named[1]):
            raise InputError(
                f"{key}={value} needs the module {named[1]}, which the wheels would lack. "
                "Move it into one of this clone's packages, as in arcbase.solvers.mine."
            )


def _rehearse(overrides: list[str]) -> None:
    """Makes a run's every check, on a task of the largest size and away from your own files."""
    pair = {"input": [[1] * MAX_SIDE] * MAX_SIDE, "output": [[2] * MAX_SIDE] * MAX_SIDE}
    task = {"train": [pair, pair], "test": [{"input": pair["input"]}]}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("task.json").write_text(json.dumps(task))
        try:
            prepare(load_config([*overrides, *_SETTINGS, "env.scenario.path=task.json"]))
        except InputError as error:
            raise InputError(f"On Kaggle the notebook would stop: {error}") from None


def notebook(overrides: list[str]) -> dict[str, Any]:
    code = _CODE.format(overrides=overrides, settings=_SETTINGS, version=sys.version_info[:2])
    cell = {"cell_type": "code", "id": "answer", "source": code, "execution_count": None}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells: list[Any] = [{**cell, "metadata": {}, "outputs": []}]
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}
