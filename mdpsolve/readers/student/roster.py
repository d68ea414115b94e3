"""A class list: each student's file, and the settings in which their problem differs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, quote
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.sheets.cells import refuse_brackets
from mdpsolve.readers.sheets.headings import headed, one_of_each
from mdpsolve.readers.syntax.nodes import Node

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


def fault_in_setting(name: str, problems: Sequence["Problem"]) -> InputError | None:
    """None if any of the problems has this setting."""
    fault = InputError(f"there is no problem in which to set {quote(name)}")
    for problem in problems:
        try:
            problem.require_settable(name)
        except InputError as error:
            fault = error
        else:
            return None
    return fault


def read_roster(path: str, problems: Sequence["Problem"]) -> tuple[list[Student], list[str]]:
    """Also notes. A column named after one of the problem's parameters is a setting."""
    sheet = open_sheet(path, limits.ANSWER_BYTES)
    parameters = {key.text for each in problems for key, _ in each.parameter_nodes({})}
    if not sheet.find_header(headed("file")):
        advice = "begin it with a header such as: file,step_reward"
        raise sheet.error("a roster needs a column `file`", advice)
    sheet.require_headings()
    found: dict[str, list[int]] = {}
    for at, heading in enumerate(sheet.header):
        name = heading if heading in parameters else heading.lower().replace(" ", "_")
        found.setdefault(name or str(at), []).append(at)
    positions, students = one_of_each(sheet, found), dict[str, Student]()
    for row in range(len(sheet.columns[0])):
        cells = {name: sheet.node(row, at) for name, at in positions.items()}
        if not (file := cells.pop("file").text):
            raise sheet.error("this row names no file", row=row)
        if file in students:
            raise sheet.error(f"the file {quote(file)} is listed twice", row=row)
        student = Student(file, str(Path(path).parent / file.replace("\\", "/")), {}, {})
        for name, cell in cells.items():
            if cell.text and PERSONAL.fullmatch(name) and name not in parameters:
                student.personal[sheet.header[positions[name]]] = cell.text
            elif cell.text:
                if error := fault_in_setting(name, problems):
                    advice = (
                        f"{error.advice}\nto copy a column to the result, head it id, name or notes"
                    )
                    raise sheet.error(error.cause, advice.strip(), -1, positions[name])
                with cell.blamed():
                    refuse_brackets("" if name == "start" else cell.text)
                student.settings[name] = cell
        students[file] = student
    if not students:
        raise sheet.error("the roster lists no student")
    return list(students.values()), sheet.notes()
