"""A table as plain text, CSV or LaTeX. Names stay text in each."""

import csv
import io

from leaderboard.board.entries import headline_columns
from leaderboard.board.tables import Cell, Rows, about_test, title_of
from leaderboard.result import Result
from sgbase.console import printable
from sgbase.files import StrPath, write_atomic

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # some spreadsheets also take the full-width forms
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # at the start of a row, these would be options of `\\`
)


def as_text(cell: Cell) -> str:
    return "-" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else printable(" ".join(str(cell).split()))


def as_csv(table: Rows) -> bytes:
    """With a byte-order mark, without which Excel does not read UTF-8."""

    def safe(cell: Cell) -> Cell:
        text = as_text(cell).strip()
        return "'" * text.startswith(_FORMULA_STARTS) + text if isinstance(cell, str) else cell

    # Quoting all text keeps a name in one cell where the separator is set to a semicolon.
    csv.writer(file := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(
        map(safe, row) for row in (table[0], *table[1])
    )
    return file.getvalue().encode("utf-8-sig")


def as_latex(table: Rows, caption: str) -> bytes:
    """A `table` as wide as the text, which needs the booktabs and graphicx packages."""
    header, *rows = (
        " & ".join(as_text(cell).translate(_LATEX) for cell in row) + r" \\" for row in (table[0], *table[1])
    )
    columns = "".join("l" if isinstance(cell, str) else "r" for cell in table[1][0])
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{as_text(caption).translate(_LATEX)}}}"]
    lines += [
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
    ]
    return "\n".join([*lines, r"\end{tabular}}", r"\end{table}", ""]).encode()


def write_latex(result: Result, path: StrPath) -> None:
    """A table of one row: a result's headline metrics, each with its interval if it has one."""
    columns, cells = headline_columns(result), []
    for name in columns:
        interval = " ({:.1f}--{:.1f})".format(*result.intervals[name]) if name in result.intervals else ""
        cells.append(as_text(result.metrics[name]) + interval)
    caption = f"{title_of(result)}. {about_test(result)}." + " In brackets: 95% intervals." * bool(result.intervals)
    write_atomic(path, as_latex((["Method", *columns.values()], [[result.method or "Unnamed", *cells]]), caption))
