"""A reply gives its whole final grid or its action, or else it is unread."""

import pytest

from arcbase.envs import InputError
from arcbase.envs.arc.operations import OPERATION_NAMES
from arcbase.envs.arc.replies import read_reply
from arcbase.envs.spaces import PointSpace

SPACE = PointSpace(30, tuple(range(35)), OPERATION_NAMES)
GRID, DRAFT = "1 2\n3 4\n5 6", "9 9\n9 9"


@pytest.mark.parametrize(
    "reply",
    [
        GRID,
        "12\r\n34\r\n56\r\n",
        "[[1,2],[3,4],[5,6]]",
        "[[1 2]\n [3 4]\n [5 6]]",
        "[1, 2]\n[3, 4]\n[5, 6]\n\nsubmit",
        "| 1 | 2 |\n|---|---|\n| 3 | 4 |\n| 5 | 6 |",
        'Sure! {"output": [[1, 2],\n  [3, 4], [5, 6],], "input": [[9]]} Hope that helps.',
        f"The input was\n{DRAFT}\n\n1. Swap.\n2. Stop.\n\nSo the answer is:\n{GRID}\nDone.",
        f"```json\n[[1, 2], [3, 4], [5, 6]]\n```\nIt differs from the input,\n{DRAFT}",
        f"```\n{GRID}\n```\nThe rule is ```python\nx[::-1][[0]]\n```",
        f"```{GRID}```",
        f"<think>Maybe ```\n{DRAFT}\n```</think>Row 1: 1 2\nRow 2: 3 4\nRow 3: 5 6",
        f"<answer>{GRID}</answer>",
        f"<answer>\n```\n{GRID}\n```\n</answer>",
        f"Output: {GRID}",
        f"**Final answer:** {GRID}.",
        f"The answer is **{GRID}**",
        f"```\n{DRAFT}\n```\n</think>\n{GRID}",
        f"```\n{DRAFT}\n```\nThat is wrong. Final answer:\n{GRID}",
        f"```\n{DRAFT}\n```\nNo:\n```\n{GRID}\n```\nTell me if that is wrong.",
        f"{GRID}\nConfidence:\n9",
        f"{GRID}\n\nConfidence in the answer: 95",
        f"Answer:\n{GRID}\n\nCompare the output of example 2:\n{DRAFT}",
        f"{DRAFT}\nAs in example 2, the output is:\n{GRID}",
        f"Applying the rule to the test input:\n{GRID}",
        f"The output is 3 x 2:\n{GRID}\n\n3 objects have moved.",
    ],
)
def test_the_whole_final_grid_is_read(reply):
    assert read_reply(SPACE, reply).tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("reply", ["9", "[[9]]", "Answer: 9", f"{DRAFT}\nOr rather\n```\n9\n```"])
def test_one_cell_is_a_grid_too(reply):
    assert read_reply(SPACE, reply).tolist() == [[9]]


@pytest.mark.parametrize(
    "reply",
    [
        "fill_3 0 2",
        "The corner is wrong.\nAction: `fill_3 0 2`.",
        f"```\n{DRAFT}\n```\nAction: fill_3 0 2",
        "<think>submit</think><answer>fill_3 0 2</answer>",
    ],
)
def test_an_action_is_read_among_prose(reply):
    assert read_reply(SPACE, reply) == "fill_3 0 2"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("5 5\n\nAnswer:\n1 2\n3", "row 2: 1 cells"),
        ("[[1, 12]]", '"12" is not a colour'),
        ("0 " * 31, "over the limit"),
        ("I am sorry, but I cannot find the rule here.", "no grid and no action"),
        (f"Let me look at the test input:\n{DRAFT}", "no grid and no action"),
        (f"<think>\n{GRID}\n</think>I cannot say what the rule might be.", "no grid and no action"),
        (f"<think>It could be\n{GRID}\nbut that cannot be", "thinking"),
        (f"<think>So</think>{GRID}\n<Reasoning>But", "thinking"),
        ("<thinking>\nfill_3 0 2", "thinking"),
        ("```\n1 2\n3 4", "cut off"),
        ("<answer>1 2\n3 4", "cut off"),
        ("[[1, 2],\n[3, 4],", "a part"),
        ("[\n[1, 2],\n[3, 4],", "a part"),
        (f"Here it is: {GRID}", "a part"),
        (f"<mine>{GRID}</mine>", "a part"),
        (f"{GRID} is my answer", "a part"),
        (f"Size of the output: 3 2\n{GRID}", "a part"),
        ("1 2\n3 4 (changed)\n5 6\n7 8", "a part"),
        ("```\n1 2\n3 4\n...\n```", "a part"),
        ("1 2\n3 4\n5 x", "a part"),
        (f"{GRID}\nNote\nRow 2: 3 4\nRow 3: 5 6", "a part"),
        ("| Row | A |\n|--|--|\n| 1 | 7 |\n| 2 | 8 |", "a part"),
        ("1 2\n\n3 4\n\n5 6", "unclear"),
        (f"```\n{DRAFT}\n\n{GRID}\n```", "unclear"),
        (f"```\n{GRID}\n```\nOr perhaps\n{DRAFT}", "unclear"),
        (f"{GRID}\nObjects moved:\n3", "unclear"),
        (f"It could be\n{DRAFT}\nbut that cannot be", "unclear"),
        (f"{DRAFT}\nWait, the second", "unclear"),
        (f"```\n{DRAFT}\n```\nSo in the end we get:", "unclear"),
        (f"```\n{DRAFT}\n```\nBetter is [[1, 2], [3,", "unclear"),
        (f"```\n{DRAFT}\n```\nBetter is 1 2 / 3 4 / 5 6", "unclear"),
        ("fill_3 0 2\nfill_3 0 1", "unclear"),
        ("fill_3 0 2\nNo.\nAction: fill_3 0 99", "count from 0"),
    ],
)
def test_a_reply_in_doubt_is_unread_and_says_why(reply, cause):
    with pytest.raises(InputError, match=cause):
        read_reply(SPACE, reply)


@pytest.mark.parametrize("noise", [" ", "\n", "[", "[ ", "|", "*", ": ", "<think", "-", "answer"])
def test_a_long_reply_is_read(noise):
    """A search in quadratic time would take minutes."""
    reply = f"{noise * 100_000}!\nAnswer:\n```\n{GRID}\n```"
    assert read_reply(SPACE, reply).shape == (3, 2)
