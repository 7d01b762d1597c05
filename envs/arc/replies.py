"""Finds the answer in what a language model replies: its whole final grid, or its action.

Where that is in doubt the reply is unread, since the model can be asked again, and a misreading
would be scored. Every pattern is possessive or bounded, so time is linear in a reply's length.
"""

import re
from typing import NamedTuple

import numpy as np

from arcbase.envs.arc.text import parse_action
from arcbase.envs.errors import InputError
from arcbase.envs.spaces import GridSpace
from arcbase.envs.tasks.parsing import parse_grid

_FLAGS = re.IGNORECASE | re.MULTILINE
_FENCE = "```"
_THINKING = r"[<\[◁](/?)(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)[>\]▷]"
_ANSWER = r"(?:answer|output|result|solution)"
_ANSWER_TAG = rf"<(/?)(?:final_)?(?:{_ANSWER}|grid)>"
_JSON = r"(?<![\w\]])\[\s*+(?:\[[^\[\]]*+\][\s,]*+)++\]"  # or as NumPy prints it
# Digits with any of the usual marks between and round them, after a label such as "Row 1:".
_ROW = r"[ \t>*]*+(?:row ?(\d{1,3}) ?:)?[ \t*`|\[\"']*+(\d[\d \t,|\"']*+)[\] \t,.*`]*+$"
_TABLE_RULE = r"^[ \t]*+\|[-:| ]++\n"
_LABEL_OF_A_ROW = rf"(?<!of the )(?<!of )(?:{_ANSWER}|grid)\**+(?: is:?|:)(?={_ROW})"
_TAKEN_BACK = (
    r"\b(?:wait|mistake|let me (?:re|try)|(?<!if )th(?:at|is)(?:'s| is| was) (?:wrong|incorrect|"
    r"not (?:right|correct))|can(?:not|'t) be(?= right| correct|\W*+\Z))|\A\W*+(?:but|no,|hmm)"
)
# What is left of a later answer that was cut off, or that is in a form which we do not read.
_BEGUN_AGAIN = (
    rf"(?:final|correct|corrected|^[ *#]*+) ?{_ANSWER}(?: is)?\**+:|:[\s*]*+\Z|(?<![\w\]])\[\s*+\["
    r"|\b\d(?:[ ;/|]{1,3}\d\b){3}"
)


class _Candidate(NamedTuple):
    kind: str | None  # json, rows or action
    start: int
    text: str
    before: str  # the text since the previous candidate
    after: str  # and up to the next

    @property
    def heading(self) -> str:
        """The line that leads up to it."""
        return self.before.rstrip("` \t\n").rpartition("\n")[2][-200:]

    @property
    def is_fenced(self) -> bool:
        return self.before.rstrip().endswith(_FENCE) and self.after.lstrip().startswith(_FENCE)

    @property
    def is_one_row(self) -> bool:
        return self.kind == "rows" and "\n" not in self.text.strip()

    @property
    def is_aside(self) -> bool:
        """The task's own grid, quoted; or a figure about the answer."""
        if self.is_one_row and _has(r"confiden|certain|probab|score", self.heading):
            return not _has(rf"{_ANSWER} is", self.heading)
        if _has(r"\b(?:example|demonstration) ?\d++(?: \w++)?\W*+$", self.heading):
            return not _has(r"answer|final|test", self.heading)
        is_input = _has(r"\binput(?: grid)?(?: was| is)?\W*+$", self.heading)
        return is_input and not _has(rf"{_ANSWER}|final|appl|transform", self.heading)


def read_reply(space: GridSpace, text: str) -> np.ndarray | str:
    """A grid, or an action as `parse_action` reads it. An InputError says why there is neither."""
    text = _final_part(after_thinking(text))
    every = _candidates(space, text)
    found = [each for each in every if not each.is_aside]
    if any(each.kind != "action" for each in found):  # It may go on to submit its grid.
        found = [each for each in found if each.text.lower() != "submit"]
    if not found:
        if len(text) < 100 and len(text.split()) <= 5:
            parse_action(space, text)  # which says what is wrong with it
        raise InputError("The reply has no grid and no action.")
    *earlier, last = found
    answer = last.text if last.kind == "action" else _whole_grid(last)
    if isinstance(answer, str):
        parse_action(space, answer)
    rest = "(an aside)".join(each.after for each in every if each.start >= last.start)
    if _has(f"{_TAKEN_BACK}|{_BEGUN_AGAIN}", rest) or not _stands_out(last, earlier):
        raise InputError("It is unclear what the final answer is. End with it, in a code fence.")
    return answer


def after_thinking(text: str) -> str:
    *thinking, text = re.split(_THINKING, text.replace("\r", ""), flags=_FLAGS)
    if thinking and thinking[-1] != "/":
        raise InputError("The reply ends before its thinking does.")
    return text


def _final_part(text: str) -> str:
    """With each fence and the first row of each grid on a new line."""
    if text.count(_FENCE) % 2 or re.findall(_ANSWER_TAG, text, _FLAGS)[-1:] == [""]:
        raise InputError("The reply is cut off: a code fence or a tag is not closed.")
    text = re.sub(rf"{_FENCE}(?:[a-z]++(?=\n))?|{_ANSWER_TAG}", f"\n{_FENCE}\n", text, flags=_FLAGS)
    text = re.sub(_TABLE_RULE, "", text, flags=_FLAGS)
    return re.sub(_LABEL_OF_A_ROW, "\\g<0>\n", text, flags=_FLAGS)


def _candidates(space: GridSpace, text: str) -> list[_Candidate]:
    names = "|".join(map(re.escape, sorted(space.names, key=len, reverse=True)))
    action = rf"(?P<action>(?:{names})(?:[ ,(-]++\d++\)?)*+)(?=[`*'\". \t]*+$)"
    pattern = rf"(?P<json>{_JSON})|(?P<rows>(?:^{_ROW}\n?)++)|(?:^|:)[`*'\" \t]*+{action}"
    matches = [*re.finditer(pattern, text, _FLAGS)]
    spans = [each.span(each.lastgroup or 0) for each in matches]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    kinds, texts = (each.lastgroup for each in matches), (text[a:b] for a, b in spans)
    return [*map(_Candidate, kinds, edges[1::2], texts, gaps, gaps[1:])]


def _stands_out(last: _Candidate, earlier: list[_Candidate]) -> bool:
    """Whether the last candidate is plainly the answer, and not a piece of one or a remark."""
    if last.is_fenced:
        return True
    if earlier and not _has(rf"[a-z]|{_FENCE}", last.before):
        return False
    if last.is_one_row:
        return _has("answer", last.heading) or (
            not earlier and (not last.heading or _has(_ANSWER, last.heading))
        )
    rivals = (each for each in earlier if each.is_fenced or _has("answer", each.heading))
    is_named = _has(rf"{_ANSWER}|final|action", last.heading)
    return is_named or all(each.text.split() == last.text.split() for each in rivals)


def _whole_grid(found: _Candidate) -> np.ndarray:
    text = found.text
    if found.kind == "json":
        rows = [re.findall(r"[^\s,'\"]+", row) for row in re.findall(r"\[([^\[\]]*+)\]", text)]
        grid, is_part = parse_grid(rows, "The answer"), _has(r"\A[ ,]*+\[", found.after)
    else:
        labels, lines = zip(*re.findall(f"^{_ROW}", text, _FLAGS), strict=True)
        rows = [re.findall(r"\d+", line) for line in lines]
        grid = parse_grid([[*row[0]] if len(row) == 1 else row for row in rows], "The answer")
        numbers = [int(label) for label in labels if label]
        is_part = numbers not in ([], [*range(len(rows))], [*range(1, len(rows) + 1)])
        is_part |= text.count("[") != text.count("]")
        above = found.before.rstrip().rpartition("\n")[2]
        below = found.after.lstrip().partition("\n")[0]
        gap = "" if len(rows[0]) == 1 else r"\W{1,3}"
        row = rf"\d(?:{gap}\d){{{grid.shape[1] - 1}}}"
        # A row with words on its line; an ellipsis; an open list; or a table that numbers its rows.
        piece = rf"{row}|^\W*+\d\b(?![.)] | [a-z]{{3}})|^[ (\[]*+(?:\.\.\.|…|⋮)|^ *+[\[\]][ ,]*+$"
        is_part |= _has(piece, below) or (_has(piece, above) and not above.endswith(":"))
        is_part |= _has(r"^\| *+(?:row|#)? *+\|", above) or above.endswith("[")
    if is_part:
        raise InputError("Only a part of the grid can be read. Put each row alone on its line.")
    return grid


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, _FLAGS))
