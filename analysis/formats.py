"""Writes a table as Markdown, CSV, LaTeX or HTML. In each of them, text stays text."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from arcbase.analysis.intervals import Estimate


class Marked(NamedTuple):
    estimate: Estimate
    mark: str  # best, or near for one that can't be told from it

    def __str__(self) -> str:
        return str(self.estimate) + {"best": " (best)", "near": " (≈ best)"}[self.mark]


type Cell = str | int | float | Estimate | Marked | None

_LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "[]*`"}
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    lines: Sequence[Sequence[Cell]]


def markdown_table(
    headings: Sequence[str], lines: Sequence[Sequence[object]], aligned: bool = False
) -> str:
    """Of cells that are Markdown already."""
    rows = [[*map(str, line)] for line in [headings, *lines]]
    widths = [max(3, *map(len, column)) if aligned else 0 for column in zip(*rows, strict=True)]
    rows.insert(1, ["---".ljust(width, "-") for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def as_markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word is not markup, and keys are full of them.
        return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    parts = []
    for table in tables:
        head, *body = _texts(table, escape)
        parts += [f"## {escape(table.title)}", markdown_table(head, body, aligned=True)]
    parts += ["\n".join(f"- {escape(one_line(note))}" for note in notes)] if notes else []
    return "\n\n".join(parts) + "\n"


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def for_paper(table: Table) -> str:
    """To \\input, with booktabs and graphicx. A wide one spans both columns, and never more."""

    def text(cell: Cell) -> str:
        estimate, mark = cell if isinstance(cell, Marked) else (cell, "")
        if not isinstance(estimate, Estimate):
            return _latex(one_line(str(cell))) if cell is not None else ""
        value, _, interval = str(estimate).replace("-", "$-$").partition(" ")
        value = {"best": r"\textbf{%s}", "near": r"\underline{%s}", "": "%s"}[mark] % value
        return value + rf" {{\scriptsize {interval}}}" * bool(interval)

    rows = [table.headings, *table.lines]
    head, *body = (" & ".join(map(text, line)) + r" \\" for line in rows)
    width = sum(3 + max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True))
    place, caption = "table*" if width > 60 else "table", table.title
    if any(isinstance(cell, Marked) for line in table.lines for cell in line):
        caption += (
            " The best of a column is bold, and those that cannot be told from it underlined."
        )
    lines = [rf"\begin{{{place}}}", rf"\caption{{{_latex(caption)}}}"]
    lines += [r"\smallskip\centering\small\sbox0{%", rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"]
    lines += [r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"]
    lines += [r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"]
    return "\n".join([*lines, rf"\end{{{place}}}", ""])


def as_latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """To \\input. It needs no package."""
    lines = []
    for table in tables:
        head, *body = (" & ".join(line) + r" \\" for line in _texts(table, _latex))
        lines += [r"\begin{table}", rf"\caption{{{_latex(table.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(table.headings)}}}", r"\hline", head, r"\hline"]
        lines += [*body, r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*lines, *(_latex(one_line(note)) + "\n" for note in notes)])


def as_html(tables: Sequence[Table], notes: Sequence[str]) -> str:
    style = "body { font: 15px system-ui } th, td { padding: 2px 1em 2px 0; text-align: left }"
    lines = [f'<!doctype html><meta charset="utf-8"><title>Report</title><style>{style}</style>']
    for table in tables:
        head, *body = _texts(table, html.escape)
        lines += [f"<h2>{html.escape(table.title)}</h2>", "<table>"]
        lines += ["<tr><th>" + "<th>".join(head), *("<tr><td>" + "<td>".join(x) for x in body)]
        lines += ["</table>"]
    return "\n".join([*lines, *(f"<p>{html.escape(one_line(note))}</p>" for note in notes)]) + "\n"


def as_csv(table: Table) -> str:
    """Numbers keep all their digits."""

    def field(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if formula else cell  # or a spreadsheet would run it

    text = io.StringIO()
    csv.writer(text).writerows(map(field, line) for line in flat(table))
    return text.getvalue()


def flat(table: Table) -> list[list[Any]]:
    """The headings and then the lines, in which an estimate takes three columns."""
    columns: list[Sequence[Any]] = []
    for place, heading in enumerate(table.headings):
        cells = [line[place] for line in table.lines]
        cells = [cell.estimate if isinstance(cell, Marked) else cell for cell in cells]
        if any(isinstance(cell, Estimate) for cell in cells):
            three = (cell if isinstance(cell, Estimate) else (cell, None, None) for cell in cells)
            columns += zip((heading, f"{heading} low", f"{heading} high"), *three, strict=True)
        else:
            columns.append([heading, *cells])
    return [*map(list, zip(*columns, strict=True))] or [[]]


def _texts(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return escape(one_line(cell))
        return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    return [[text(cell) for cell in line] for line in [table.headings, *table.lines]]


def one_line(text: str) -> str:
    """Printable, even if it holds a file name that is not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).encode(errors="backslashreplace").decode()
