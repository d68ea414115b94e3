"""Send a command's report where the options say, in the format that they ask for."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdpsolve import progress
from mdpsolve.cli.notes import WithModelNotes
from mdpsolve.cli.running import in_background, reporting_faults
from mdpsolve.cli.source import Source
from mdpsolve.errors import InputError, Place, missing_extra
from mdpsolve.output.document import printable
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.readers.problem import LoadedModel

BY_EXTENSION = {
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".md": "markdown",
    ".tex": "latex",
    ".npz": "npz",
}
FOR_PEOPLE = ("table", "markdown", "latex")


@dataclass(frozen=True)
class Output:
    """The options that say what to write, and where."""

    path: str | None = None
    format: str | None = None
    digits: int = 4
    q: bool = False
    plot: str | None = None

    @property
    def destination(self) -> str | None:
        return None if self.path == "-" else self.path

    @property
    def chosen_format(self) -> str:
        by_extension = BY_EXTENSION.get(Path(self.destination or "").suffix.lower(), "table")
        if by_extension == "npz" and self.format:
            raise InputError("an .npz file holds arrays, so it takes no --format")
        return self.format or by_extension

    @property
    def for_people(self) -> bool:
        return self.chosen_format in FOR_PEOPLE

    def check_destinations(self) -> None:
        for path in filter(None, (self.destination, self.plot)):
            from mdpsolve.output.saving import require_writable

            require_writable(path)
        if self.plot:
            if Path(self.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
                raise InputError("a plot is a .png, .svg or .pdf file", "", Place(self.plot))
            if find_spec("matplotlib") is None:
                raise missing_extra("--plot", "plot")


def run(source: Source, output: Output, make: Callable[["LoadedModel", View], Report]) -> None:
    """Load the problem, make the report and deliver it."""
    path = output.destination

    def work() -> tuple[Report, Callable[[], None], bytes | None]:
        view = View(output.digits, output.q, in_full=path is not None)
        model = source.load()
        report = WithModelNotes(make(model, view), model.notes)
        progress.report("writing the result")
        image = report.plot(output.plot) if output.plot else None
        return report, _prepared(report, output.chosen_format, path), image

    with reporting_faults():
        output.check_destinations()
        format = output.chosen_format
        report, deliver, image = in_background(work)
        output.check_destinations()
        if image:
            write(image, output.plot)
        deliver()
        if path or format not in (*FOR_PEOPLE, "json"):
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
        from mdpsolve.output.writers import latex, markdown

        text = (latex if format == "latex" else markdown).write(report.document())
    else:
        from mdpsolve.output.writers import records

        text = (
            records.as_json(report.data())
            if format == "json"
            else records.as_table(report.records(), ",\t"[format == "tsv"])
        )
    return lambda: write(text.encode(), path)


def _prepared_page(report: Report, path: str | None) -> Callable[[], None]:
    import shutil

    from mdpsolve.output.writers import terminal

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
