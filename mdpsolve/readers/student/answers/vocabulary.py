"""What one typed word can mean. It may mean several things: `1` can be a state and a number."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from mdpsolve.errors import InputError, quote
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.student.answers.labels import Index, Label
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.answers.sheet import Quantity, TypedNumber
from mdpsolve.readers.student.policies import moves_in
from mdpsolve.readers.syntax.numbers import with_point


class Role(Enum):
    """What a word is that names neither a quantity nor anything of the problem's."""

    STATES = auto()  # the head of a column of states
    ITERATIONS = auto()
    REMARKS = auto()
    BLANK = auto()  # it stands where an answer is left out
    FILLER = auto()


ROLES = {
    Role.STATES: r"states?|cells?|s|s[\\/]a|state[\\/]action",
    Role.ITERATIONS: r"[kint]|iter(?:ations?|\.)?|sweeps?|steps?|rounds?|episodes?",
    Role.REMARKS: r"notes?|comments?|remarks?|delta|δ|change|residual",
    Role.BLANK: r"[-?#■█_.x]+|wall|terminal|none|null",
    Role.FILLER: r"the|of|for|in|at|is|and|or|with|by|so|my|best|optimal|improved|greedy|new|"
    r"after|about|approx\.?|answers?|results?|function|table|[✓✔•*]",
}
QUANTITIES = {
    Quantity.VALUE: r"values?|utility|utilities|[uvj]",
    Quantity.Q: r"q(?:[- _]?values?)?|action[- ]values?",
    Quantity.ACTION: r"actions?|policy|pi|π|a(?![0-9])",
}
ORNAMENTS = r"(?:[_^]?(?:\*|π|pi|opt|star|new|k|'|∞))*"
SYMBOL = re.compile(
    "(?:" + "|".join(f"(?P<{each.name}>{names})" for each, names in QUANTITIES.items()) + ")"
    rf"(?P<marks>{ORNAMENTS}(?:[_^ ]?(?P<subscript>[0-9]{{1,6}}))?{ORNAMENTS})"
    r"(?:[(\[](?P<arguments>.*)[)\]]|_(?P<suffix>.+))?",
    re.I,
)
ITERATION = re.compile(
    r"(?:(?:iter(?:ation|\.)?|sweep|step|round|episode) *[=#]? *|[kint] *= *|k)"
    r"([0-9]{1,6})(?![.,]?[0-9])"
    r"|([0-9]{1,6})(?:st|nd|rd|th)? +(?:iteration|sweep|round|episode)s?\b(?! *[0-9])",
    re.I,
)
NUMERIC = re.compile(r"[-+]?(?:(?:max|min)?\(.*|[.,]?[0-9].*)", re.I)
INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.I)
DECIMAL = re.compile(r"[-+]?[0-9]*(?:[.,]([0-9]*))?(?:e([-+]?[0-9]+))?(%?)", re.I)
TIE_RANGE = re.compile(r"([0-9]{1,9})\.\.([0-9]{1,9})")
# The apostrophe with which a CSV keeps a spreadsheet from running a name as a formula.
ESCAPE = re.compile(r"^'(?=['\s]*[=+\-@])")
SIMPLE_NAME = re.compile(r"[-+]?[\w.]+|\([\w.,+-]+\)")
# Whole numbers below this count as typed to two decimals: nobody means 0.79 by 1.
SMALL_WHOLE = 100
LONGEST_SYMBOL = 300


class Word(NamedTuple):
    text: str
    number: TypedNumber | None = None
    state: int | None = None
    actions: tuple[int, ...] = ()
    label: Label | None = None
    role: Role | None = None
    fault: InputError | None = None  # why it is not what it seems to be
    before_equals: bool = False

    @property
    def is_answer(self) -> bool:
        return bool(self.number or self.actions)

    @property
    def is_unknown(self) -> bool:
        return not (self.is_answer or self.label or self.role) and self.state is None

    @property
    def names_state(self) -> bool:
        """Whether it does so beyond doubt, as a number by itself does not."""
        if self.state is not None:
            return self.before_equals or not self.number
        return self.label is not None and self.label.state is not None

    @property
    def is_spoilt_label(self) -> bool:
        """Such as V(colo), or a cell that the grid lacks."""
        return bool(self.fault and re.match(r"[UVQ]\S{0,4}\(|\(\d+, *\d+\)$", self.text))

    @property
    def whole_number(self) -> int | None:
        return int(self.text) if re.fullmatch("[0-9]{1,6}", self.text) else None


class Spellings:
    """Names in any letter case that is unambiguous, and as Markdown or a CSV would show them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.positions: dict[str, int | None] = {}
        for position, name in enumerate(names):
            key = self.key(plain(name) if not name.isalnum() else name)
            self.positions[key] = None if key in self.positions else position

    @staticmethod
    def key(text: str) -> str:
        return unicodedata.normalize("NFC", ESCAPE.sub("", text)).casefold()

    def find(self, text: str) -> int | None:
        return self.positions.get(self.key(text))


class Vocabulary:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._states = Spellings(() if model.grid else model.states)
        self._actions = Spellings(model.actions)
        self._state_heading, self._action_heading = "state", "action"
        if isinstance(model.layout, Variables):  # as our own tables have them
            self._state_heading = ",".join(model.layout.ranges)
            self._action_heading = model.layout.action
        self._words: dict[tuple[str, bool], Word] = {}

    @cached_property
    def awkward_lengths(self) -> list[int]:
        """The lengths of the names that hold spaces or signs, with the longest first."""
        names = (*self._states.positions, *self._actions.positions)
        lengths = {len(name) for name in names if name and not SIMPLE_NAME.fullmatch(name)}
        return sorted(lengths | {length + 1 for length in lengths}, reverse=True)

    def is_name(self, text: str) -> bool:
        key = Spellings.key(text)
        return key in self._states.positions or key in self._actions.positions

    def word(self, text: str, decimal_commas: bool) -> Word:
        """`decimal_commas` says that the writer's 1,250 is 1.25."""
        if (text, decimal_commas) not in self._words:
            self._words[text, decimal_commas] = self._read(text, decimal_commas)
        return self._words[text, decimal_commas]

    def state(self, text: str) -> int:
        """Raises the model's own error where there is none."""
        text = text.strip(" \"'") if not self.is_name(text) else text
        try:
            return self.model.find_state(text)
        except InputError:
            if (state := self._states.find(text.strip("()"))) is None:
                raise
            return state

    def _exact_state(self, text: str) -> int | None:
        if not self.model.grid:
            return self.model.states.find(text)
        with suppress(InputError):
            return self.model.find_state(text)
        return None

    def actions(self, text: str) -> tuple[int, ...]:
        """One action, or ties such as fast/slow or a cell of arrows."""
        text = text.strip()
        for spelling in (text, text.strip("()\"'")):
            action = self.model.actions.find(spelling)
            if action is not None or (action := self._actions.find(spelling)) is not None:
                return (action,)
        text = text.strip("()")
        names = (moves_in(text) if self.model.grid else []) or re.split(", *|/", text)
        if ends := TIE_RANGE.fullmatch(text):
            first, last = int(ends[1]), int(ends[2])
            names = [str(each) for each in range(first, last + 1)[: len(self.model.actions) + 1]]
        found = [self._actions.find(name) for name in names]
        return () if None in found else tuple(each for each in found if each is not None)

    def _read(self, text: str, decimal_commas: bool) -> Word:
        word = Word(text, state=self._exact_state(text))
        is_bracketed = text.startswith(("(", "["))
        if text.startswith("["):  # a row of numbers, however much it looks like a cell's name
            word = Word(text, state=self._states.find(text))
        is_action = self.model.actions.find(text) is not None
        if word.state is None and not is_action:
            try:
                word = word._replace(label=self._label(text), role=self._role(text))
            except InputError as error:
                word = word._replace(fault=error)
            if (state := self._states.find(text)) is not None and not (
                word.label and word.label.table
            ):
                word = Word(text, state=state)
        if NUMERIC.fullmatch(text) and not (is_bracketed and _is_one_group(text)):
            try:
                word = word._replace(number=_typed_number(text, decimal_commas))
            except InputError as error:
                word = word._replace(fault=error)
        elif INFINITE.fullmatch(text):
            word = word._replace(number=TypedNumber(text, float(text.replace("∞", "inf"))))
        if not (word.number and "," in text) and (word.state is None or is_action):
            word = word._replace(actions=self.actions(text))
        if word.actions and not self.model.grid:
            return word._replace(label=None, role=None)
        return word

    def _label(self, text: str) -> Label | None:
        if iteration := ITERATION.fullmatch(text):
            return Label(table=Index(int(iteration[1] or iteration[2])))
        if text.startswith("q_") and (action := self.model.actions.find(text[2:])) is not None:
            return Label(Quantity.Q, action=action)  # our CSV's column, even for an action 2
        if text.startswith("(") and _is_one_group(text):
            with suppress(InputError):
                return self._state_and_action(text[1:-1])._replace(quantity=Quantity.Q)
            if self.model.grid and re.fullmatch(r"\( *[0-9]+ *, *[0-9]+ *\)", text):
                self.model.find_state(text)
        if len(text) > LONGEST_SYMBOL or not (symbol := SYMBOL.fullmatch(text)):
            return Label(Quantity.ACTION) if text == self._action_heading else None
        quantity = next(each for each in Quantity if symbol[each.name])
        table = None
        if symbol["subscript"]:
            table = Index(int(symbol["subscript"]), quantity)
        elif re.search(r"\*|opt|star|∞", symbol["marks"]):
            table = Index(None, quantity)
        label, arguments = Label(quantity, table), symbol["arguments"] or symbol["suffix"]
        if not arguments:
            return label
        if quantity is not Quantity.Q:
            return label._replace(state=self._state_or_any(arguments))
        if len(actions := self.actions(arguments)) == 1:
            return label._replace(action=actions[0])
        return label.then(self._state_and_action(arguments.replace("][", ",")))

    def _role(self, text: str) -> Role | None:
        if text == "T":  # a terminal, where t counts time
            return Role.BLANK
        roles = (role for role, words in ROLES.items() if re.fullmatch(words, text, re.I))
        return next(roles, Role.STATES if text == self._state_heading else None)

    def _state_or_any(self, text: str) -> int | None:
        if text.strip() in ("s", "state", "*", ".") and not self.is_name(text.strip()):
            return None
        return self.state(text)

    def _state_and_action(self, text: str) -> Label:
        """Each comma is tried, since names may hold some."""
        fault = None
        for comma in reversed(list(re.finditer("[,;|]", text))):
            state, action = text[: comma.start()].strip(), text[comma.end() :].strip()
            try:
                if len(actions := self.actions(action)) == 1:
                    return Label(state=self._state_or_any(state), action=actions[0])
                if action in ("a", "action", "*", "."):
                    return Label(state=self._state_or_any(state))
                self.model.find_action(action)
            except InputError as error:
                fault = fault or error
        raise fault or InputError(f"Q needs a state and an action, not {quote(text)}")


def _is_one_group(text: str) -> bool:
    """Whether the first bracket closes at the very end."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if depth == 0:
            return position == len(text) - 1
    return False


def _typed_number(text: str, decimal_commas: bool) -> TypedNumber:
    if not (form := DECIMAL.fullmatch(text)):
        return TypedNumber(text, number(text))
    value = number(with_point(text, decimal_commas))
    after_point, exponent, percent = form.groups("")
    decimals = len(after_point) - int(exponent or 0) + (2 if percent else 0)
    if decimals <= 0 and abs(value) < SMALL_WHOLE:
        decimals = 2
    elif not after_point:
        decimals = max(decimals, 0)  # 1e3 is a way to spell 1000, not a rounding to thousands
    return TypedNumber(text, value, 10.0 ** -min(decimals, 200))
