"""The arguments of the commands that play a saved policy."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arcbase.envs import InputError


def saved_policy_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("run", help="a run folder")
    parser.add_argument("overrides", nargs="*", help="such as evaluation.policy=sample")
    parser.add_argument("--checkpoint", default="latest", help="latest (default), best, or a step")
    return parser


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """For a place that an argument names."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or path}: {error.strerror}.") from None


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
