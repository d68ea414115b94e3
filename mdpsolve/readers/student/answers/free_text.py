"""Free text, line by line. A line fits one rule of the grammar, or is left for a person."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from mdpsolve import limits
from mdpsolve.display import pictures
from mdpsolve.errors import InputError, Place, blame, closest, listing, quote
from mdpsolve.readers.student.answers import tables
from mdpsolve.readers.student.answers.blanks import Entry, Index, Kind, Submission
from mdpsolve.readers.student.answers.markup import Line, plain, plain_lines
from mdpsolve.readers.student.answers.statements import (
    MAY_BE_A_VALUE,
    statements,
    subject,
    under,
    vector,
)
from mdpsolve.readers.student.answers.tables import NUMBERED, Cell, Header
from mdpsolve.readers.student.answers.vocabulary import ITERATIONS, Label, Vocabulary, typed_number
from mdpsolve.readers.syntax.text import Origin

NOT_UNDERSTOOD = "this line is not understood, and may hold an answer"
BETWEEN_LABELS = re.compile(r" *[,:] *| (?:that gave|for|of|after|at|in|with) ", re.I)
AFTER_A_HEADING = re.compile(r", from which .*| \(continued\)|[:=. \t;,|]+$")
LABEL_FIRST = re.compile(r"([^=:]{1,30}?) *[=:] *(\S.*)")
REMARK = re.compile(r"\s#\s*(?=[^\W\d])")  # at the end of a line
NUMBER = re.compile(r"(?<![\w.,(])-?\d+(?:[.,/]\d+)?")
# The returns, targets, errors and traces of learning, with nothing but arithmetic after them.
WORKING = re.compile(
    r"(?:- )?(?:G|target|mean Q|δ|delta|[ez])(?:_?[0-9]+)?(?:\(.{1,300}\))? *[=←]"
    r"(?:[-+*/^()=.,… 0-9e]|more)+"
)
# What our own sentences say about a run.
OUR_FIGURES = re.compile(
    r"(?:at most|change below|down to|policy) \S+(?: ?\* ?10\S+|.*(?:gamma|γ).*)?|[0-9.]{1,9}e-\d+"
    r"|\b(?:within|took|rounds?|alpha|lambda|epsilon|[αλε]) (?:= )?[0-9]\S*|\(1 - gamma"
    rf"|[0-9][0-9,]{{0,12}} (?:{ITERATIONS})|[UV]_[0-9]+ is (?:only|what.*)|adds 1 |start from 0"
    r"|(?:[<>]=|[lg]eq) [0-9]+: .*"
)


def read_text(
    origin: Origin,
    words: Vocabulary,
    kind: Kind | None = None,
    our_notes: Iterable[str] = (),
    is_learning: bool = False,
) -> Submission:
    """`kind` is what the numbers are unless the text says otherwise.

    `our_notes` are sentences that our own output may hold, and that a student may paste with it.
    """
    lines = plain_lines(origin.text)
    working = {line for line in lines if is_learning and WORKING.fullmatch(line.text)}
    reader = _Reader([line for line in lines if line not in working], words, Label(kind))
    reader.passed += working
    at = 0
    while at < len(reader.lines):
        at += reader.read(at)
        limits.require(len(reader.others), limits.STRAY_LINES, "lines that hold no answer")
    return reader.submission(origin.notes, our_notes)


def read_options(options: Sequence[str], words: Vocabulary) -> Submission:
    """Answers such as `3,3=0.79`, one in each option."""
    entries = []
    with blame(Place("--value")):
        for number, option in enumerate(options, 1):
            name, equals, typed = (plain(part).strip() for part in option.rpartition("="))
            if not equals:
                advice = "for example, --value 3,3=0.79"
                raise InputError(f"expected STATE=NUMBER, found {quote(option)}", advice)
            label = subject(name, words) or Label(state=words.model.find_state(name))
            entries += [e._replace(line=number, doubt="") for e in words.entries(typed, label)]
    return Submission(entries, {}, is_file=False)


class _Reader:
    def __init__(self, lines: list[Line], words: Vocabulary, heading: Label) -> None:
        self.lines, self.words, self.heading = lines, words, heading
        self.header: Header | None = None
        self.entries: list[Entry] = []
        self.faults: dict[int, str] = {}  # of lines that begin like answers
        self.others: list[tuple[Line, str]] = []  # that fit no rule, and why
        self.passed: list[Line] = []  # that hold no answer, and are listed in a note
        self.last_row = self.first_answer = 0  # numbers of lines
        self.table_of_values: Index | None = None
        self.guessed: dict[Index, Line] = {}  # headings such as Iterazione 2
        self.doubts: dict[int, str] = {}  # by line
        self.board_height = 0
        if pictures.has_board(words.model):
            self.board_height = len(pictures.state_grid(words.model)[1])
        numbered = (NUMBERED.fullmatch(_bare(text)) for text in {line.text for line in lines})
        self.heading_words = Counter(each[1] for each in numbered if each)

    def read(self, at: int) -> int:
        """Gives how many lines were used."""
        number, text = self.lines[at]
        cells = self.header.row(text) if self.header else None
        if self.header and cells is not None and self.header.is_understood(cells):
            self.last_row = number
            self._add_cells(number, cells)
            return 1
        if self._read_heading(self.lines[at]):
            return 1
        first = LABEL_FIRST.fullmatch(text)
        is_of_a_state = self.heading.state is not None and self._is_statement(text)
        label = self.words.label(first[1]) if first and not is_of_a_state else None
        if first and label and label.state is None:
            self._begin(label)
            text = first[2]
        if used := self._read_board(at, text):
            return used
        if text.startswith("#"):
            self.others.append((self.lines[at], NOT_UNDERSTOOD))
        elif not self._read_header(at, text):
            text, *remarks = REMARK.split(text, maxsplit=1)
            self._read_line(self.lines[at], text)
            self.others += [
                (Line(number, each), "this remark may change the answer") for each in remarks
            ]
        return 1

    def _read_heading(self, line: Line) -> bool:
        words, bare = self.words, _bare(line.text)
        labels = [words.label(part) for part in BETWEEN_LABELS.split(bare)]
        numbered = NUMBERED.fullmatch(bare)
        state = words.state(re.sub("(?i)^(?:in )?state |^in ", "", bare))
        if all(label and label.state is None for label in labels):
            first, *others = filter(None, labels)
            self._begin(Label().then(others[0] if others else first).then(first))
        elif state is not None and (line.text.endswith(":") or words.state(bare) is None):
            self.heading, self.header = self.heading._replace(state=state), None
        elif numbered and self.heading_words[numbered[1]] > 1:
            if words.names_in(numbered[1]) != (set(), False):
                return False
            self.guessed[Index(int(numbered[2]))] = line
            self._begin(Label(table=Index(int(numbered[2]))))
        else:
            return False
        return True

    def _begin(self, label: Label) -> None:
        """A heading with no number stays in its iteration, unless that has its values already."""
        table = self.heading.table
        is_over = label.kind is Kind.VALUE and table == self.table_of_values
        self.heading = label if is_over else under(Label(table=table), label)
        self.header = None

    def _read_board(self, at: int, text: str) -> int:
        if not self.board_height:
            return 0
        lines = self.lines[at : at + self.board_height + 1]
        lines[0] = lines[0]._replace(text=text)
        rows = tables.board(lines, self.heading, self.words) or []
        firsts = [line.text.split()[0] for line in lines[: len(rows)]]
        if firsts and all("," in each and self.words.state(each) is not None for each in firsts):
            doubt = "this list of cells could also be a board with decimal commas"
            self.doubts |= {line.number: doubt for line in lines[: len(rows)]}
            return 0
        for line, cells in zip(lines, rows, strict=False):
            self._add_cells(line.number, cells)
        return len(rows)

    def _read_header(self, at: int, text: str) -> bool:
        """One spoilt row must not cost a table its header."""
        is_statement = self._is_statement(text)
        for line in self.lines[at + 1 : at + (4 if re.match(r"\W*state\b", text, re.I) else 2)]:
            if is_statement and ("=" in text or self._is_statement(line.text)):
                break
            found = tables.header(text, line.text, self.heading, self.words)
            if found and not (found.doubts and self._is_in_table(self.lines[at])):
                self.header, self.last_row = found, self.lines[at].number
                self._add(self.last_row, [])
                return True
        return False

    def _is_in_table(self, line: Line) -> bool:
        return bool(self.header) and line.number <= self.last_row + 1

    def _is_statement(self, text: str) -> bool:
        try:
            return bool(statements(text, self.heading, self.words))
        except InputError:
            return False

    def _read_line(self, line: Line, text: str) -> None:
        found, fault = None, ""
        if self._is_in_table(line) and not re.search("[=:>]", text):
            self.last_row = line.number
            self.others.append((line, "this row does not have one answer under each heading"))
            return
        try:
            found = statements(text, self.heading, self.words)
        except InputError as error:
            fault = error.cause
            self._keep_the_number(line, text, fault)
        try:
            found = vector(text, self.heading, self.words) if found is None else found
        except InputError as error:
            self.others.append((line, fault or error.cause))
            return
        if found is not None:
            self._add(line.number, found)
        elif fault and re.search(r"[0-9=]", text) and not text[0].isdigit():
            self.faults[line.number] = fault
        else:
            self.others.append((line, fault or NOT_UNDERSTOOD))

    def _keep_the_number(self, line: Line, text: str, fault: str) -> None:
        """Words that are not understood do not cost the number before them its mark."""
        with suppress(InputError):
            if before := re.match(r"(.*\d),? \D+$", text[:500]):
                found = statements(before[1], self.heading, self.words) or []
                self.entries += [e._replace(line=line.number, doubt=fault) for e in found]
                self.faults |= {line.number: fault} if found else {}

    def _add_cells(self, number: int, cells: list[Cell]) -> None:
        for text, label, doubt in cells:
            try:
                found = self.words.entries(text, label)
            except InputError as error:
                self.faults[number] = error.cause
                continue
            doubt = "" if self.words.actions(text) and not text[:1].isdigit() else doubt
            self._add(number, [entry._replace(doubt=entry.doubt or doubt) for entry in found])

    def _add(self, number: int, entries: list[Entry]) -> None:
        """An action with no number of its own belongs to the values before it."""
        self.first_answer = self.first_answer or number
        for entry in entries:
            if entry.blank.kind is Kind.VALUE:
                self.table_of_values = entry.table
            elif entry.blank.kind is Kind.ACTION and entry.table is None:
                entry = entry._replace(table=self.table_of_values)
            doubt = entry.doubt or self.doubts.get(number, "")
            self.entries.append(entry._replace(line=number, doubt=doubt))

    def submission(self, notes: Sequence[str], our_notes: Iterable[str]) -> Submission:
        unread, passed, model = dict(self.faults), self.passed, self.words.model
        our_title = plain(pictures.summary(model, with_numbers=False).text)
        is_ours = bool(self.lines) and self.lines[0].text.lstrip("# ").startswith(our_title)
        legend = [each.text for each in pictures.legend(model)] if self.board_height else []
        ours = re.sub(r"\W", "", plain("".join([*legend, *model.notes, *our_notes])))
        typed: dict[int, set[str]] = {}
        for entry in self.entries:
            typed.setdefault(entry.blank.state, set()).add(entry.answer.text)
        has_list = any(entry.is_listed for entry in self.entries)
        tables_used = {entry.table for entry in self.entries}
        bare = [(line, NOT_UNDERSTOOD) for n, line in self.guessed.items() if n not in tables_used]
        for line, why in [*self.others, *bare]:
            text = " ".join(line.text.split())
            if re.sub(r"\W", "", text) in ours and len(text) > (3 if is_ours else 20):
                text = ""
            elif is_ours:
                text = "" if line == self.lines[0] else OUR_FIGURES.sub("", text)
            states, names_action = self.words.names_in(text)
            has_number = bool(re.search(r"\d", text))
            if line.number < self.first_answer or text.startswith("#"):
                # A title or a remark, unless it seems to give or to change a state's answer.
                said, adds_action = (
                    set(NUMBER.findall(text)),
                    names_action and len(text.split()) > 2,
                )
                is_unread = any(said - typed.get(each, set()) or adds_action for each in states)
                if has_number or why != NOT_UNDERSTOOD:
                    is_unread |= bool((states | self._misspelt(text)) - typed.keys())
                is_unread |= has_list and len(states) > 1  # it may give the list another order
            else:
                is_unread = has_number or bool(states) or names_action
            if is_unread or self._looks_like_a_row(text):
                unread.setdefault(line.number, why)
            else:
                passed.append(line)
        if passed and not is_ours:
            lines = [f"line {number} ({quote(text)})" for number, text in sorted(passed)]
            notes = [*notes, f"Not read as answers: {listing(lines, 5)}."]
        return Submission(self._settled_entries(), unread, notes)

    def _looks_like_a_row(self, text: str) -> bool:
        """Of a board or a table, or its header. The first cell may be anything."""
        words = self.words
        _, *cells = tables.split(re.split("[=:]", text)[-1], " ", words) or [""]
        long = [each for each in cells if len(each) > 1]
        names = (words.label(n) or words.actions(n) or words.state(n) is not None for n in long)
        has_digit = any(map(str.isdigit, cells))
        return len(cells) > 1 and (all(map(typed_number, long)) or (all(names) and not has_digit))

    def _misspelt(self, text: str) -> set[int]:
        states = self.words.model.states
        name = re.match(r"(?:[UVQ]\w*\()?(\w*)[^\w]*[-0-9]", text)
        match = closest(name[1], states, 0.7) if name else None
        return set() if match is None else {states.index(match)}

    def _settled_entries(self) -> list[Entry]:
        """What only the whole text shows."""
        entries = self.entries
        # Unknown words number iterations only if the same blank comes up under two of them.
        headed = {(each.blank, each.table) for each in entries if each.table in self.guessed}
        if len(headed) == len({blank for blank, _ in headed}):
            entries = [e._replace(table=None) if e.table in self.guessed else e for e in entries]
        doubt = "it is not clear that the heading above numbers an iteration"
        entries = [e._replace(doubt=doubt) if e.table in self.guessed else e for e in entries]
        # Numbers after two actions of one state can only be Q.
        pairs = {each.blank for each in entries if each.doubt == MAY_BE_A_VALUE}
        if len(pairs) > len({blank.state for blank in pairs}):
            entries = [e._replace(doubt="") if e.doubt == MAY_BE_A_VALUE else e for e in entries]
        return entries


def _bare(text: str) -> str:
    return AFTER_A_HEADING.sub("", text[:200].lstrip("# \t;,|"))
