"""A class list: each student's file, and the settings in which their problem differs."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, quote
from mdpsolve.readers.formats.csv_header import SEPARATORS, split_line
from mdpsolve.readers.syntax import text
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.numbers import UNSIGNED
from mdpsolve.readers.syntax.text import Origin

if TYPE_CHECKING:
    from mdpsolve.readers.problem import Problem


# Columns about the student, which are shown and set nothing. Any other must be a setting, since
# passing over a misspelt one would mark the class against the wrong problem.
PERSONAL = re.compile(
    r"(student|first|last|full|sur)?[ _]?(name|id|number)|student|e-?mail|group|section|"
    r"(note|comment|remark)s?"
)


class Student(NamedTuple):
    file: str  # as the roster has it
    path: str
    personal: dict[str, str]
    settings: dict[str, Node]


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_roster(path: str, problem: "Problem") -> list[Student]:
    """A column named after one of the problem's parameters is a setting, whatever its name."""
    parameters = problem.context.parameters
    origin = text.read(path, limits.ANSWER_BYTES)
    header, *rows = _from_header(origin)
    names = header.cells
    folded = [name.lower() for name in names]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            raise InputError(f"two columns are named {quote(name)}", "", origin.place(header.line))
    students: dict[str, Student] = {}
    for line, cells in rows:
        if cells == names:
            continue
        place = origin.place(line)
        filled = {index: cell for index, cell in enumerate(cells) if cell}
        if max(filled) >= len(names) or not all(names[index] for index in filled):
            raise InputError(
                "this row has a cell under no heading",
                "put a number with a decimal comma in quotes, or separate the cells with ;",
                place,
            )
        if not (file := filled.pop(folded.index("file"), "")):
            raise InputError("this row names no file", "", place)
        if file in students:
            raise InputError(f"the file {quote(file)} is listed twice", "", place)
        student = Student(file, str(Path(path).parent / file.replace("\\", "/")), {}, {})
        for index, cell in filled.items():
            if PERSONAL.fullmatch(folded[index]) and names[index] not in parameters:
                student.personal[names[index]] = cell
            else:
                name = (
                    names[index] if names[index] in parameters else folded[index].replace(" ", "_")
                )
                _require_setting(problem, name, origin.place(header.line))
                column = max(origin.line(line).rfind(cell), 0)
                student.settings[name] = setting = Text(cell, origin, line, column)
                if name != "start" and re.fullmatch(rf"\( *{UNSIGNED} *\)", cell):
                    raise setting.error(
                        f"{cell} could be how a spreadsheet writes a number below 0",
                        "write it with a minus, or without the brackets",
                    )
        students[file] = student
    if not students:
        raise InputError("the roster lists no student", "", origin.place(header.line))
    return list(students.values())


def _require_setting(problem: "Problem", name: str, place: Place) -> None:
    try:
        problem.require_settable(name)
    except InputError as error:
        advice = f"{error.advice}\nto copy a column to the result, head it id, name or notes"
        raise InputError(error.cause, advice.strip(), place) from None


def _from_header(origin: Origin) -> list[Row]:
    """The rows that hold something, from the first that has a cell `file`."""
    lines = origin.text.split("\n")
    for first, line in enumerate(lines):
        if "file" not in line.lower():
            continue
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            if "file" in (cell.strip().lower() for cell in split_line(line, separator)):
                return _rows(origin, lines, first, separator)
    raise InputError(
        "a roster needs a column `file`",
        "begin it with a header such as: file,step_reward",
        origin.place(0),
    )


def _rows(origin: Origin, lines: list[str], first: int, separator: str) -> list[Row]:
    rows = []
    for number, line in enumerate(lines[first:], first):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"this is not valid CSV: {error}", "", origin.place(number)) from None
        cells = [cell.strip() for cell in cells]
        if any(cells) and not line.startswith("#"):
            rows.append(Row(number, cells))
    return rows
