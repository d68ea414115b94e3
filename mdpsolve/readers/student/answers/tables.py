"""Rows under a header, and boards in the shape of the grid."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mdpsolve.display import pictures
from mdpsolve.errors import InputError, quote
from mdpsolve.model.layout import Variables
from mdpsolve.readers.student.answers.blanks import Index, Kind
from mdpsolve.readers.student.answers.markup import Line
from mdpsolve.readers.student.answers.statements import SEPARATORS, under
from mdpsolve.readers.student.answers.vocabulary import (
    DECIMAL,
    ITERATIONS,
    Label,
    Vocabulary,
    typed_number,
)

# The headings of the columns that hold no answers. Those with a name say what their row is about.
KEYS = {
    "state": r"states?|cells?|s|s ?[\\/] ?a|state ?[\\/] ?action",
    "table": rf"[kint]|{ITERATIONS}",
    "next_state": r"next(?:[ _]state)?|s'",
    "remark": r"notes?|comments?|remarks?|delta|δ|change|residual|count|seen|(?:old|current) .*",
}
NUMBERED = re.compile(r"([^\W\d_]+)\.? ([0-9]{1,6})")  # such as Iteration 2, in any language
SPACES = ("  ", " ")


class Cell(NamedTuple):
    """A piece of text that should be an answer, and all that is said about it."""

    text: str
    label: Label
    doubt: str = ""


def separators(text: str) -> list[str]:
    """Those that may separate the cells of this line, the likeliest first."""
    return [*(each for each in "\t|;," if each in text), *SPACES]


def split(text: str, separator: str, vocabulary: Vocabulary) -> list[str]:
    if separator == " ":
        return [word for word in vocabulary.token.findall(text) if word not in SEPARATORS]
    if separator == "  ":
        return re.split(r"\s{2,}", text.strip())
    text = text.removeprefix("|").removesuffix("|")
    cell = rf' *"(?:[^"]|"")*+"|\([^()]*+\)|[^{separator}]'
    cells = [
        each.strip()
        for each in re.findall(rf"((?:{cell})*+){'[' + separator + ']'}", text + separator)
    ]
    return [each[1:-1].replace('""', '"') if each[:1] == '"' else each for each in cells]


class Header:
    """For each column, either what its cells name or the label of its answers."""

    def __init__(self, names: list[str], separator: str, heading: Label, words: Vocabulary) -> None:
        self.names, self.separator, self.heading, self.words = names, separator, heading, words
        self.keys: dict[int, str] = {}
        self.labels: dict[int, Label] = {}
        self.doubts: dict[int, str] = {}

    def states_across(self) -> bool:
        """A row may begin with what it holds, such as V_2, an iteration or an action."""
        states = {at: self.words.state(name) for at, name in enumerate(self.names) if name}
        self.labels = {at: Label(state=s) for at, s in states.items() if s is not None}
        first = min(self.labels, default=0)
        if first:
            self.keys = {first - 1: "label"}
            self.heading = under(self.heading, self.words.label(self.names[first - 1]) or Label())
        has_corner = first > 0 and bool(self.names[first - 1])
        if not has_corner and all(typed_number(self.names[at]) for at in self.labels):
            is_whole = len(self.labels) >= max((~self.words.model.terminal).sum(), 3)
            if not is_whole or [*self.labels.values()] != sorted(set(self.labels.values())):
                return False
        return len(self.labels) > 1 and all(at in self.labels or at == first - 1 for at in states)

    def states_down(self) -> bool:
        names, words, layout = self.names, self.words, self.words.model.layout
        for at, name in enumerate(names):
            is_action = at > 0 and words.action(name) is not None
            for key, pattern in KEYS.items():
                if re.fullmatch(pattern, name, re.I) and not is_action:
                    self.keys[at] = "remark" if key in self.keys.values() else key
        if isinstance(layout, Variables):
            variables = [*layout.ranges, *layout.action_columns()]
            if names[:3] == ["state", "value", "action"]:  # our own CSV repeats the variables
                self.keys |= dict.fromkeys(range(len(names))[3 : 3 + len(variables)], "remark")
            elif names[0] == ",".join(layout.ranges):
                self.keys[0] = "state"
            names = [name if name != layout.action else "action" for name in names]
        is_named = "state" in self.keys.values()
        if not is_named:
            corner = next((at for at, name in enumerate(names) if name), 0)
            corner -= corner > 0 and bool(self._label(corner, names[corner]))
            self.keys[corner] = "state"
            if label := words.label(names[corner]):
                self.heading, is_named = under(self.heading, label), label.kind is Kind.Q
        for at, name in enumerate(names):
            if at not in self.keys and (name or at > min(self.keys)):
                label = self._label(at, name) or (words.as_label(name) if is_named else None)
                if label is None and words.state(name) is not None:
                    return False
                if label is None:
                    self.doubts[at] = f"the column {quote(name)} may hold something else"
                self.labels[at] = label or Label()
        if any(
            each.kind in (Kind.Q, Kind.PROBABILITY) and each.action is None
            for each in self.labels.values()
        ):
            for at in [at for at, each in self.labels.items() if each.kind is Kind.ACTION][:1]:
                self.keys[at] = "action"
                del self.labels[at]
        numbered = [each.table for each in self.labels.values() if each.table and each.table.number]
        for at, each in self.labels.items():  # a column of actions belongs to the latest values
            if each.kind is Kind.ACTION and each.table is None and numbered:
                self.labels[at] = each._replace(table=max(numbered, key=lambda t: t.number or 0))
        # Any two words of a title could pass for a header, if spaces alone separated them.
        is_clear = is_named or self.separator not in SPACES
        known = 0 if "table" in self.keys.values() else len(self.labels) - len(self.doubts)
        is_known = known > 1 or (known == len(self.labels) and not self._corner)
        return bool(self.labels) and (is_clear or is_known)

    @property
    def _corner(self) -> str:
        """The heading of the states."""
        return next((self.names[at] for at, key in self.keys.items() if key == "state"), "")

    def _label(self, at: int, name: str) -> Label | None:
        action, numbered = self.words.action(name), NUMBERED.fullmatch(name)
        if re.fullmatch("[0-9]{1,6}", name) and (action is None or self.heading.kind is not Kind.Q):
            if action is not None or not re.fullmatch(f"|{KEYS['state']}", self._corner, re.I):
                self.doubts[at] = f"the column {name} may not be an iteration"
            return Label(table=Index(int(name)))
        if (label := self.words.label(name)) and (
            action is None or self.heading.kind is not Kind.Q
        ):
            return label
        if action is not None:
            return Label(Kind.Q, action=action)
        return Label(table=Index(int(numbered[2]))) if numbered else None

    def row(self, text: str) -> list[Cell] | None:
        """None unless the line has a cell under each heading, and its keys are understood."""
        width = len(self.names)
        for separator in SPACES if self.separator in SPACES else [self.separator]:
            cells = split(text, separator, self.words)
            if separator not in SPACES:
                cells = (cells + [""] * width)[: max(width, len(cells))] if len(cells) > 1 else []
                cells = cells if any(cells[width:]) else cells[:width]
            elif self.labels.get(width - 1, Label()).kind is Kind.ACTION and len(cells) > width:
                cells[width - 1 :] = [" ".join(cells[width - 1 :])]  # actions that tie
            if len(cells) == width and (label := self._about(cells)) is not None:
                return [
                    Cell(cells[at], under(label, own), self.doubts.get(at, ""))
                    for at, own in self._with_row(label)
                ]
        return None

    def _with_row(self, row: Label) -> Iterator[tuple[int, Label]]:
        for at, own in self.labels.items():
            yield at, own._replace(state=row.state) if own.state is None else own

    def _about(self, cells: list[str]) -> Label | None:
        words, label = self.words, self.heading
        for at, key in self.keys.items():
            text, own = cells[at], None
            if key == "remark":
                continue
            if key in ("table", "label") and re.fullmatch("[0-9]{1,6}", text):
                is_action = key == "label" and label.kind is Kind.Q and words.actions(text)
                own = None if is_action else Label(table=Index(int(text)))
            if key == "label" and not own:
                own = self._label(at, text) if text else Label()
            elif key in ("state", "action", "next_state"):
                own = words.named(key, text)
            if own is None:
                return None
            label = under(label, own)
        return label

    def is_understood(self, cells: list[Cell]) -> bool:
        """With a separator, one answer will do, since a spoilt cell cannot shift the others."""
        understood = [_is_answer(cell, self.words) for cell in cells if cell.text]
        return all(understood) if self.separator in SPACES else any(understood) or not understood


def _is_answer(cell: Cell, words: Vocabulary) -> bool:
    with suppress(InputError):
        words.entries(cell.text, cell.label)
        return True
    return False


def header(text: str, below: str, heading: Label, words: Vocabulary) -> Header | None:
    """A line is a header only if the line below it is a row of its table."""
    for separator in separators(text):
        names = split(text, separator, words)
        for at in reversed(range(1, len(names))) if separator == " " else ():
            both = " ".join(names[at - 1 : at + 1])  # such as `new action`
            if words.label(both) and not words.label(names[at - 1]) or names[at - 1] == "old":
                names[at - 1 : at + 1] = [both]
        while names and not names[-1]:
            names.pop()
        is_number = (DECIMAL.fullmatch(n) and words.state(n) is None for n in names)
        if len(names) < 2 or any(
            is_it and not n.isdecimal() for is_it, n in zip(is_number, names, strict=True)
        ):
            continue
        for with_corner in (names, ["", *names]):
            for orientation in (Header.states_down, Header.states_across):
                found = Header(with_corner, separator, heading, words)
                cells = found.row(below) if orientation(found) else None
                if cells and found.is_understood(cells):
                    return found
    return None


def board(lines: Sequence[Line], label: Label, words: Vocabulary) -> list[list[Cell]] | None:
    """The cells of each line of a board that begins here. The line of an axis has none.

    Rows may be labelled, and the columns' labels may stand above or below. With both, the board
    may be a strip of some columns only.
    """
    states, row_names, column_names = pictures.state_grid(words.model)
    height, column_names = len(row_names), [name.lstrip("+") for name in column_names]

    def axis(at: int) -> list[int]:
        names = re.split(r"[\s|;,+]+", lines[at].text.strip(" \t|;,+")) if at < len(lines) else []
        names = names[1:] if names and re.fullmatch(r"\w+[\\/]\w+", names[0]) else names
        first = column_names.index(names[0]) if names and names[0] in column_names else 0
        is_axis = names == column_names[first : first + len(names)]
        return list(range(first, first + len(names))) if is_axis else []

    for top in (1, 0) if axis(0) else (0,):
        texts = [_without_brackets(line.text) for line in lines[top : top + height]]
        for separator in separators(texts[0]) if len(texts) == height else ():
            rows = [split(text, separator, words) for text in texts]
            if all(
                len(text) == len(column_names) and not re.search(r"[\d ]", text) for text in texts
            ):
                rows = list(map(list, texts))  # arrows with no spaces between them
            if len(set(map(len, rows))) > 1:
                continue
            while rows[0] and not any(row[0] for row in rows):  # a spreadsheet's margins
                rows = [row[1:] for row in rows]
            while len(rows[0]) > len(column_names) and not any(row[-1] for row in rows):
                rows = [row[:-1] for row in rows]
            shown = axis(0 if top else height)
            columns, order = shown or list(range(len(column_names))), list(range(height))
            firsts = [row[0] if row else "" for row in rows]
            if len(rows[0]) == len(columns) + 1 and firsts in (row_names, row_names[::-1]):
                rows, order = [row[1:] for row in rows], list(map(row_names.index, firsts))
            elif len(rows[0]) != len(column_names) or len(columns) != len(column_names):
                continue
            cells = [
                [
                    Cell(text, label._replace(state=state))
                    for text, state in zip(row, states[at, columns].tolist(), strict=True)
                    if state >= 0
                ]
                for at, row in zip(order, rows, strict=True)
            ]
            spoilt = [sum(not _is_answer(cell, words) for cell in row) for row in cells]
            if separator == SPACES[0] and any(spoilt):
                continue  # single spaces may separate the cells that ran together
            if all(2 * count < max(len(row), 1) for count, row in zip(spoilt, cells, strict=True)):
                return [[], *cells] if top else [*cells, []] if shown else cells
    return None


def _without_brackets(text: str) -> str:
    """A row of a matrix, as Python or Matlab prints it."""
    is_row = re.fullmatch(r"[(\[ ]*\[.*[ ,].*\][\]), ]*", text) and text.count("[") < 4
    return text.strip("()[], ") if is_row and not re.match(r"\[\S+\] ", text) else text
