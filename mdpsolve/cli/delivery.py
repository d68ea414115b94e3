"""Send a command's report where the options say, in the format that they ask for."""

import errno
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from importlib import import_module
from typing import TYPE_CHECKING

from mdpsolve import progress
from mdpsolve.cli import faults, interrupts, streams
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.cli.waiting import in_background
from mdpsolve.display.view import View
from mdpsolve.output.saving import Drafts
from mdpsolve.output.writers import WRITERS

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report
    from mdpsolve.readers.problem import LoadedModel

LONG_RUN_SECONDS = 3


class Parcel:
    """All that a run has to write. It is made whole before any of it goes out."""

    def __init__(self, files: Drafts) -> None:
        self.files = files
        self.print_out: Callable[[], object] | None = None
        self.notes: Sequence[str] = ()  # for standard error
        self.exit_status = 0

    def add(self, content: bytes, path: str | None) -> None:
        if path is None:
            self.print_out = lambda: sys.stdout.buffer.write(content)
        else:
            self.files.add(path, lambda file: file.write(content))

    def add_model(self, model: "Model", path: str, notes: Sequence[str]) -> None:
        from mdpsolve.output import exports

        progress.report("writing the model")
        exported = exports.export(model, path)
        self.files.add(path, exported.write)
        self.notes = [*notes, *exported.notes]


def run(
    source: Source,
    output: Output,
    make: Callable[["LoadedModel", View], "Report"],
    has_arrays: bool = False,
) -> None:
    """Load the problem, make the report and deliver it."""

    def load_and_make(view: View) -> "Report":
        model, began = source.load(), time.monotonic()
        if output.axes or output.where:  # a wrong name is refused before the work
            from mdpsolve.output.plots.slices import Slice

            Slice(model, view.plot, staged=True)
        report = make(model, view)
        if time.monotonic() - began > LONG_RUN_SECONDS:
            _suggest_numba(model)
        return report.with_notes(model.notes)

    run_report(output, load_and_make, has_arrays)


def reporting(make: Callable[..., "Report"]) -> Callable[..., None]:
    """A command, from a function of the model, the view and the command's own options."""

    @wraps(make)
    def command(source: Source, output: Output, **options: object) -> None:
        run(source, output, partial(make, **options))

    return command


def _suggest_numba(model: "LoadedModel") -> None:
    from mdpsolve.solvers.plan import would_gain_from_numba

    if would_gain_from_numba(model):
        faults.tell('This would be faster with numba: pip install "mdpsolve[fast]".')


def run_report(output: Output, make: Callable[[View], "Report"], has_arrays: bool = False) -> None:
    output.check_report_extension(has_arrays)
    format, path = output.chosen_format, output.destination
    view = View(output.digits, output.q, path is not None, output.is_typeset, output.plot_options)

    def pack(parcel: Parcel) -> None:
        report = make(view)
        if output.plot:
            progress.report("drawing the plot")
            if image := report.plot(output.plot):
                parcel.add(image, output.plot)
                parcel.notes = image.notes
        progress.report("writing the result")
        _add_report(parcel, report, format, path)
        if path or format in ("csv", "tsv"):
            parcel.notes = [*report.notes, *report.cautions(), *parcel.notes]
        elif report.exit_status == 2 and (format == "json" or report.tells_cautions_apart):
            parcel.notes = report.cautions()
        parcel.exit_status = report.exit_status

    deliver(output, pack)


def deliver(output: Output, pack: Callable[[Parcel], None]) -> None:
    """Every command writes through here. `pack` does the work, and fills the parcel."""
    output.check_destinations()
    with interrupts.tidying_first(), Drafts() as files:
        parcel = Parcel(files)
        in_background(lambda: pack(parcel))
        output.check_destinations()  # the work may have been long
        if parcel.print_out:
            with _until_the_reader_leaves():
                parcel.print_out()
                sys.stdout.flush()
        files.publish()
    faults.tell(*dict.fromkeys(parcel.notes))
    sys.exit(parcel.exit_status)


@contextmanager
def _until_the_reader_leaves() -> Iterator[None]:
    """`| head` is no fault: the plot and the exit status are still owed."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second on Windows
            raise
        streams.give_up_on(sys.stdout)


def _add_report(parcel: Parcel, report: "Report", format: str, path: str | None) -> None:
    if format == "npz" and path:
        import numpy as np

        arrays = report.arrays()
        parcel.files.add(path, lambda file: np.savez(file, **arrays))
    elif format in WRITERS:
        writer, blocks = import_module(WRITERS[format]), report.document()
        if format == "table" and path is None:
            parcel.print_out = writer.printer(blocks, report.view.digits, sys.stdout)
        else:
            names = [report.users_words()] if report.view.is_typeset else []
            parcel.add(writer.write(blocks, report.view.digits, *names).encode(), path)
    else:
        from mdpsolve.output.writers import records

        if format == "json":
            text = records.as_json(report.data() | {"notes": list(dict.fromkeys(report.notes))})
        else:
            text = records.as_csv(report.records(), "\t" if format == "tsv" else ",")
        parcel.add(text.encode(), path)
