"""The options that say what to write and where, and the checks that come before any work."""

import os
import re
import sys
from collections.abc import Collection
from importlib.util import find_spec
from typing import NamedTuple
from unicodedata import normalize

from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import InputError, Place, missing_extra, quote
from mdpsolve.inputs import identity

FORMAT_OF_EXTENSION = {
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".npz": "npz",
}
PLAIN_TEXT = ("", ".txt", ".text", ".log", ".out", ".output", ".dat", ".tmp")
PLOTS = (".png", ".svg", ".pdf")
# Programs open these by their extension, and could make nothing of any --format.
NEVER_TEXT = frozenset(
    {*PLOTS, ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".eps", ".ps"}
    | {".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".ods", ".ppt", ".pptx", ".odp"}
    | {".xml", ".ipynb", ".zip", ".gz", ".bz2", ".xz", ".tar", ".7z"}
    | {".npy", ".mat", ".pkl", ".pickle", ".parquet", ".feather", ".h5", ".hdf5", ".rds"}
    | {".db", ".sqlite"}
)


def extension(path: str | None) -> str:
    """Empty for the likes of run_0.5 and mktemp's tmp.Xa3kd9fjE1, whose dots name no format."""
    suffix = os.path.splitext(path or "")[1].lower()
    return suffix if suffix in NEVER_TEXT or re.fullmatch(r"\.[a-z][a-z0-9]{0,7}", suffix) else ""


class Output(NamedTuple):
    path: str | None = None
    format: str | None = None
    digits: int = 4
    q: bool = False
    plot: str | None = None
    title: str | None = None
    axes: str | None = None
    where: tuple[str, ...] = ()

    @property
    def destination(self) -> str | None:
        """None for standard output."""
        return None if self.path == "-" else self.path

    @property
    def chosen_format(self) -> str:
        return self.format or FORMAT_OF_EXTENSION.get(extension(self.destination), "table")

    @property
    def for_people(self) -> bool:
        return self.chosen_format == "table" or self.is_typeset

    @property
    def is_typeset(self) -> bool:
        return self.chosen_format in ("markdown", "latex", "html")

    @property
    def plot_options(self) -> PlotOptions:
        def tidy(text: str) -> str:
            return normalize("NFC", text.strip())

        axes = [] if self.axes is None else [tidy(name) for name in self.axes.split(",")]
        if len(axes) > 2:
            raise InputError("a plot has one or two axes", "--where fixes others", Place("--axes"))
        where = []
        # A comma parts two settings only before a name, so that z=0,5 is one half.
        for setting in (each for text in self.where for each in re.split(",(?=[^,]*=)", text)):
            name, equals, value = setting.partition("=")
            if not equals:
                raise InputError("expected NAME=VALUE", "for example, stock=3", Place("--where"))
            where.append((tidy(name), tidy(value)))
        names = [*axes, *(name for name, _ in where)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{quote(twice[0])} is given twice in --axes and --where")
        return PlotOptions(self.title, tuple(axes), tuple(where))

    def check_report_extension(self, has_arrays: bool) -> None:
        suffix, place = extension(self.destination), Place(self.destination or "")
        if suffix == ".npz" and not has_arrays:
            raise InputError(
                "only the numbers of vi, pi, evaluate and solve can be written as .npz",
                "use .json or .csv",
                place,
            )
        if suffix == ".npz" and self.format:
            raise InputError("an .npz file holds arrays, so it takes no --format", "", place)
        advice = f"use .txt, .json, .csv, .tsv, {'.npz, ' if has_arrays else ''}.html, .md or .tex"
        if suffix in PLOTS:
            advice += "; pictures are drawn by --plot"
        elif suffix not in NEVER_TEXT:
            if self.format or suffix in FORMAT_OF_EXTENSION or suffix in PLAIN_TEXT:
                return
            advice += ", or say with --format what the file is to hold"
        raise InputError(f"-o cannot write a result as a {suffix} file", advice, place)

    def check_extension(self, what: str, fitting: Collection[str]) -> None:
        """For the commands that write one kind of text, whatever the file is called."""
        suffix = extension(self.destination)
        misleading = {*NEVER_TEXT, *FORMAT_OF_EXTENSION, ".mdp", ".pomdp"} - set(fitting)
        if suffix in misleading:
            raise InputError(
                f"-o cannot write {what} as a {suffix} file",
                f"use {' or '.join(fitting)}",
                Place(self.destination or ""),
            )

    def check_destinations(self) -> None:
        for path in (self.destination, self.plot):
            if path is not None:
                from mdpsolve.output.saving import require_writable

                require_writable(path)
        if self.plot is None:
            if self.title is not None or self.axes is not None or self.where:
                raise InputError("--title, --axes and --where are for a plot", "add --plot FILE")
            return
        if extension(self.plot) not in PLOTS:
            raise InputError("a plot is a .png, .svg or .pdf file", "", Place(self.plot))
        if _is_one_file(self.plot, self.destination):
            raise InputError(
                "the plot and the result would both be written to this file",
                "give each a name of its own",
                Place(self.plot),
            )
        if find_spec("matplotlib") is None:
            raise missing_extra("--plot", "plot")


def _is_one_file(plot: str, destination: str | None) -> bool:
    try:
        result = os.stat(sys.stdout.fileno() if destination is None else destination)
        return identity(os.stat(plot), plot) == identity(result, destination)
    except OSError:  # one of them does not exist yet
        return destination is not None and os.path.realpath(plot) == os.path.realpath(destination)
