"""Writes a table as Markdown, CSV, LaTeX or HTML. In each of them, text stays text."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from arcbase.analysis.intervals import Estimate
from arcbase.analysis.latex import latex
from arcbase.envs.tasks.files import valid_text

SIGNS = {
    "†": "The demonstrations of all these tasks were trained on",
    "‡": "Some of these tasks' demonstrations were trained on",
    "?": "What was trained on is unknown",
    "§": "The seeds repeat one result, so the interval is over tasks",
}


class Marked(NamedTuple):
    estimate: Estimate
    rank: str  # best; near, for one that can't be told from it; or ""
    signs: str  # of SIGNS

    def __str__(self) -> str:
        rank = {"best": "(best)", "near": "(≈ best)", "": ""}[self.rank]
        return " ".join(filter(None, [str(self.estimate), self.signs, rank]))


type Cell = str | int | float | Estimate | Marked | None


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
    parts += ["\n".join(f"- {escape(valid_text(note))}" for note in notes)] if notes else []
    return "\n\n".join(parts) + "\n"


def for_paper(table: Table) -> str:
    """To \\input, with booktabs and graphicx. A wide one spans both columns, and never more."""

    def text(cell: Cell) -> str:
        if not isinstance(cell, Marked):
            return latex(str(cell)) if cell is not None else ""
        value, _, interval = str(cell.estimate).replace("-", "$-$").partition(" ")
        value = {"best": r"\textbf{%s}", "near": r"\underline{%s}", "": "%s"}[cell.rank] % value
        value += rf"\textsuperscript{{{latex(cell.signs)}}}" * bool(cell.signs)
        return value + rf" {{\scriptsize {interval}}}" * bool(interval)

    rows = [table.headings, *table.lines]
    head, *body = (" & ".join(map(text, line)) + r" \\" for line in rows)
    width = sum(3 + max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True))
    place, caption = "table*" if width > 60 else "table", table.title
    if any(isinstance(cell, Marked) and cell.rank for line in table.lines for cell in line):
        caption += (
            " The best of a column is bold, and those that cannot be told from it underlined."
        )
    lines = [rf"\begin{{{place}}}", rf"\caption{{{latex(caption)}}}"]
    lines += [r"\smallskip\centering\small\sbox0{%", rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"]
    lines += [r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"]
    lines += [r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"]
    return "\n".join([*lines, rf"\end{{{place}}}", ""])


def as_latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """To \\input. It needs no package."""
    lines = []
    for table in tables:
        head, *body = (" & ".join(line) + r" \\" for line in _texts(table, latex))
        lines += [r"\begin{table}", rf"\caption{{{latex(table.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(table.headings)}}}", r"\hline", head, r"\hline"]
        lines += [*body, r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*lines, *(latex(note) + "\n" for note in notes)])


def as_html(tables: Sequence[Table], notes: Sequence[str]) -> str:
    style = "body { font: 15px system-ui } th, td { padding: 2px 1em 2px 0; text-align: left }"
    lines = [f'<!doctype html><meta charset="utf-8"><title>Report</title><style>{style}</style>']
    for table in tables:
        head, *body = _texts(table, html.escape)
        lines += [f"<h2>{html.escape(table.title)}</h2>", "<table>"]
        lines += ["<tr><th>" + "<th>".join(head), *("<tr><td>" + "<td>".join(x) for x in body)]
        lines += ["</table>"]
    return (
        "\n".join([*lines, *(f"<p>{html.escape(valid_text(note))}</p>" for note in notes)]) + "\n"
    )


def as_csv(table: Table) -> str:
    """Numbers keep all their digits."""

    def field(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell.lstrip().startswith((*"=+-@＝＋－＠",))
        return f"'{cell}" if formula else cell  # or a spreadsheet would run it

    text = io.StringIO()
    csv.writer(text).writerows(map(field, line) for line in flat(table))
    return text.getvalue()


def flat(table: Table) -> list[list[Any]]:
    """The headings and then the lines, in which an estimate takes three columns, and signs one."""
    columns: list[Sequence[Any]] = []
    for place, heading in enumerate(table.headings):
        cells = [line[place] for line in table.lines]
        signs = [cell.signs if isinstance(cell, Marked) else "" for cell in cells]
        cells = [cell.estimate if isinstance(cell, Marked) else cell for cell in cells]
        if any(isinstance(cell, Estimate) for cell in cells):
            three = (cell if isinstance(cell, Estimate) else (cell, None, None) for cell in cells)
            columns += zip((heading, f"{heading} low", f"{heading} high"), *three, strict=True)
        else:
            columns.append([heading, *cells])
        if any(signs):
            columns.append(
                [f"{heading} note", *(". ".join(SIGNS[x] for x in own) for own in signs)]
            )
    lines = zip(*columns, strict=True)
    return [[valid_text(x) if isinstance(x, str) else x for x in line] for line in lines] or [[]]


def _texts(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return escape(valid_text(cell))
        return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    return [[text(cell) for cell in line] for line in [table.headings, *table.lines]]
