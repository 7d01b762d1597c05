"""arcbase-kaggle FOLDER [overrides]: wheels, and a notebook that answers Kaggle's test offline."""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from arcbase.envs import InputError
from arcbase.envs.settings import key_of
from arcbase.experiment.commands.arguments import local_path
from arcbase.experiment.errors import RunError
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.outputs import check_outputs, make_folder

CHECKOUT = Path(__file__).parents[2]

_CODE = """\
import os, shutil, subprocess, sys, tempfile
from pathlib import Path

INPUT, OVERRIDES = Path(os.environ.get("KAGGLE_INPUT", "/kaggle/input")), {overrides!r}
assert sys.version_info[:2] == {version}, f"Build the wheels again with Python {{sys.version}}"
wheels = next(INPUT.rglob("arcbase-*.whl")).parent
tasks = next(INPUT.rglob("*test_challenges.json"))
work = Path(tempfile.mkdtemp())

# In a folder of its own, and run with -S, so that the image's JAX and its plugins play no part.
install = "install", "-q", "--no-index", "--no-deps", "--target", work / "lib"
subprocess.run([sys.executable, "-m", "pip", *install, *wheels.glob("*.whl")], check=True)
main = "from arcbase.experiment.commands.train import main; main()"
settings = "env.scenario.name=Custom", f"env.scenario.path='{{tasks}}'", f"run_dir='{{work}}/run'"
settings += "logger.wandb.mode=disabled", "logger.pictures=false"
variables = os.environ | {{"PYTHONPATH": str(work / "lib")}}
subprocess.run([sys.executable, "-S", "-c", main, *OVERRIDES, *settings], env=variables, check=True)
shutil.copy(work / "run/submission.json", "submission.json")
"""


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Build wheels and a notebook for Kaggle.")
    parser.add_argument("folder", type=local_path, help="a new one")
    parser.add_argument("overrides", nargs="*", help="default: experiment=task_planner")
    args = parser.parse_args(argv)
    with command():
        overrides = args.overrides or ["experiment=task_planner"]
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
        raise InputError("Kaggle needs the answer hidden, as in experiment=task_planner.")
    for key in map(key_of, overrides):
        if key.startswith(("env.scenario", "evaluation.scenario", "run_dir", "init_from")):
            raise InputError(f"{key} has no place: the notebook reads Kaggle's tasks only.")
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError("Wheels for Kaggle must be built on Linux with an x86-64 processor.")
    if not (CHECKOUT / "pyproject.toml").exists():
        raise InputError("This builds arcbase's wheel, so it runs in a clone: pixi run kaggle.")
    check_outputs([], folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"Cannot write in {folder}: it is not empty. Give a new folder.")


def notebook(overrides: list[str]) -> dict[str, Any]:
    code = _CODE.format(overrides=overrides, version=sys.version_info[:2])
    cell = {"cell_type": "code", "id": "answer", "source": code, "execution_count": None}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells: list[Any] = [{**cell, "metadata": {}, "outputs": []}]
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}
