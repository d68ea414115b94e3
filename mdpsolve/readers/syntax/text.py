"""A file's text, and places in it."""

import math
import os
import re
import sys
from collections.abc import Callable
from typing import NamedTuple

from charset_normalizer import from_bytes

from mdpsolve import inputs
from mdpsolve.errors import InputError, Place, TooLarge, closest, quote
from mdpsolve.model.names import composed

# In order of preference: nearly any bytes are valid Windows-1252.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
STANDARD_INPUT = "-"


class Origin(NamedTuple):
    """A file and its text, or an option, which has none."""

    name: str
    text: str = ""
    notes: tuple[str, ...] = ()  # what was assumed in decoding it
    aside: str = ""  # for the messages of a part that is repeated, such as " (for j = 3)"
    # In a sheet a column is the position of a cell, and this finds the cell's place.
    locate: Callable[[int, int], Place] | None = None

    @property
    def is_option(self) -> bool:
        return not (self.text or self.locate)

    def line(self, number: int) -> str:
        lines = self.text.split("\n", number + 1)
        return lines[number] if number < len(lines) else ""

    def place(self, line: int, column: int = 0) -> Place:
        """Lines and columns count from 0 here."""
        if self.locate and line >= 0:
            return self.locate(line, column)
        if not self.text or line < 0:
            return Place(self.name, aside=self.aside)
        return Place(self.name, line + 1, column + 1, self.line(line), self.aside)

    def place_at(self, offset: int) -> Place:
        column = offset - self.text.rfind("\n", 0, offset) - 1
        return self.place(self.text.count("\n", 0, offset), column)


def unreadable(path: str, error: OSError) -> InputError:
    from pathlib import Path  # which takes longer to import than a small problem takes to read

    advice = ""
    if isinstance(error, FileNotFoundError) and Path(path).parent.is_dir():
        match = closest(Path(path).name, (each.name for each in Path(path).parent.iterdir()))
        advice = f"did you mean {quote(str(Path(path).with_name(match)))}?" if match else ""
    return InputError(f"cannot read this file: {error.strerror}", advice, Place(path))


def read(path: str, limit: int) -> Origin:
    return decoded("<stdin>" if path == STANDARD_INPUT else path, read_bytes(path, limit))


def read_bytes(path: str, limit: int) -> bytes:
    try:
        if path == STANDARD_INPUT:
            inputs.remember(sys.stdin.buffer)
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as file:
                inputs.remember(file)
                data = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    except ValueError:
        raise InputError(f"{quote(path)} is not a file name") from None
    if len(data) > limit:
        raise TooLarge(f"the file is larger than the limit of {limit:,} bytes", "", Place(path))
    return data


def decoded(name: str, data: bytes) -> Origin:
    readings = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    text = "\0" if reading is None else str(reading)
    if "\0" in text:
        raise InputError(
            "this is not text in UTF-8, UTF-16 or Windows-1252",
            "save it as plain text in UTF-8; from a spreadsheet, as CSV or .xlsx",
            Place(name),
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```"):  # copied from a page of Markdown, fences and all
        text = re.sub(r"(?m)^```\w* *$", "", text)
    notes = []
    if reading is not None and reading.encoding == "cp1252":
        word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
        notes.append(
            f"{os.path.basename(name)} is not Unicode, so it was read as Windows-1252. If "
            f"{quote(word[0] if word else name)} looks wrong, save it as UTF-8."
        )
    return Origin(name, composed(text), tuple(notes))
