"""Finds the answer in what a language model replies: a grid, or an action."""

import re
from contextlib import suppress

import numpy as np

from arcbase.envs.arc.text import parse_action
from arcbase.envs.errors import InputError
from arcbase.envs.spaces import GridSpace
from arcbase.envs.tasks.parsing import parse_grid

_JSON = r"\[\s*(?:\[[^\[\]]*\][\s,]*)+\]"  # or as NumPy prints it
# Digits with any of the usual marks between them, after a label such as "Row 1:".
_ROW = r"^[ \t]*(?:row ?\d+ ?:)?[ \t|\[]*(\d[\d \t,|]*)[\] \t,]*$"
_RULE = r"^[ \t]*\|[-:| ]+\n"  # below the first row of a Markdown table
_GRID = re.compile(rf"({_JSON})|((?:{_ROW}\n?)+)", re.MULTILINE | re.IGNORECASE)


def read_reply(space: GridSpace, reply: str) -> np.ndarray | str:
    """The last grid or action of the last code fence that has one, or else of the whole reply."""
    reply = re.sub(r"<think(ing)?>.*?</think(ing)?>", "", reply.replace("\r", ""), flags=re.DOTALL)
    reply = re.sub(_RULE, "", reply, flags=re.MULTILINE)
    fences = re.findall(r"```(?:[a-z]*[ \t]*\n)?(.*?)```", reply, re.DOTALL)
    for text in (*reversed(fences), reply):
        found: list[tuple[int, re.Match[str] | str]] = [(x.end(), x) for x in _GRID.finditer(text)]
        for line in re.finditer(r".+", text):
            with suppress(InputError):
                action = line[0].rpartition(":")[2].strip("`*'\". \t")
                parse_action(space, action)
                found.append((line.end(), action))
        # A model that writes out its grid may go on to submit it.
        if any(isinstance(x, re.Match) for _, x in found):
            found = [(end, x) for end, x in found if str(x).lower() != "submit"]
        if found:
            last = max(found, key=lambda each: each[0])[1]
            return last if isinstance(last, str) else _grid(last)
    if len(reply.split()) <= 5:
        parse_action(space, reply)  # which says what is wrong with it
    raise InputError("The reply has no grid and no action.")


def _grid(match: re.Match[str]) -> np.ndarray:
    if match[1]:
        rows = [re.findall(r"[^\s,'\"]+", row) for row in re.findall(r"\[([^\[\]]*)\]", match[1])]
    else:
        lines = re.findall(_ROW, match[2], re.MULTILINE | re.IGNORECASE)
        rows = [re.findall(r"\d+", line) for line in lines]
        rows = [[*row[0]] if len(row) == 1 else row for row in rows]
    return parse_grid(rows, "The answer")
