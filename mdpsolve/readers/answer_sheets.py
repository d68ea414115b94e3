"""Read a student's answers: tables in a grid's shape, arrows, or lines of state and value."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress

from mdpsolve import limits
from mdpsolve.answers import Answer, Sheet
from mdpsolve.errors import InputError, Place, quote
from mdpsolve.layout import GridLayout
from mdpsolve.model import Model
from mdpsolve.readers import cell_text, text
from mdpsolve.readers.cell_text import Row
from mdpsolve.readers.context import number
from mdpsolve.readers.expression import TYPOGRAPHY
from mdpsolve.readers.policies import moves_in
from mdpsolve.readers.text import blame

SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
HEADING = re.compile(
    r"[#*\s]*(?:[UV]_?\{?|k\s*=?\s*|(?:iteration|sweep|step)\s*)([0-9]{1,6})\}?[\s:=*;,]*", re.I
)
DECIMAL = re.compile(r"[-+]?[0-9]*(?:[.,]([0-9]*))?(?:e([-+]?[0-9]+))?(%?)", re.I)
NUMERIC = re.compile(r"[-+]?(?:[.,]?[0-9].*|inf|infinity|∞)", re.I)
UTILITY_OF = re.compile(r"[UV]_?\{?([0-9]{0,6})\}?\*?\s*(\(.*\))", re.I)
VALUE_HEADINGS = ("value", "utility", "u", "v", "action")
SURE_DECIMAL_COMMA = re.compile(r"(?<![0-9,(])0,[0-9]")


def from_options(values: Sequence[str], model: Model, k: int | None) -> list[Sheet]:
    reader, answers = _Reader(model, " ".join(each.rpartition("=")[2] for each in values)), {}
    with blame(Place("--value")):
        for each in values:
            state, equals, value = each.rpartition("=")
            if not equals:
                raise InputError(
                    f"expected STATE=NUMBER, found {quote(each)}", "for example, --value 3,3=0.79"
                )
            index = model.find_state(state)
            if index in answers:
                raise InputError(f"the state {model.states[index]} is given twice")
            if (answer := reader.answer(value.strip(), index)) is None:
                raise InputError(f"{quote(value)} is not a number or an action")
            answers[index] = answer
    return [Sheet(k, answers)]


def from_file(path: str, model: Model, k: int | None) -> list[Sheet]:
    origin = text.read(path, limits.ANSWER_BYTES)
    blocks: list[tuple[int | None, list[Row]]] = [(None, [])]
    for line, typed in enumerate(origin.text.split("\n")):
        if heading := HEADING.fullmatch(typed.translate(SUBSCRIPTS)):
            blocks.append((int(heading[1]), []))
        elif not cell_text.is_blank(typed):
            blocks[-1][1].append(Row(typed, origin, line))
    reader = _Reader(model, origin.text)
    with blame(origin.place(-1)):
        if len(blocks) > 1 and 0 < len(blocks[0][1]) < 4:
            try:
                reader.sheets(*blocks[0])
            except InputError:
                blocks.pop(0)  # a name and a title, above the first heading
        sheets = [sheet for label, rows in blocks if rows for sheet in reader.sheets(label, rows)]
        if not any(sheet.answers for sheet in sheets):
            raise InputError(
                "there are no answers here",
                "type a table in the grid's shape, or lines of state and value",
            )
        return _numbered(sheets, k)


def _numbered(sheets: list[Sheet], k: int | None) -> list[Sheet]:
    """Tables without headings are the iterations that end at U_k, or else U_1, U_2 and so on."""
    labels = [sheet.k for sheet in sheets]
    if any(label is not None for label in labels):
        if len(set(labels)) < len(labels):
            raise InputError(
                "two tables have the same heading, or none", "head them U_1, U_2 and so on"
            )
        if k is not None and k not in labels:
            raise InputError(f"-k asks for U_{k}, but no table has that heading", "leave out -k")
        return sorted(sheets, key=lambda sheet: float("inf") if sheet.k is None else sheet.k)
    if len(sheets) == 1:
        return [sheets[0]._replace(k=k)]
    first = 1 if k is None else k - len(sheets) + 1
    if first < 0:
        raise InputError(f"there are {len(sheets)} tables, which is too many for -k {k}")
    return [sheet._replace(k=first + index) for index, sheet in enumerate(sheets)]


def _under_header(rows: list[Row]) -> list[Row]:
    """A spreadsheet's rows as `state<tab>value`, if a header names those two columns."""
    for index, row in enumerate(rows[:5]):
        for separator in ",;\t|":
            names = [name.strip(' "').lower() for name in row.text.split(separator)]
            if "state" in names and (
                value := next((n for n in VALUE_HEADINGS if n in names), None)
            ):
                below, columns = rows[index + 1 :], (names.index("state"), names.index(value))
                cells = (
                    next(csv.reader([each.text[:9000]], delimiter=separator)) for each in below
                )
                return [
                    each._replace(text="\t".join(line[c].strip() or "?" for c in columns))
                    if len(line) == len(names)
                    else each
                    for each, line in zip(below, cells, strict=True)
                ]
    return rows


class _Reader:
    def __init__(self, model: Model, everything: str) -> None:
        self.model = model
        self.decimal_commas = bool(SURE_DECIMAL_COMMA.search(everything))

    def answer(self, typed: str, state: int) -> Answer | None:
        """None for a word or a `?`, which leaves the cell out."""
        model, plain = self.model, typed.translate(TYPOGRAPHY).strip('"')
        if not NUMERIC.fullmatch(plain):
            names = moves_in(plain) if model.grid else [plain]
            actions = [model.actions.find(name) for name in names]
            if not actions or None in actions or model.terminal[state]:
                return None
            if model.grid and model.grid.kind(state).terminal:
                return None
            return Answer(typed, actions=tuple(each for each in actions if each is not None))
        if not re.search("[0-9]", plain):
            return Answer(typed, float("-inf" if plain[0] == "-" else "inf"))
        value = number(plain.replace(",", ".") if self.decimal_commas else plain)
        if not (form := DECIMAL.fullmatch(plain)):
            return Answer(typed, value)
        decimals = len(form[1] or "") - int(form[2] or 0) + 2 * len(form[3])
        whole = not (form[1] or form[2] or form[3])
        return Answer(typed, value, 10.0 ** -min(max(2 if whole else decimals, -100), 200))

    def sheets(self, label: int | None, rows: list[Row]) -> list[Sheet]:
        grid = self.model.grid
        if grid is None:
            return self.lines(label, rows)
        with suppress(InputError):
            table_of_two = grid.frame.coordinates == "index" and grid.frame.columns == 2
            if not (table_of_two and len(rows) == grid.frame.rows):
                return self.lines(label, rows)
        if _under_header(rows) is not rows or (
            sum(
                bool(re.match(r"\W*(?:[UV]\S*?)?\(\s*\d+\s*,\s*\d+\s*\)", row.text)) for row in rows
            )
            > len(rows) / 2
        ):
            return self.lines(label, rows)
        return self.tables(label, rows, grid)

    def lines(self, label: int | None, rows: list[Row]) -> list[Sheet]:
        by_k: dict[int | None, dict[int, Answer]] = {}
        rows = _under_header(rows)
        for index, row in enumerate(rows):
            try:
                with blame(row.place()):
                    k, state, answer = self.line(row.text)
            except InputError:
                if (
                    not by_k and index < min(3, len(rows) - 1) and self.is_title(row.text)
                ) or row.text.lstrip().startswith("#"):
                    continue
                raise
            answers = by_k.setdefault(label if k is None else k, {})
            if state in answers:
                raise row.error(
                    f"{self.model.states[state]} is given twice",
                    "head each iteration U_1, U_2 and so on",
                )
            if answer:
                answers[state] = answer
        if not by_k:
            raise InputError("there are no answers here")
        return [Sheet(k, answers) for k, answers in by_k.items()]

    def is_title(self, typed: str) -> bool:
        first = re.split(r"[\s=:;|]|,(?![0-9])", typed.strip(' "|'))[0]
        with suppress(InputError):
            return self.model.find_state(first.strip('"')) is None
        return not re.search(r"[0-9][.,][0-9]|=", typed)

    def line(self, typed: str) -> tuple[int | None, int, Answer | None]:
        """Try each place where the state might end, since names and numbers may hold commas."""
        typed, fault = typed.translate(SUBSCRIPTS).strip(" \t|;,")[:500], None
        for gap in re.finditer(r"\s*[=:;|,\t]\s*|\s+", typed):
            name, value, k = typed[: gap.start()].strip('"'), typed[gap.end() :].strip(), None
            if not value or re.search(r"[\s=;|]", value):
                continue
            if (utility := UTILITY_OF.fullmatch(name)) and self.model.states.find(name) is None:
                k, name = int(utility[1]) if utility[1] else None, utility[2][1:-1]
            try:
                state = self.model.find_state(name)
                answer = self.answer(value, state)
            except InputError as error:
                fault = fault or error
                continue
            if answer or value == "?":
                return k, state, answer
        raise fault or InputError("expected a state and its value", "for example, A 0.5")

    def tables(self, label: int | None, rows: list[Row], grid: GridLayout) -> list[Sheet]:
        frame = grid.frame
        axis = [str(frame.column_label(column)) for column in range(frame.columns)]

        def is_data(row: Row) -> bool:
            cells = re.split(r"[\s|;,]+", row.text.translate(TYPOGRAPHY).strip(" \t|;,"))
            filled = sum(
                bool(NUMERIC.fullmatch(c) or moves_in(c) or set(c) <= set("?#T^v<>↑↓←→"))
                for c in cells
            )
            return 2 * filled > len(cells) or len(cells) == frame.columns and filled > 0

        if len(rows) % frame.rows:
            rows = [
                row for row in rows if re.findall(r"[^\s|;,]+", row.text) != axis and is_data(row)
            ] or rows
        arrows = not any(re.search("[0-9]", row.text) for row in rows)
        rows = cell_text.split(rows, empty="?", compact=arrows and frame.columns > 1)
        labelled = (
            row.cells[:1] == [str(frame.row_label(i % frame.rows))] for i, row in enumerate(rows)
        )
        if all(labelled) and all(len(row.cells) == frame.columns + 1 for row in rows):
            rows = [row._replace(cells=row.cells[1:]) for row in rows]
        count = max(len(rows) // frame.rows, 1) if len(rows) % frame.rows == 0 else 1
        sheets = []
        for part in (
            [rows]
            if count == 1
            else (rows[i : i + frame.rows] for i in range(0, len(rows), frame.rows))
        ):
            cell_text.require_shape(part, frame.rows, frame.columns, "the table")
            sheets.append(Sheet(label, self.table(part, grid)))
        return sheets

    def table(self, rows: list[Row], grid: GridLayout) -> dict[int, Answer]:
        answers = {}
        for row, states in zip(rows, grid.state_at.tolist(), strict=True):
            for column, (typed, state) in enumerate(zip(row.cells, states, strict=True)):
                if state < 0:
                    continue
                try:
                    answer = self.answer(typed, state)
                except InputError as error:
                    raise row.error(error.cause, error.advice, column) from None
                kind = grid.kind(state)
                # Figures label a terminal with its reward, as in +1, where its value is 0.
                is_label = (
                    answer and re.fullmatch("[-+−][0-9]+", typed) and answer.value == kind.reward
                )
                if answer and not (is_label and kind.terminal and grid.reward_on == "entering"):
                    answers[state] = answer
                elif not (answer or kind.terminal or kind.jump or kind.send) and re.search(
                    "[0-9]", typed
                ):
                    raise row.error(
                        f"{quote(typed)} is not a number", "write ? to leave a cell out", column
                    )
        return answers
