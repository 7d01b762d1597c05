"""Rewrites the published tables and the plots from the numbers in results/*.jsonl.

A table stands between the lines <!-- table LAYOUT FILE --> and <!-- end -->; within a line of text
the same marks hold one figure. The layout is a function of one of the *_tables modules, and the
file has its name unless another is given.
"""

import re

from measuring import RESULTS, ROOT, read_rows
from publish import (
    comparison_tables,
    in_context_tables,
    play_tables,
    score_tables,
    scoreboard_tables,
    speed_tables,
    task_tables,
)
from recipes import task_level

PAGES = (ROOT / "README.md", *sorted(ROOT.glob("results/*.md")))
LAYOUTS = vars(score_tables) | vars(speed_tables) | vars(comparison_tables) | vars(task_tables)
LAYOUTS |= vars(in_context_tables) | vars(play_tables) | vars(scoreboard_tables)

_TABLE = re.compile(r"<!-- table ([\w ]+) -->(\n?).*?<!-- end -->", re.DOTALL)


def layouts_of(name: str) -> list[str]:
    """Of the tables in results/ that show the file of this name."""
    marks = (mark for page in PAGES[1:] for mark in _TABLE.findall(page.read_text("utf-8")))
    return [words.split()[0] for words, block in marks if block and words.split()[-1] == name]


def rebuilt(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        names, gap = match[1].split(), match[2]
        rows = read_rows(names[-1])
        text = LAYOUTS[names[0]](rows) if rows else "Not run."
        return f"<!-- table {match[1]} -->{gap}{text}{gap}<!-- end -->"

    return _TABLE.sub(table, page)


def rewrite() -> None:
    for path in PAGES:
        path.write_text(rebuilt(path.read_text("utf-8")), "utf-8")
    if speeds := read_rows("env_speed"):
        speed_tables.plot_throughput(speeds, RESULTS / "throughput.png")
    if len(budgets := read_rows("task_budgets")) == len(task_level.TABLES["task_budgets"].jobs):
        task_tables.plot_budgets(budgets, RESULTS / "budgets.png")
    if generated := read_rows("generated"):
        in_context_tables.plot_num_tasks(generated, RESULTS / "num_tasks.png")
    if (planning := read_rows("planning")) and read_rows("people_import"):
        play_tables.plot_operations(planning, RESULTS / "operations.png")


if __name__ == "__main__":
    rewrite()
