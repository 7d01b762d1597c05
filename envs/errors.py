"""The one exception for a mistake in the user's input, and hints to put it right."""

import contextlib
import difflib
import importlib
import io
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A config, file or folder cannot be used. Commands print the message and no traceback."""


def import_extra(module: str, extra: str) -> Any:
    """A module of an optional dependency."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # Brax prints what it does without.
            return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. "
            f"In the arcbase checkout, run: pip install '.[{extra}]'"
        ) from None


def near_matches(word: str, known: Iterable[str]) -> str:
    """A sentence that lists the known words close to `word`, or all of them if they are few."""
    known = list(dict.fromkeys(known))
    by_lower = {name.lower(): name for name in known}
    close = [by_lower[name] for name in difflib.get_close_matches(word.lower(), by_lower, 3, 0.7)]
    close = close or [name for name in known if word.lower() in name.lower()][:3]
    if close:
        return f" Did you mean {' or '.join(close)}?"
    return f" Choose from {', '.join(known)}." if 0 < len(known) <= 20 else ""
