"""Arguments that several commands take."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arcbase.envs import InputError
from arcbase.experiment.launch.process import explained_errors
from arcbase.experiment.schema import refuse_address


def local_path(text: str) -> Path:
    with explained_errors():  # argparse would swallow the reason.
        refuse_address(text)
    return Path(text)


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
