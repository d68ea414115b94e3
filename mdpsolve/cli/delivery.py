"""Send a command's report where the options say, in the format that they ask for."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdpsolve import progress
from mdpsolve.cli import options as shared
from mdpsolve.cli.options import Options
from mdpsolve.cli.running import in_background, reporting_faults
from mdpsolve.errors import InputError, Place, missing_extra
from mdpsolve.output.document import printable
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.model import Model

BY_EXTENSION = {
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".md": "markdown",
    ".tex": "latex",
    ".npz": "npz",
}
FOR_PEOPLE = ("table", "markdown", "latex")


def destination(options: Options) -> str | None:
    return None if options.get("output") in (None, "-") else str(options["output"])


def chosen_format(options: Options) -> str:
    by_extension = BY_EXTENSION.get(Path(destination(options) or "").suffix.lower(), "table")
    if by_extension == "npz" and options["format"]:
        raise InputError("an .npz file holds arrays, so it takes no --format")
    return str(options["format"] or by_extension)


def check_destinations(options: Options) -> None:
    for path in filter(None, (destination(options), options.get("plot"))):
        from mdpsolve.output.saving import require_writable

        require_writable(
            path,
            [options.get("file", ""), options.get("policy") or "", *options.get("answers", ())],
        )
    if plot := options.get("plot"):
        if Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError("a plot is a .png, .svg or .pdf file", "", Place(plot))
        if find_spec("matplotlib") is None:
            raise missing_extra("--plot", "plot")


def run(options: Options, make: Callable[["Model", View], Report]) -> None:
    """Load the problem, make the report and deliver it."""
    path = destination(options)

    def work() -> tuple[Report, Callable[[], None], bytes | None]:
        view = View(options["digits"], options.get("q", False), in_full=path is not None)
        report = make(shared.load(options), view)
        progress.report("writing the result")
        image = report.plot(options["plot"]) if options.get("plot") else None
        return report, _prepared(report, chosen_format(options), path), image

    with reporting_faults():
        check_destinations(options)
        chosen_format(options)
        report, deliver, image = in_background(work)
        if image:
            write(image, options["plot"])
        deliver()
        if path or chosen_format(options) not in (*FOR_PEOPLE, "json"):
            tell(*report.notes())
    sys.exit(report.exit_status)


def tell(*notes: str) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def write(content: bytes, path: str | None) -> None:
    if path:
        from mdpsolve.output.saving import save

        save(path, lambda file: file.write(content))
    else:
        sys.stdout.buffer.write(content)


def _prepared(report: Report, format: str, path: str | None) -> Callable[[], None]:
    """Everything is laid out before anything is written."""
    if format == "npz":
        import numpy as np

        from mdpsolve.output.saving import save

        arrays: dict[str, Any] = report.arrays()
        return lambda: save(path or "", lambda file: np.savez(file, **arrays))
    if format == "table":
        return _prepared_page(report, path)
    if format in FOR_PEOPLE:
        from mdpsolve.output import latex, markdown

        text = (latex if format == "latex" else markdown).write(report.document())
    else:
        from mdpsolve.output import records

        text = (
            records.as_json(report.data())
            if format == "json"
            else records.as_table(report.records(), ",\t"[format == "tsv"])
        )
    return lambda: write(text.encode(), path)


def _prepared_page(report: Report, path: str | None) -> Callable[[], None]:
    import shutil

    from mdpsolve.output import terminal

    page = terminal.Page(
        shutil.get_terminal_size().columns, bool(path) or terminal.can_encode(sys.stdout)
    )
    lines = page.lay_out(report.document())

    def deliver() -> None:
        if path:
            write(terminal.as_text(lines).encode(), path)
            return
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        if (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")) and not os.environ.get(
            "NO_COLOR"
        ):
            terminal.print_in_colour(lines, sys.stdout)
        else:
            sys.stdout.write(terminal.as_text(lines))

    return deliver
