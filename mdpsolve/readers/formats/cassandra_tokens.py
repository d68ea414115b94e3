"""The tokens of Cassandra's format, in which line breaks mean nothing and # starts a comment."""

import math
import re
from itertools import islice
from typing import Any

from mdpsolve import limits
from mdpsolve.arrays import Numbers, numbers
from mdpsolve.errors import InputError, Place, blame, counted, quote, suggest
from mdpsolve.model.names import Names
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.syntax.numbers import UNSIGNED
from mdpsolve.readers.syntax.text import Origin

# A sign may stand apart from its number.
TOKEN = re.compile(r"#.*|[:*]|[-+−]\s+[0-9.][^\s:*#]*|[^\s:*#]+")
NUMBER = re.compile(rf"[-+−]?\s*{UNSIGNED}")
HEADS = ("discount", "values", "states", "actions", "observations", "start", "t", "o", "r")
EVERY = -1


class Tokens:
    def __init__(self, origin: Origin, exact: bool) -> None:
        self.origin, self.exact = origin, exact
        self.words = [word for word in TOKEN.findall(origin.text) if word[0] != "#"]
        self.at = 0
        self.declared: set[str] = set()  # the names of states, actions and observations
        self._numbers: dict[str, Any] = {}

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def take_if(self, word: str) -> bool:
        """Keywords are lower case. Another case will do, unless that spells a declared name."""
        typed = self.peek()
        if typed != word and (typed.lower() != word or typed in self.declared):
            return False
        self.at += 1
        return True

    def place(self, at: int) -> Place:
        matches = (match for match in TOKEN.finditer(self.origin.text) if match[0][0] != "#")
        index = max(min(at, len(self.words) - 1), 0)
        match = next(islice(matches, index, None), None)
        return self.origin.place_at(match.start() if match else 0)

    def error(self, cause: str, advice: str = "", at: int | None = None) -> InputError:
        return InputError(cause, advice, self.place(self.at if at is None else at))

    def unexpected(self, wanted: str) -> InputError:
        found = quote(self.peek()) if self.peek() else "the end of the file"
        return self.error(f"expected {wanted}, found {found}")

    def colon(self) -> None:
        if not self.take_if(":"):
            raise self.unexpected("a colon")

    def at_head(self) -> bool:
        """Whether the next statement, or the end, begins here."""
        word, following = self.peek().lower(), self.peek(1).lower()
        return (
            not word
            or following == ":"
            or (word == "start" and following in ("include", "exclude"))
        )

    def number(self, chance: bool = False) -> Any:
        word = self.peek()
        if word not in self._numbers:
            if len(word) > limits.EXPRESSION_CHARACTERS or not NUMBER.fullmatch(word):
                raise self.unexpected("a number")
            with blame(lambda: self.place(self.at)):
                value = number(word)
            self._numbers[word] = value if self.exact else float(value)
        if chance and not 0 <= self._numbers[word] <= 1:
            raise self.error(f"a probability must be between 0 and 1, not {word}")
        return self._numbers[self.take()]

    def table(self, shape: tuple[int, ...], chance: bool = False) -> Numbers:
        count, start = math.prod(shape), self.at
        values: list[Any] = []
        while len(values) < count and not self.at_head():
            values.append(self.number(chance))
        if len(values) < count or NUMBER.fullmatch(self.peek()[:100]):
            found = len(values) if len(values) < count else "more"
            raise self.error(f"expected {counted(count, 'number')} here, found {found}", at=start)
        return numbers(values, self.exact).reshape(shape)

    def index(self, names: Names, what: str) -> int:
        """A name, an index from 0 (even where there are names), or EVERY for `*`."""
        word = self.peek()
        if word == "*":
            found: int | None = EVERY
        elif word.isascii() and word.isdigit() and len(word) < 10:
            found = int(word) if int(word) < len(names) else None
        else:
            found = names.find(word)
        if found is None:
            raise self.error(f"there is no {what} {quote(word)}", suggest(word, names))
        self.at += 1
        return found
