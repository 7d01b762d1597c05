"""Rewrites the published tables and the throughput plot from the numbers in results/*.jsonl.

A table stands between the lines <!-- table LAYOUT FILE --> and <!-- end -->. The layout is a
function of score_tables or speed_tables, and the file has its name unless another is given.
"""

import re

import score_tables
import speed_tables
from measuring import ROOT, read_rows

PAGES = (ROOT / "README.md", *sorted(ROOT.glob("results/*.md")))
LAYOUTS = vars(score_tables) | vars(speed_tables)


def rebuilt(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        names = match[1].split()
        return f"<!-- table {match[1]} -->\n{LAYOUTS[names[0]](read_rows(names[-1]))}\n<!-- end -->"

    return re.sub(r"<!-- table ([\w ]+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rebuilt(path.read_text("utf-8")), "utf-8")
    speed_tables.plot_throughput(read_rows("env_speed"), ROOT / "results" / "throughput.png")
