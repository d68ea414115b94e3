"""Give every number and action its labels: from its line, its column, its heading or its position.

What cannot be placed is an error if it might be an answer, and is named in a note if not.
"""

from itertools import zip_longest

from mdpsolve.errors import InputError, blame, closest, listing, quote
from mdpsolve.readers.student.answers import columns, positions, shapes
from mdpsolve.readers.student.answers.columns import Header, Row
from mdpsolve.readers.student.answers.labels import Entry, Index, Label
from mdpsolve.readers.student.answers.lines import Line
from mdpsolve.readers.student.answers.positions import Run
from mdpsolve.readers.student.answers.sheet import Quantity, TypedActions, TypedNumber
from mdpsolve.readers.student.answers.vocabulary import Role, Vocabulary, Word

LEAVE_OUT = "write ? to leave an answer out, and begin a remark with #"


class Placer:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.model = vocabulary, vocabulary.model
        self.entries: list[Entry] = []
        self.heading = Label()
        self.entries_above_heading: int | None = None
        self.header: Header | None = None
        self.runs: list[Run] = []
        self.unlabelled_tables = 0
        self.ambiguity: InputError | None = None
        # What was passed over.
        self.remarks: list[Line] = []
        self.unmarked_columns: dict[str, None] = {}
        self.guessed_columns: dict[str, None] = {}
        self.unmarked_words: list[str] = []

    def read(self, lines: list[Line]) -> None:
        lines, self.ambiguity = shapes.with_numbered_states_named(self.vocabulary, lines)
        for line, below in zip_longest(lines, lines[1:]):
            self._read_line(line, below)
        self.place_runs()

    def notes(self) -> list[str]:
        remarks = [f"line {each.number + 1} ({quote(each.text.strip())})" for each in self.remarks]
        passed_over = {
            "Not read as answers": remarks + self.unmarked_words,
            "Columns not marked": [quote(name) for name in self.unmarked_columns if name],
            "Columns taken to hold answers": [quote(name) for name in self.guessed_columns],
        }
        return [f"{what}: {listing(names)}." for what, names in passed_over.items() if names]

    def _read_line(self, line: Line, below: Line | None) -> None:
        is_grid_row = shapes.is_grid_row(self.model, line, len(self.runs), below)
        if not line.words or (shapes.is_comment(line) and not is_grid_row):
            self._read_remark(line)
        elif header := columns.as_header(line, below):
            self.place_runs()
            self.header = header.without_variables(self.model)
        elif self.header and (row := self._row_under(self.header, line)):
            self._read_row(row)
        elif is_grid_row:
            self._read_unnamed(line)
        elif shapes.is_remark(self.model, line, self._has_begun):
            self._read_remark(line)
        else:
            self._require_free_of_header(line)
            self.read_words(line, line.words, Label(state=self.heading.state))

    @property
    def _has_begun(self) -> bool:
        return bool(self.entries or self.runs) or self.heading.state is not None

    def _row_under(self, header: Header, line: Line) -> Row | None:
        speaks_for_itself = any(word.label and word.names_state for word in line.words)
        if speaks_for_itself and not header.has_states_across and len(line.cells) == 1:
            return None  # as V(cool) = 2.75 does
        if not any(word.is_answer or word.state is not None for word in line.words):
            return None
        line = shapes.with_state_joined(self.vocabulary, line, len(header.columns))
        row = columns.labelled_row(self.model, header, line)
        cell = header.state_cell(line)
        if row is None and cell is not None and any(word.is_answer for word in line.words):
            if not cell.text:
                raise line.error("this row names no state")
            with blame(line.place):
                self.vocabulary.state(cell.text)
        return row

    def _require_free_of_header(self, line: Line) -> None:
        header, first = self.header, line.words[0]
        if header and header.is_binding and not first.before_equals:
            if first.is_unknown and not header.has_states_across:
                raise self._unknown(line, first, Label())
            is_terminal = first.state is not None and self.model.terminal[first.state]
            if not is_terminal or any(word.number and word.number.value for word in line.words):
                raise line.error(columns.misfit(header, line), "write ? in an empty cell")

    def _read_remark(self, line: Line) -> None:
        """A line with no answer, which may say what the answers beneath it are."""
        labels = [word.label for word in line.words if word.label and word.label.state is None]
        states = [word.state for word in line.words if word.names_state]
        is_heading = all(word.label or word.role or word.names_state for word in line.words)
        if not is_heading or not line.words or len(states) > 1:
            self.remarks.append(line)
        table = shapes.table_announced(line)
        if self.entries_above_heading == len(self.entries) and not (self.runs or is_heading):
            table = None  # a sentence between a heading and its table does not replace it
        quantities = {label.quantity for label in labels} - {None}
        if table or (is_heading and quantities):
            self.place_runs()
            if not table and quantities == {Quantity.VALUE} and self._has_whole_table():
                table = Index(None, Quantity.VALUE)  # "Utilities" below U_2 heads the solution
            self.header = None
            if table:
                self.entries_above_heading = len(self.entries)
            is_title = any(word.role is Role.ITERATIONS for word in line.words)
            is_plain = is_heading and len(quantities) == 1 and not is_title
            self.heading = Label(
                quantities.pop() if is_plain else None, table or self.heading.table
            )
        if is_heading and len(states) == 1:
            self.heading = self.heading._replace(state=states[0])

    def _has_whole_table(self) -> bool:
        """Whether the numbered table that was last announced has a value for every state."""
        given = {
            label.state
            for label, answer, _ in self.entries
            if label.table == self.heading.table and label.action is None
            if label.quantity is not Quantity.Q and isinstance(answer, TypedNumber)
        }
        states = range(self.model.state_count)
        return bool(self.heading.table) and all(s in given or self._is_terminal(s) for s in states)

    def _read_row(self, row: Row) -> None:
        self.place_runs()
        self.unmarked_columns |= dict.fromkeys(row.unmarked)
        first = len(self.entries)
        for column, cell in row.answers:
            if column.is_unknown:
                self.guessed_columns[column.name] = None
            label = row.label.then(column.label or Label())
            if label.state is None:
                raise row.line.error(f"the column {quote(column.name)} names no state")
            for word in cell.words:
                self._add(row.line, word, _beside_number(label, word, cell.words))
        if row.label.state is None and row.label.action is None:
            self._count_as_table(first)

    def _read_unnamed(self, line: Line) -> None:
        label, words = shapes.leading_label(self.model, line)
        if label != Label():
            self.place_runs()
        self.runs.append(positions.run_of(line, label, words, self.vocabulary))

    def read_words(self, line: Line, words: list[Word], label: Label) -> None:
        """Labels and answers in turn. An answer takes the labels that stand before it."""
        waiting: list[Label] = []  # the others in V(a) = V(b) = 0
        unnamed: list[Word] = []
        answers: list[Word] = []  # those that the present label has had
        for word, after in zip_longest(words, words[1:]):
            is_last = after is None
            if nearer := _as_label(word, label, starts_anew=bool(answers) and not is_last):
                self._add_run(line, label, unnamed)
                is_chained = word.before_equals and word is not words[0] and not answers
                if is_chained and label.state is not None and nearer.state is not None:
                    waiting.append(label)
                label, unnamed, answers = label._replace(action=None).then(nearer), [], []
            elif word.text.startswith("#") and answers:
                self.unmarked_words.append(f"the end of line {line.number + 1}")
                break
            elif word.role is Role.STATES or (word.role is Role.BLANK and word is words[0]):
                continue
            elif word.is_unknown and (label.state is None or word.before_equals):
                raise self._unknown(line, word, Label())
            elif label.state is None:
                unnamed.append(word)
            else:
                self.place_runs()
                answers.append(word)
                for each in (*waiting, _beside_number(label, word, answers)):
                    self._add(line, word, each)
                waiting = []
        self._add_run(line, label, unnamed)

    def _add_run(self, line: Line, label: Label, words: list[Word]) -> None:
        if not words:
            return
        if label != Label():
            self.place_runs()
        self.runs.append(positions.run_of(line, label, words, self.vocabulary))

    def place_runs(self) -> None:
        runs, self.runs = self.runs, []
        if not runs:
            return
        for table in positions.tables_in(self.model, runs):
            first = len(self.entries)
            for run, state, cell in table:
                for word in cell.words:
                    if state == positions.WALL:
                        if word.number and word.number.value:
                            self._pass_over(run.line, word)
                    elif not self._is_mere_word(word):
                        label = runs[0].label._replace(state=state)
                        self._add(run.line, word, _beside_number(label, word, cell.words))
                    elif not self._is_terminal(state):
                        self._pass_over(run.line, word)
            self._count_as_table(first)

    def _pass_over(self, line: Line, word: Word) -> None:
        self.unmarked_words.append(f"{quote(word.text)} in line {line.number + 1}")

    def _is_mere_word(self, word: Word) -> bool:
        """Such as the S of a grid's start."""
        return not word.is_answer and word.role is not Role.BLANK and word.text.isalpha()

    def _count_as_table(self, first: int) -> None:
        """Whole tables that have no label are told apart by their order."""
        self.unlabelled_tables += 1
        index = Index(self.unlabelled_tables, by_order=True)
        self.entries[first:] = [
            entry._replace(label=Label(table=index).then(entry.label))
            for entry in self.entries[first:]
        ]

    def _is_terminal(self, state: int) -> bool:
        grid = self.model.grid
        return bool(grid.kind(state).terminal if grid else self.model.terminal[state])

    def _add(self, line: Line, word: Word, label: Label) -> None:
        assert label.state is not None
        is_terminal = self._is_terminal(label.state)
        label = Label(table=self.heading.table).then(label)
        wanted = label.quantity
        if wanted is None and (self.heading.quantity is not Quantity.ACTION or word.actions):
            wanted = self.heading.quantity
        if word.number and wanted is not Quantity.ACTION:
            self.entries.append(
                Entry(label._replace(quantity=wanted), word.number, line.place(word))
            )
        elif word.actions:
            if not is_terminal:
                answer = TypedActions(word.text.strip("()"), word.actions)
                label = label._replace(quantity=Quantity.ACTION, action=None)
                self.entries.append(Entry(label, answer, line.place(word)))
            elif word.text != "exit":
                self._pass_over(line, word)
        elif word.role is Role.BLANK:
            return
        elif not is_terminal or any(map(str.isdigit, word.text)):
            raise self._unknown(line, word, label)

    def _unknown(self, line: Line, word: Word, label: Label) -> InputError:
        """Why a word cannot stand where it does."""
        if word.fault:
            return line.error(word.fault.cause, word.fault.advice, word)
        try:
            with blame(line.place(word)):
                if word.before_equals or (label.state is None and word is line.words[0]):
                    self.model.find_state(word.text)
                elif label.quantity is Quantity.ACTION:
                    self.model.find_action(word.text)
        except InputError as error:
            return error
        advice = LEAVE_OUT
        if not self.model.grid and (name := closest(word.text, self.model.states)):
            advice = f"did you mean the state {quote(name)}?"
        return line.error(f"{quote(word.text)} is not a number or an action", advice, word)

    def require_no_misspelt_state(self) -> None:
        """`Blatt 4` is a title only if it cannot be the answer that some state lacks."""
        answered = {entry.label.state for entry in self.entries}
        acting = self.model.state_count - int(self.model.terminal.sum())
        if sum(not self.model.terminal[state] for state in answered) >= acting:
            return
        for line in self.remarks:
            if shapes.is_word_and_answer(line) and not self.model.grid:
                raise self._unknown(line, line.words[0], Label())


def _as_label(word: Word, present: Label, starts_anew: bool) -> Label | None:
    """What a word says about the answers after it. It may be an action's name too, or a number."""
    expects_label = word.before_equals or present.state is None
    if word.label and (expects_label or not word.actions):
        return word.label
    if word.state is None or (word.number and not word.before_equals):
        return None
    if expects_label or starts_anew or not word.actions:
        return Label(state=word.state)
    return None


def _beside_number(label: Label, word: Word, together: list[Word]) -> Label:
    """In `0.4 (50)` or `0.4 50`, the second is an action, even if it looks like a number."""
    if len(together) > 1 and together[0].number and word is together[-1] and word.actions:
        return label._replace(quantity=Quantity.ACTION)
    return label
