"""Tell what kind of line this is: a remark, a row of the grid, or one that names its state."""

import re

from mdpsolve.errors import InputError, closest
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.labels import Index, Label
from mdpsolve.readers.student.answers.lines import ASIDE, Cell, Line
from mdpsolve.readers.student.answers.positions import is_compact_row
from mdpsolve.readers.student.answers.vocabulary import Role, Vocabulary, Word

# A line with this many words that mean nothing here is a sentence. With a full stop, one fewer.
SENTENCE = 3


def is_comment(line: Line) -> bool:
    """A state may be named #1, and a Markdown heading is a comment too."""
    first = line.words[0]
    return line.text.lstrip().startswith(("#", "%", "//")) and first.state is None


def is_word_and_answer(line: Line) -> bool:
    words = line.words
    return len(words) == 2 and words[0].is_unknown and words[1].is_answer and not is_comment(line)


def is_remark(model: Model, line: Line, after_answers: bool) -> bool:
    """Never true of a line that names a state and gives an answer, however badly."""
    words, first = line.words, line.words[0]
    unknown = [word for word in words if word.is_unknown]
    # In a grid U and V may be moves, but here they head a table.
    answers = [word for word in words if word.is_answer and not word.label]
    if any(word.is_spoilt_label for word in unknown):
        return False
    if first.label and first.before_equals and any(re.search("[0-9]", w.text) for w in unknown):
        return False
    has_full_stop = re.search(r"[^\W\d]\.\s*$", line.text)
    is_sentence = len(unknown) >= (SENTENCE - 1 if has_full_stop else SENTENCE)
    if not answers:
        if first.names_state and any(word.actions for word in words[1:]):
            return False
        is_spoilt = bool(unknown) or any(word.role is Role.BLANK for word in words)
        return is_sentence or not (first.names_state and is_spoilt)
    is_title = ASIDE.search(line.text) and not any(word.names_state for word in words)
    if is_title and first.actions and not (after_answers or _has_decimals(answers)):
        return True  # "Exercise 2", where exercise is an action too
    if not unknown or first.state is not None or any(map(_surely_names_state, words)):
        return False
    if is_sentence:
        return True
    if not first.is_unknown or first.fault:
        return False
    if not model.grid and closest(first.text, model.states):
        return False
    return not (after_answers or _has_decimals(answers))


def table_announced(line: Line) -> Index | None:
    """The first that a remark names, unless as the source of another, as in "from U_1"."""
    for word in line.words:
        if word.text.lower() in ("from", "use", "uses", "used", "using"):
            break
        if word.label and word.label.table and word.label.state is None:
            return word.label.table
    return None


def _surely_names_state(word: Word) -> bool:
    """The "a" of a sentence need not be the state A."""
    return word.names_state and (word.before_equals or word.text != "a")


def _has_decimals(words: list[Word]) -> bool:
    return any(word.number and not word.text.isdecimal() for word in words)


def leading_label(model: Model, line: Line) -> tuple[Label, list[Word]]:
    """The label of a row of the grid, as in `U_2 = [[0.5, ...`, and the words after it."""
    first, *rest = line.words
    if first.label and (first.before_equals or not first.actions):
        return first.label, rest
    return Label(), line.words


def is_grid_row(model: Model, line: Line, rows_above: int, below: Line | None) -> bool:
    if not model.grid or not line.words or any(word.names_state for word in line.words):
        return False
    height, width = model.grid.frame.rows, model.grid.frame.columns
    if rows_above % height == 0 and _heads_numbers(line, below):
        return False
    if is_compact_row(line, model.grid):
        return True
    _, words = leading_label(model, line)
    if any(word.label and not word.actions for word in words) or not words:
        return False
    if len(words) == 1 and words[0].label and width > 1:
        return False
    filled = sum(word.is_answer or word.role is Role.BLANK for word in words)
    unknown = sum(word.is_unknown for word in words)
    if words[0].is_spoilt_label or (unknown >= SENTENCE and unknown > filled):
        return False
    if len(words) != width:
        return 2 * filled > len(words) and any(w.is_answer and not w.label for w in words)
    is_prose = words[0].text.startswith("#") and unknown > 1
    return rows_above % height > 0 or _has_decimals(words) or (2 * filled >= width and not is_prose)


def _heads_numbers(line: Line, below: Line | None) -> bool:
    """A lone V or U above a number is no arrow, even in a grid of one column."""
    first, *rest = line.words
    is_lone_label = not rest and first.label and first.text.isupper()
    return bool(is_lone_label and below and below.words and below.words[0].number)


def with_state_joined(vocabulary: Vocabulary, line: Line, width: int) -> Line:
    """Where a CSV has 3,3 without its quotes, the cells are one again, so that `width` remain."""
    size = _state_size(vocabulary.model)
    if size < 2 or len(line.cells) != width + size - 1:
        return line
    parts = [cell.text for cell in line.cells[:size]]
    if not all(re.fullmatch("-?[0-9]+", part) for part in parts[:-1]):
        return line
    name, *rest = line.cells[size - 1].words or [Word("")]
    word = vocabulary.word(f"({','.join([*parts[:-1], name.text])})", False)
    if word.state is None and word.fault is None:
        return line
    return line._replace(cells=[Cell(word.text, [word, *rest]), *line.cells[size:]])


def _state_size(model: Model) -> int:
    """How many numbers name a state."""
    name = model.states[0]
    return name.count(",") + 1 if name.startswith("(") else 1


def with_numbered_states_named(
    vocabulary: Vocabulary, lines: list[Line]
) -> tuple[list[Line], InputError | None]:
    """Mark the first number of `3,3 0.87` or `50 0.4` as a state, where it is no value itself.

    Also gives the fault to raise, should lines that were read as a grid's rows turn out wrong.
    """
    model, ambiguity = vocabulary.model, None
    named = [_as_named(vocabulary, line) for line in lines]
    if model.grid:
        # In a narrow grid such a line may as well be a row. Rows rarely name different cells.
        width, height = model.grid.frame.columns, model.grid.frame.rows
        rows = [i for i, line in enumerate(lines) if _could_be_row(line, width)]
        states = {each.words[0].state if (each := named[i]) else None for i in rows}
        are_rows = None in states or len(states) < len(rows)
        if not are_rows and len(rows) == height and not any(_is_no_row(lines[i]) for i in rows):
            are_rows = True
            ambiguity = lines[rows[0]].error(
                "these lines could be the rows of the grid, or cells with their values",
                "write a cell in brackets, as in (1,2), or a decimal with a point",
            )
        if are_rows:
            for index in rows:
                named[index] = None
    return [each or line for each, line in zip(named, lines, strict=True)], ambiguity


def _is_no_row(line: Line) -> bool:
    """Beside a decimal point or an action, the comma of 1,2 is not a decimal comma."""
    first, *rest = line.words
    return "," in first.text and any("." in w.text or (w.actions and not w.number) for w in rest)


def _could_be_row(line: Line, width: int) -> bool:
    words = line.words
    if not words or not words[0].number or any(word.before_equals for word in words):
        return False
    if len(words) > 2 and words[1].number and words[2].actions and not words[2].number:
        return False  # a value and its action
    return len(words) == width or (len(words) == width + 1 and words[0].text.isdecimal())


def _as_named(vocabulary: Vocabulary, line: Line) -> Line | None:
    """The line with its first number as a state, if one answer follows that."""
    for width in (1, 2, 3):
        joined = with_state_joined(vocabulary, line, width)
        if joined is not line and _is_one_answer(joined.words[1:]):
            return joined
    words = [word for word in line.words if word.role is not Role.STATES]
    if not words or not words[0].number or not _is_one_answer(words[1:]):
        return None
    if line.text.lstrip().startswith(("[", "(")):
        return None  # a vector
    if len(words) < len(line.words) and not any("." in word.text for word in words):
        return None  # a header, as in `state 0 1`
    first = words[0]
    if first.state is None:
        if _state_size(vocabulary.model) != 2 or not re.fullmatch(r"[1-9]\d*,\d", first.text):
            return None
        first = vocabulary.word(f"({first.text})", False)  # with the fault of a cell off the grid
    first = first._replace(text=words[0].text, before_equals=True)
    index, cell = next(each for each in enumerate(line.cells) if words[0] in each[1].words)
    named = cell._replace(words=[first, *cell.words[cell.words.index(words[0]) + 1 :]])
    return line._replace(cells=[*line.cells[:index], named, *line.cells[index + 1 :]])


def _is_one_answer(words: list[Word]) -> bool:
    """A value, an action, or one of each."""
    if len(words) < 2:
        return bool(words)
    numbers = [word for word in words if word.number and not word.actions]
    return (
        len(numbers) <= 1
        and all(word.is_answer for word in words)
        and (len(words) == 2 or not any(word.number and word.actions for word in words))
    )
