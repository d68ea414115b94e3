"""The tokens of Cassandra's format, in which line breaks mean nothing and # starts a comment."""

import math
import re
from fractions import Fraction
from itertools import islice
from typing import Any

from mdpsolve import limits
from mdpsolve.arrays import Numbers, numbers
from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.model.names import Names
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.syntax.text import Origin

TOKEN = re.compile(r"#.*|[:*]|[^\s:*#]+")
NUMBER = re.compile(r"[-+−]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
HEADS = ("discount", "values", "states", "actions", "observations", "start", "t", "o", "r")
EVERY = -1


class Tokens:
    def __init__(self, origin: Origin, exact: bool) -> None:
        self.origin, self.exact = origin, exact
        self.words = [word for word in TOKEN.findall(origin.text) if word[0] != "#"]
        self.at = 0
        self._numbers: dict[str, Any] = {}

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def take_if(self, word: str) -> bool:
        found = self.peek().lower() == word
        self.at += found
        return found

    def error(self, cause: str, advice: str = "", at: int | None = None) -> InputError:
        matches = (match for match in TOKEN.finditer(self.origin.text) if match[0][0] != "#")
        index = max(min(self.at if at is None else at, len(self.words) - 1), 0)
        match = next(islice(matches, index, None), None)
        return InputError(cause, advice, self.origin.place_at(match.start() if match else 0))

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
            try:
                value: Fraction = number(word)
            except InputError as error:
                raise self.error(error.cause, error.advice) from None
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
            raise self.error(
                f"expected {count} number{'s' * (count != 1)} here, found {found}", at=start
            )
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
