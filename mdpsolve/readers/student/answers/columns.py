"""A table's header, and what it says about each cell of the rows beneath it."""

from collections.abc import Iterator
from typing import NamedTuple

from mdpsolve.errors import listing, quote
from mdpsolve.model.columns import action_columns, state_columns
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.labels import Index, Label
from mdpsolve.readers.student.answers.lines import Cell, Line
from mdpsolve.readers.student.answers.sheet import Quantity
from mdpsolve.readers.student.answers.vocabulary import Role, Word


class Column(NamedTuple):
    name: str
    label: Label | None = None
    role: Role | None = None

    @property
    def is_unknown(self) -> bool:
        return self.label is None and self.role is None


class Header(NamedTuple):
    columns: list[Column]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns if column.name]

    @property
    def has_states_across(self) -> bool:
        return any(each.label and each.label.state is not None for each in self.columns)

    @property
    def is_binding(self) -> bool:
        """Whether a row that does not fit would lose a label, were it read by itself."""
        return any(
            each.role is Role.ITERATIONS
            or (each.label and each.label != Label(each.label.quantity))
            for each in self.columns
        )

    def without_variables(self, model: Model) -> "Header":
        """Our own CSV has a column for each variable, and one may well be called q or u."""
        if [column.name for column in self.columns[:3]] != ["state", "value", "action"]:
            return self
        variables = {*state_columns(model), *action_columns(model)}
        rest = [
            Column(each.name, role=Role.REMARKS) if each.name.rstrip("_") in variables else each
            for each in self.columns[3:]
        ]
        return Header([*self.columns[:3], *rest])

    def state_cell(self, line: Line) -> Cell | None:
        """In a row with separators, the cell that is meant to name its state."""
        if len(line.cells) == 1 or self.has_states_across:
            return None
        fitted = self.fit(line) or []
        return next((cell for column, cell in fitted if column.role is Role.STATES), None)

    def fit(self, line: Line) -> list[tuple[Column, Cell]] | None:
        """Each cell with its column. A row may begin with a label that has none above it."""
        named = [column for column in self.columns if column.name]
        if len(line.cells) > 1:
            width = max(len(self.columns), 1 + _last_filled(line.cells))
            if len(line.cells) >= len(self.columns) == width:
                return list(zip(self.columns, line.cells, strict=False))
        filled = [cell for cell in line.cells if cell.words]
        if len(filled) == 1:
            filled = cells_by_spaces(line.words)
        for cells in (filled, _with_ties_joined(line.words), _with_rest_in_last(filled, named)):
            begins_with_label = bool(cells) and cells[0].words[0].label is not None
            lacks_corner = named[0].label is not None and named[0].label.state is not None
            if len(cells) == len(named) and not (begins_with_label and lacks_corner):
                return list(zip(named, cells, strict=True))
            if len(cells) == len(named) + 1 and named[0].label:
                return list(zip([Column(""), *named], cells, strict=True))
        return None


def _last_filled(cells: list[Cell]) -> int:
    return max((index for index, cell in enumerate(cells) if cell.words), default=0)


def cells_by_spaces(words: list[Word]) -> list[Cell]:
    """A cell for each word, but an action in brackets stays with the number before it."""
    cells: list[Cell] = []
    for word in words:
        if cells and word.actions and word.text.startswith("(") and cells[-1].words[0].number:
            cells[-1].words.append(word)
        else:
            cells.append(Cell(word.text, [word]))
    return cells


def _with_ties_joined(words: list[Word]) -> list[Cell]:
    """The actions that end a line share its last cell."""
    cells = cells_by_spaces(words)
    while len(cells) > 2 and all(c.words[0].actions and not c.words[0].number for c in cells[-2:]):
        cells[-2].words.extend(cells.pop().words)
    return cells


def _with_rest_in_last(cells: list[Cell], columns: list[Column]) -> list[Cell]:
    """Under a last heading for actions, even numbers that run past it are ties."""
    last, label = len(columns) - 1, columns[-1].label
    words = [word for cell in cells[last:] for word in cell.words]
    if label and label.quantity is Quantity.ACTION and words and all(w.actions for w in words):
        return [*cells[:last], Cell(cells[last].text, words)]
    return cells


def as_header(line: Line, below: Line | None) -> Header | None:
    cells = line.cells if len(line.cells) > 1 else cells_by_spaces(line.words)
    if len(cells) < 2 or below is None or not below.words:
        return None
    if any(word.number for word in line.words):
        return _numbered_header(cells, below)
    if any(word.before_equals and not word.role for word in line.words):
        return None
    columns = [_column(cell, prefers_action=_is_row_of_q(below)) for cell in cells]
    labels = [column.label for column in columns if column.label]
    has_key = any(column.role is Role.STATES for column in columns)
    if len(line.cells) == 1 and not has_key and any(each.is_unknown for each in columns[1:]):
        return None  # a sentence
    states = [label for label in labels if label.state is not None]
    actions = [label for label in labels if label.action is not None and label.state is None]
    if actions and (states or not _is_row_of_q(below)):
        return None  # a policy
    if states:
        are_different = len(set(states)) == len(states) > 1
        return Header(columns) if are_different and not below.words[0].names_state else None
    if has_key or len(labels) > 1 or (labels and len(line.cells) > 1 and _names_row(below)):
        return Header(columns) if _names_row(below) or has_key else None
    return None


def _names_row(line: Line) -> bool:
    return any(word.state is not None for word in line.words[:2])


def _is_row_of_q(line: Line) -> bool:
    first, *rest = line.words
    is_named = first.names_state or (first.state is not None and len(rest) > 1)
    return is_named and any(word.number for word in rest)


def _column(cell: Cell, prefers_action: bool = False) -> Column:
    """An action may be named after the state that it leads to."""
    label, role = None, None
    for word in cell.words:
        if word.label and (word.label != Label(Quantity.VALUE) or not _is_move(word)):
            label = (label or Label()).then(word.label)
        elif word.state is not None and not (prefers_action and word.actions):
            label = (label or Label()).then(Label(state=word.state))
        elif len(word.actions) == 1:
            label = (label or Label()).then(Label(Quantity.Q, action=word.actions[0]))
        elif word.role in (Role.STATES, Role.ITERATIONS, Role.REMARKS):
            role = word.role
    return Column(cell.text, label, None if label else role)


def _is_move(word: Word) -> bool:
    """In a grid v is an arrow and u is up, while the capitals name values."""
    return bool(word.actions) and word.text.islower()


def _numbered_header(cells: list[Cell], below: Line) -> Header | None:
    """Numbers across the top are states, actions or iterations. The first column tells which."""
    start = next(i for i, cell in enumerate(cells) if any(word.number for word in cell.words))
    margin, across = cells[:start], cells[start : _last_filled(cells) + 1]
    if any(cell.words for cell in margin[:-1]):
        return None
    corner = _column(margin[-1]) if margin else Column("")
    if any(len(cell.words) != 1 or not cell.words[0].number for cell in across):
        return None
    words, first = [cell.words[0] for cell in across], below.words[0]
    if len({word.text for word in words}) < max(len(words), 2) or first.role is Role.STATES:
        return None
    is_q = corner.label == Label(Quantity.Q)
    if corner.name and not (corner.role or is_q):
        return None
    if len(below.words) < 2 or (not corner.name and len(below.words) != len(words) + 1):
        return None
    are_rows_states = first.names_state or (
        first.state is not None and (is_q or corner.role is Role.STATES)
    )
    labels: list[Label]
    if are_rows_states and corner.role is not Role.ITERATIONS and all(w.actions for w in words):
        labels = [Label(Quantity.Q, action=word.actions[0]) for word in words]
    elif are_rows_states and all(word.whole_number is not None for word in words):
        labels = [Label(table=Index(word.whole_number)) for word in words]
    elif all(word.state is not None for word in words) and (corner.role or first.label):
        labels = [Label(state=word.state) for word in words]
    else:
        return None
    columns = [Column(word.text, label) for word, label in zip(words, labels, strict=True)]
    return Header([Column(cell.text) for cell in margin] + columns)


class Row(NamedTuple):
    """A line beneath a header."""

    line: Line
    label: Label  # what its own cells say about the others
    answers: list[tuple[Column, Cell]]
    unmarked: list[str]  # the columns that hold no answers


def labelled_row(model: Model, header: Header, line: Line) -> Row | None:
    """None where the line does not fit beneath the header."""
    if (fitted := header.fit(line)) is None:
        return None
    label = Label()
    answers: list[tuple[Column, Cell]] = []
    others: list[tuple[Column, Cell]] = []
    has_key = any(column.role is Role.STATES for column in header.columns)
    for column, cell in fitted:
        if not cell.words:
            continue
        is_first = not (answers or others) and label == Label()
        if column.label and not (is_first and _is_corner(column, cell)):
            answers.append((column, cell))
        elif column.role is Role.REMARKS:
            others.append((column, cell))
        elif column.role or (is_first and not has_key):
            label = label.then(column.label or Label())
            if (own := _row_label(header, column, cell)) is None:
                return None
            label = label.then(own)
        else:
            others.append((column, cell))
    if label.state is None and not header.has_states_across:
        return None
    unmarked = []
    for column, cell in others:
        if column.role is Role.REMARKS or _holds_no_answer(model, label, line, column, cell):
            unmarked.append(column.name)
        else:
            answers.append((column, cell))
    return Row(line, label, answers, unmarked)


def _is_corner(column: Column, cell: Cell) -> bool:
    """A first column headed V or Q may hold the rows' labels."""
    assert column.label
    word = cell.words[0]
    is_label = word.names_state or (word.label is not None and not word.actions)
    if column.label.quantity is Quantity.Q and word.actions and not word.number:
        is_label = True
    return column.label.state is None and column.label.action is None and is_label


def _row_label(header: Header, column: Column, cell: Cell) -> Label | None:
    label = Label()
    for word in cell.words:
        counts = header.has_states_across or column.role is Role.ITERATIONS
        if counts and word.whole_number is not None:
            label = label.then(Label(table=Index(word.whole_number)))
        elif word.state is not None and not header.has_states_across:
            label = label.then(Label(state=word.state))
        elif len(word.actions) == 1 and header.has_states_across and not word.text.isupper():
            label = label.then(Label(Quantity.Q, action=word.actions[0]))
        elif word.label:
            label = label.then(word.label)
        elif word.role is not Role.STATES:
            return None
    return label


def _holds_no_answer(model: Model, label: Label, line: Line, column: Column, cell: Cell) -> bool:
    """Text, a row's number, or a variable of the state or the action, as our own CSV has."""
    if not any(word.is_answer for word in cell.words):
        return True
    if column.name in ("", "#") and cell.words[0].whole_number is not None:
        return cell.words[0] is line.words[0]
    if label.state is None or model.grid or model.layout is None:
        return False
    names = [model.states[label.state], *(word.text for word in line.words if word.actions)]
    return cell.text in _parts(names) and len(line.cells) > 3


def _parts(names: list[str]) -> Iterator[str]:
    for name in names:
        yield from name.strip("()").split(",")


def misfit(header: Header, line: Line) -> str:
    if header.fit(line) is None:
        return f"this row does not have one cell under each of {listing(header.names)}"
    return f"{quote(line.words[0].text)} does not say which state or iteration this row is for"
