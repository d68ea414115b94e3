"""Cut a line into cells of words, and drop the working that stands before a result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, blame
from mdpsolve.readers.student.answers.markup import plain_lines
from mdpsolve.readers.student.answers.unfolding import with_strips_joined
from mdpsolve.readers.student.answers.vocabulary import ITERATION, SYMBOL, Role, Vocabulary, Word
from mdpsolve.readers.syntax.numbers import has_separating_comma, shows_decimal_commas
from mdpsolve.readers.syntax.text import Origin

BAR, COMMA, EQUALS = "bar", "comma", "equals"
SEPARATOR = re.compile(r"(?P<bar>[|;\t])|(?P<comma>,)|(?P<equals>:?=>?|->|:)")
QUOTED = re.compile(r""""((?:[^"]|"")*)"|'([^']+)'(?=\s*(?:[:,\]}]|$))""")
ARROWS = re.compile(r"[↑↓←→↖↗↙↘⬆⬇⬅➡][↑↓←→↖↗↙↘⬆⬇⬅➡/]*")
# The characters of a word, up to a bracket. A comma between digits is judged later.
PLAIN = re.compile(r"(?:(?!->)[^\s|;,=:()\[\]{}↑↓←→↖↗↙↘⬆⬇⬅➡]|(?<=[0-9]),(?=[0-9]))+")
# Numbers that are no answers: those of a title, and the problem's own.
ASIDE = re.compile(
    r"(?:homework|exercise|problem|question|assignment|sheet|task|part|page|week|hw|ex|group|id|"
    r"date|gamma|γ|discount|noise|slip|alpha|epsilon)[ .:=#]*[0-9](?:[\w./-]|,[0-9])*\)?:?"
    r"|(?:exercise|problem|question|task|part) \(?[a-z]\b\)?:?",
    re.I,
)
LIST_MARK = re.compile(r"\s*\(?([0-9]{1,2}|[a-z])[.)] +(?=[^\W\d]|\()")
OPERATORS = ("+", "-", "*", "/")


class Cell(NamedTuple):
    text: str
    words: list[Word]


class Line(NamedTuple):
    text: str
    cells: list[Cell]  # just one, where only spaces separate
    origin: Origin
    number: int
    source: str

    @property
    def words(self) -> list[Word]:
        return [word for cell in self.cells for word in cell.words]

    def place(self, word: Word | None = None) -> Place:
        if not self.origin.text:
            return Place(self.origin.name)
        column = max(self.source.find(word.text), 0) if word else 0
        return Place(self.origin.name, self.number + 1, column + 1, self.source)

    def error(self, cause: str, advice: str = "", word: Word | None = None) -> InputError:
        return InputError(cause, advice, self.place(word))


class Token(NamedTuple):
    """A word's text, or else a separator."""

    text: str
    separator: str = ""
    is_quoted: bool = False
    is_spaced: bool = False  # whether a space follows


def read_lines(origin: Origin, vocabulary: Vocabulary) -> list[Line]:
    cutter = _Cutter(vocabulary, shows_decimal_commas(origin.text))
    sources, lines = origin.text.split("\n"), []
    texts = list(plain_lines(origin.text))
    if vocabulary.model.grid:
        texts = with_strips_joined(texts, vocabulary.model.grid)
    is_csv = any(_is_unbroken(text) and cutter.has_bare_commas(text) for _, text in texts)
    for number, text in texts:
        line = Line(text, [], origin, number, sources[number])
        with blame(line.place):
            lines.append(line._replace(cells=cutter.cells(text, is_csv and _is_unbroken(text))))
    return lines


def _is_unbroken(text: str) -> bool:
    """Whether nothing but commas could separate anything in it."""
    return "," in text and not re.search(r"[\s|;=:]", text.strip())


class _Cutter:
    def __init__(self, vocabulary: Vocabulary, decimal_commas: bool) -> None:
        self.vocabulary, self.decimal_commas = vocabulary, decimal_commas

    def word(self, text: str) -> Word:
        return self.vocabulary.word(text, self.decimal_commas)

    def has_bare_commas(self, text: str) -> bool:
        return self._has_bare_commas(list(self._tokens(text)))

    def cells(self, text: str, is_csv: bool) -> list[Cell]:
        if (mark := LIST_MARK.match(text)) and self.word(mark[1]).state is None:
            text = text[mark.end() :]
        if text.lstrip().startswith("|"):
            text = text.strip()[1:].removesuffix("|")
        tokens = list(self._tokens(text))
        if is_csv or self._has_bare_commas(tokens):
            tokens = self._split_at_commas(tokens)
        groups = _split(tokens, BAR if _has_bars(tokens) else COMMA)
        return [self._cell(group, len(groups) > 1) for group in groups]

    def _cell(self, tokens: list[Token], in_table: bool) -> Cell:
        text = " ".join(token.text for token in tokens)
        if len(tokens) > 1 and SYMBOL.fullmatch(text) and not self.vocabulary.is_name(text):
            word = self.word(text)  # such as "policy 1"
            if word.label and self.word(tokens[0].text).label:
                return Cell(text, [word])
        return Cell(text, self._words(tokens, in_table))

    def _words(self, tokens: list[Token], has_sums: bool) -> list[Word]:
        has_sums = has_sums or any(token.separator == EQUALS for token in tokens)
        words = []
        for clause in _split(tokens, BAR, COMMA):
            sides = [self._side(side, has_sums) for side in _split(clause, EQUALS)]
            if len(sides) > 1:
                sides[-1] = self._with_sign_joined(sides[-1])
            for word in _without_working(sides):
                if (
                    word.is_unknown
                    and not word.fault
                    and re.fullmatch(r"[(\[{].*[)\]}]", word.text)
                ):
                    words += self._inside(word.text[1:-1], has_sums)
                elif word.role is not Role.FILLER:
                    words.append(word)
        return words

    def _with_sign_joined(self, result: list[Word]) -> list[Word]:
        """After an equals sign, `- 0.5` is negative."""
        if len(result) > 1 and result[0].text == "-" and result[1].number:
            return [self.word("-" + result[1].text), *result[2:]]
        return result

    def _inside(self, text: str, has_sums: bool) -> list[Word]:
        tokens = list(self._tokens(text))
        if not re.search("[ ;]", text.strip()) or self._has_bare_commas(tokens):
            tokens = self._split_at_commas(tokens)
        return self._words(tokens, has_sums)

    def _side(self, tokens: list[Token], has_sums: bool) -> list[Word]:
        """The words on one side of an equals sign, where 1 + 2 is one word."""
        words: list[Word] = []
        position = 0
        while position < len(tokens):
            end = position + 1
            first = self.word(tokens[position].text)
            may_be_operand = _is_working(first) or first.label
            while has_sums and may_be_operand and end + 1 < len(tokens):
                if tokens[end].text not in OPERATORS:
                    break
                end += 2
            words.append(self.word(" ".join(token.text for token in tokens[position:end])))
            position = end
        return words

    def _has_bare_commas(self, tokens: list[Token]) -> bool:
        """Whether commas with no space after them separate here, as they do in a CSV."""
        is_bare = (token.separator == COMMA and not token.is_spaced for token in tokens[:-1])
        if any(is_bare) and not _has_bars(tokens):
            return True
        return any(
            has_separating_comma(token.text) or not re.match("[-+.]?[0-9]", token.text)
            for token in tokens
            if self._holds_loose_comma(token)
        )

    def _holds_loose_comma(self, token: Token) -> bool:
        return (
            "," in token.text
            and not (token.separator or token.is_quoted or re.search(r"[(\[{]", token.text))
            and not self.vocabulary.is_name(token.text)
        )

    def _split_at_commas(self, tokens: list[Token]) -> list[Token]:
        split = []
        for token in tokens:
            if self._holds_loose_comma(token):
                for part in token.text.split(","):
                    split += [Token(part), Token(",", COMMA)]
                split.pop()
            else:
                split.append(token)
        return split

    def _tokens(self, text: str) -> Iterator[Token]:
        closing, start = _closing_brackets(text), 0
        while start < len(text):
            if end := self._end_of_name(text, start):
                yield Token(text[start:end], is_quoted=True)
            elif quoted := QUOTED.match(text, start):
                end = quoted.end()
                if inside := (quoted[1] or quoted[2] or "").replace('""', '"').strip():
                    yield Token(inside, is_quoted=True)
            elif separator := SEPARATOR.match(text, start):
                end = separator.end()
                yield Token(
                    separator[0], separator.lastgroup or "", is_spaced=text.startswith(" ", end)
                )
            elif arrows := ARROWS.match(text, start):
                end = arrows.end()
                is_pointer = arrows[0] == "→" and self._points_to_answer(text, start, end)
                yield Token(arrows[0], EQUALS if is_pointer else "")
            elif (end := self._end_of_word(text, start, closing)) > start:
                is_name = self.vocabulary.is_name(text[start:end].partition(",")[0])
                aside, iteration = ASIDE.match(text, start), ITERATION.match(text, start)
                if aside and aside.end() >= end and not is_name:
                    end = aside.end()
                else:
                    if iteration and (not is_name or text[start].isdecimal()):
                        end = max(end, iteration.end())
                    yield Token(self._without_full_stop(text[start:end]))
            else:
                end = start + 1  # a space, or a bracket whose partner is on another line
            start = end

    def _without_full_stop(self, text: str) -> str:
        is_sentence_end = re.search(r"(?:[.,][0-9]+|[^\W\d]{2}|\))\.$", text)
        return text[:-1] if is_sentence_end and not self.vocabulary.is_name(text) else text

    def _points_to_answer(self, text: str, start: int, end: int) -> bool:
        """Whether this → means "gives". In a grid it is mostly a move."""
        if not self.vocabulary.model.grid:
            return True
        return text[:start].rstrip().endswith(")") and bool(re.match(r" +[^\s(|]", text[end:]))

    def _end_of_name(self, text: str, start: int) -> int:
        """Where a name that holds spaces or signs ends, if one starts here; else 0."""
        for length in self.vocabulary.awkward_lengths:
            end = start + length
            ends_word = end == len(text) or (end < len(text) and text[end] in " \t|;,=:)]}")
            if ends_word and self.vocabulary.is_name(text[start:end]):
                return end
        return 0

    def _end_of_word(self, text: str, start: int, closing: dict[int, int]) -> int:
        """A word runs on through its brackets, as V(cool) and max(2, 2.75) do."""
        end = start
        while True:
            if end in closing:
                group = text[end : closing[end] + 1]
                is_number = bool(re.fullmatch("[-+0-9.,/]+", text[start:end]))
                if is_number and re.search(r"[^-+*/0-9.,() ]", group) and self.word(group).actions:
                    return end  # 2.75(fast)
                end = closing[end] + 1
            elif plain := PLAIN.match(text, end):
                end = plain.end()
            else:
                return end


def _closing_brackets(text: str) -> dict[int, int]:
    """For the position of each opening bracket, that of its partner."""
    closing, opened = {}, []
    for bracket in re.finditer(r"[()\[\]{}]", text):
        if bracket[0] in "([{":
            opened.append(bracket.start())
            limits.require(len(opened), limits.NESTING, "brackets within brackets")
        elif opened:
            closing[opened.pop()] = bracket.start()
    return closing


def _has_bars(tokens: list[Token]) -> bool:
    return any(token.separator == BAR for token in tokens)


def _split(tokens: list[Token], *separators: str) -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.separator in separators:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _without_working(sides: list[list[Word]]) -> list[Word]:
    """Of `label = working = result`, the label and the result."""
    kept: list[Word] = []
    has_state = False
    for index, side in enumerate(sides[:-1]):
        if not side:
            continue
        first, last = side[0], side[-1]
        if index == 0:
            if len(side) > 1 and _is_working(last) and not _is_number_of_state(side):
                side = side[:-1]
        elif len(side) == 1:
            if _is_working(first) and (has_state or first.state is None):
                continue
        elif _is_working(first) and not _starts_next_answer(side):
            continue
        kept += [*side[:-1], side[-1]._replace(before_equals=True)]
        has_state = has_state or any(word.names_state for word in kept[-len(side) :])
    return kept + sides[-1]


def _is_working(word: Word) -> bool:
    return bool(word.number) or (
        word.is_unknown and not word.is_spoilt_label and not word.text.isalpha()
    )


def _is_number_of_state(side: list[Word]) -> bool:
    """As the 5 is in `state 5 = 0.3`."""
    return side[-1].state is not None and not any(word.names_state for word in side)


def _starts_next_answer(side: list[Word]) -> bool:
    """As `2.75 warm` does in `cool = 2.75 warm = 1.75`, even where the state is misspelt."""
    first, last = side[0], side[-1]
    if last.label:  # 1 + 0.5 V(cool) is a product
        return bool(first.number) and " " not in first.text and len(side) <= 3
    return bool(first.number) and (last.state is not None or not _is_working(last))
