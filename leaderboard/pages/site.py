"""A board as a static site. Its links are relative, so it works from a disk or under any address."""

from pathlib import Path

import msgspec

from leaderboard.board.formats import as_csv, as_latex
from leaderboard.board.published import Published, published_tables
from leaderboard.board.tables import Table, board_tables
from leaderboard.pages.plots import plotted, table_plots
from leaderboard.pages.report import result_context
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import read_json, write_json
from sgbase.pages import render_page

_LISTING = ".sgbench-site.json"  # the files that a build wrote, which alone the next may replace or remove


def build_site(board: StrPath = "board", out: StrPath = "site") -> Path:
    """Write the site into `out`, and return its front page. Other files in that folder are left alone."""
    out, tables, published = Path(out), board_tables(board), published_tables()
    plots = {table.name: (plotted(table.entries), table_plots(table.entries)) for table in tables}
    files = {
        ".nojekyll": b"",
        "index.html": render_page("leaderboard/index.html", tables=tables, published=published, plots=plots),
    }
    every: list[Table | Published] = [*tables, *published]
    for own in every:
        files[f"tables/{own.name}.csv"] = as_csv(own.all_rows())
        files[f"tables/{own.name}.tex"] = as_latex(own.rows(), f"{own.title}. {own.about}")
    for table in tables:
        for entry in table.entries:
            provenance = msgspec.json.format(msgspec.json.encode(entry.result.provenance)).decode()
            context = result_context(entry.result) | {"entry": entry, "table": table, "provenance": provenance}
            files[f"entries/{entry.path}.html"] = render_page("leaderboard/entry.html", **context)
    _write(out, files)
    return out / "index.html"


def _write(out: Path, files: dict[str, bytes]) -> None:
    listed = set(read_json(out / _LISTING, list[str])) if (out / _LISTING).exists() else set()
    if taken := [name for name in files if name not in listed and files[name] and (out / name).exists()]:
        raise UserError(f"{out / taken[0]} is not from an earlier build, and would be lost. Choose another --out")
    write_json(out / _LISTING, sorted(listed | files.keys()))
    for name, data in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)
    for path in (*out.glob("entries/*/*.html"), *out.glob("tables/*")):
        if (name := path.relative_to(out).as_posix()) in listed and name not in files:
            path.unlink()
    write_json(out / _LISTING, sorted(files))
