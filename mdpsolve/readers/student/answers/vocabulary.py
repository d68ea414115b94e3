"""What a piece of text can mean. It may mean several things: `1` can be a state and a number."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from mdpsolve.errors import InputError, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names, without_apostrophe
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.student.answers.blanks import (
    Answer,
    Blank,
    Entry,
    Index,
    Kind,
    TypedActions,
    TypedNumber,
)
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.episodes.words import NOT_SEEN
from mdpsolve.readers.student.policies import moves_in

KIND_WORDS = {
    Kind.VALUE: r"values?|utility|utilities|best q|[uvj]",
    Kind.Q: r"q(?:[- _]?values?)?|action[- ]values?",
    Kind.ACTION: r"actions?|policy|pi|π|a(?![0-9 ])",
    Kind.PROBABILITY: r"probability|[tp](?=.{0,4}\()",
    Kind.REWARD: r"reward|r(?=.{0,4}\()",
}
ORNAMENTS = r"(?:[_^]?(?:\*|π|pi|opt|star|new|hat|k|'|∞|\u0302|\^(?=\())){0,3}"
ADJECTIVE = "(?:the|my|best|optimal|improved|greedy|new|final|mean) "
LABEL = re.compile(
    f"(?:{ADJECTIVE})*?"
    "(?:" + "|".join(f"(?P<{kind.name}>{names})" for kind, names in KIND_WORDS.items()) + ")"
    rf"(?P<marks>{ORNAMENTS}(?:[_^ ]?(?P<subscript>[0-9]{{1,6}}))?{ORNAMENTS})"
    r"(?:[(\[](?P<names>.{1,300})[)\]]|_(?P<suffix>.+)| learnt| table| function)?",
    re.I,
)
ITERATIONS = r"iter(?:ations?|\.)?|sweeps?|steps?|rounds?|episodes?"
ITERATION = re.compile(
    rf"(?:(?:{ITERATIONS}) *[=#]? *|[kint] *= *|k)([0-9]{{1,6}})"
    rf"|([0-9]{{1,6}})(?:st|nd|rd|th)? +(?:{ITERATIONS})(?: left)?",
    re.I,
)
# What stands where an answer is left out, or where there is none to give.
HOLE = re.compile(r"[-?#■█_.*…]*|x|t|\[t\]|n/a|wall|terminal|none|uniform", re.I)
DECIMAL = re.compile(r"[-+]?(?=[.,]?[0-9])[0-9]*(?:[.,]([0-9]*))?(?:e([-+]?[0-9]+))? ?(%?)", re.I)
THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(\.[0-9]+)?")
FRACTION = re.compile(r"[-+]?\(?-?[0-9]+\)? ?/ ?\(?[0-9]+\)?")
NO_SUM = re.compile(r"\d [-+]\d|\(\d+, ?\d+\)")  # two numbers, as in 2 -1, or a cell's name
NUMBER_AND_ACTION = re.compile(r"([-+]?[0-9.][0-9.,/]*+(?:e[-+]?[0-9]+)?+%?+),? *(?:by )?(.+)")
# Whole numbers below this count as typed to two decimals: nobody means 0.79 by 1.
SMALL_WHOLE = 100

GROUP = r"[(\[][^()\[\]]*+[)\]]"
for _ in range(4):  # brackets within brackets
    GROUP = rf"[(\[](?:[^()\[\]]++|{GROUP})*+[)\]]"
WORD = rf"(?:[0-9],(?=[0-9]{{3}}\.|[0-9]++(?!\.[0-9]))|{GROUP}|(?!->)[^\s=:,;|()\[\]{{}}])++"


class Label(NamedTuple):
    """What is said about an answer by its line, its column or the heading above it."""

    kind: Kind | None = None
    table: Index | None = None
    state: int | None = None
    action: int | None = None
    next_state: int | None = None

    def then(self, nearer: "Label") -> "Label":
        """Both labels together. Where they differ, the one nearer to the answer holds."""
        return Label._make(a if b is None else b for a, b in zip(self, nearer, strict=True))


class Spellings:
    """Names in any letter case that is unambiguous, and as Markdown or a CSV would show them."""

    def __init__(self, names: Names, listed: Iterable[str]) -> None:
        self.names, self.positions = names, dict[str, int | None]()
        for position, name in enumerate(listed):
            key = (name if name.isalnum() else plain(name)).casefold()
            self.positions[key] = None if key in self.positions else position

    def find(self, text: str) -> int | None:
        for spelling in (text, without_apostrophe(text), text.strip("()\"' ")):
            found = self.names.find(spelling)
            if found is None or (" " in spelling and not re.search("[ ,]", self.names[found])):
                found = self.positions.get(spelling.casefold())  # `1 2` is not the name 12
            if found is not None and spelling:
                return found
        return None


class Vocabulary:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._states = Spellings(model.states, model.states)
        self._actions = Spellings(model.actions, model.actions)
        # A class types the same few words again and again.
        self.state, self.label = cache(self._states.find), cache(self._label)
        self.actions = cache(self._tied_actions)

    @cached_property
    def token(self) -> re.Pattern[str]:
        """A word with its brackets, a name that holds spaces or signs, or a single sign."""
        names = (*self._states.positions, *self._actions.positions)
        awkward = [name for name in names if name and not re.fullmatch(WORD, name)]
        whole = "".join(
            rf"""['"]?{re.escape(name)}(?!\w)['"]?|""" for name in sorted(awkward, key=len)[::-1]
        )
        return re.compile(rf"{whole}{ADJECTIVE}action(?= ?[=:])|->|=>|{WORD}|\S", re.I)

    def names_in(self, text: str) -> tuple[set[int], bool]:
        """The states that a sentence names, and whether it names an action."""
        words = [*self.token.findall(text), *re.findall(r"\([^()]*\)|[^\W\d]\w*", text)]
        words = [word for word in words if not DECIMAL.fullmatch(word)]
        states = {state for word in words if (state := self.state(word)) is not None}
        has_arrow = bool(self.model.grid and re.search("[←-↙]", text))
        return states, has_arrow or any(self._actions.find(word) is not None for word in words)

    def _tied_actions(self, text: str) -> tuple[int, ...]:
        """One action, or ties such as fast/slow, 2..4 or a cell of arrows."""
        if (action := self._actions.find(text)) is not None:
            return (action,)
        names: list[str] = []
        for part in re.split(r", +|(?<!\d),|/| or " if "," in text else "[/ ]+", text.strip("() ")):
            if ends := re.fullmatch(r"([0-9]{1,9})\.\.([0-9]{1,9})", part):
                names += map(str, range(int(ends[1]), int(ends[2]) + 1)[: len(self.model.actions)])
            else:
                names += (moves_in(part) if self.model.grid else []) or [part]
        found = [self._actions.find(name) for name in names]
        return () if None in found else tuple(each for each in found if each is not None)

    def action(self, text: str) -> int | None:
        return actions[0] if len(actions := self.actions(text)) == 1 else None

    def named(self, field: str, text: str) -> Label | None:
        """The label whose state, action or next_state is this name."""
        found = self.action(text) if field == "action" else self.state(text)
        if field == "next_state" and text == END_NAME:
            found = self.model.episode_end
        return None if found is None else Label._make((Label()._asdict() | {field: found}).values())

    def _label(self, text: str) -> Label | None:
        """Such as `Iteration 2`, `policy`, V_2 or Q(cool,fast). The problem's names come first."""
        if self.model.states.find(text) is not None or self.model.actions.find(text) is not None:
            return None
        return self.as_label(text)

    def as_label(self, text: str) -> Label | None:
        """Even if a state has this name."""
        if iteration := ITERATION.match(text):
            label, rest = (
                Label(table=Index(int(iteration[1] or iteration[2]))),
                text[iteration.end() :],
            )
            if not rest or (rest[0] == " " and LABEL.fullmatch(rest[1:])):  # as in Round 1 policy
                return label.then(self.label(rest[1:]) or Label())
        if text.startswith("q_") and (action := self.model.actions.find(text[2:])) is not None:
            return Label(Kind.Q, action=action)  # a column of our own CSV, even for an action 2
        if not (symbol := LABEL.fullmatch(text)):
            return None
        label = Label(next(kind for kind in Kind if symbol[kind.name]))
        if symbol["subscript"]:
            label = label._replace(table=Index(int(symbol["subscript"]), label.kind))
        elif re.search(r"\*|opt|star|∞", symbol["marks"]):
            label = label._replace(table=Index(None, label.kind))
        names = symbol["names"] or symbol["suffix"]
        return self._with_names(label, names.replace("][", ",").strip()) if names else label

    def _with_names(self, label: Label, text: str) -> Label | None:
        if label.kind in (Kind.PROBABILITY, Kind.REWARD) and "|" in text:
            text = ",".join(text.split("|")[::-1])  # P(s' | s, a)
        fields = ["state"]
        if label.kind not in (Kind.VALUE, Kind.ACTION):
            fields += ["action"] if label.kind is Kind.Q or not self.model.is_chain else []
            fields += [] if label.kind is Kind.Q else ["next_state"]
        if label.kind is Kind.Q and (action := self._actions.find(text)) is not None:
            return label._replace(action=action)
        return self._with_fields(label, fields, text)

    def _with_fields(self, label: Label, fields: list[str], text: str) -> Label | None:
        """Each comma is tried, since names may hold some. `s` and `a` stand for any."""
        field, *others = fields
        for end in (
            [comma.start() for comma in re.finditer("[,;]", text)] if others else [len(text)]
        ):
            name = text[:end].strip()
            if (found := self.named(field, name)) or name in (field, field[0]):
                named = label.then(found or Label())
                if whole := self._with_fields(named, others, text[end + 1 :]) if others else named:
                    return whole
        return None

    def entries(self, text: str, label: Label) -> list[Entry]:
        """The answers in a cell, or after an equals sign: a number, actions, or both."""
        model, state, text = self.model, label.state, text.strip()
        assert state is not None
        actions = self.actions(text)
        if label.next_state is not None and NOT_SEEN.fullmatch(text):
            return self._never_seen(text, label)
        if (not actions and HOLE.fullmatch(text)) or self._labels_a_terminal(text, state):
            return []
        typed, doubt = typed_number(text), ""
        if actions and (label.kind is Kind.ACTION or not typed):
            return self._entry(label, TypedActions(text, actions))
        if label.kind is Kind.ACTION:
            raise InputError(f"{quote(text)} is not an action")
        if typed:
            if actions and label.kind is None and not model.terminal[state]:
                doubt = f"{text} could be a value or an action: head the list `values` or `policy`"
            elif not (typed.unit or FRACTION.fullmatch(text) or abs(typed.value) == float("inf")):
                doubt = "the sum is not worked out, and its terms may be rounded"
            return self._entry(label, typed, doubt)
        both = NUMBER_AND_ACTION.fullmatch(text)
        if both and (typed := typed_number(both[1].rstrip(","))) and self.actions(both[2]):
            doubt = f"{both[2]} could be a value or an action" if typed_number(both[2]) else ""
            doubt = "" if both[2].startswith("(") else doubt
            chosen = TypedActions(both[2].strip("()"), self.actions(both[2]))
            return self._entry(label, typed, doubt) + self._entry(label, chosen, doubt)
        raise InputError(f"{quote(text)} is not a number or an action")

    def _never_seen(self, text: str, label: Label) -> list[Entry]:
        """n/a is right for a reward that was never seen, and for an action never tried."""
        model, action = self.model, label.action or 0
        for pair in model.pairs(label.state or 0):
            if model.action[pair] == action:
                is_seen = label.next_state in model.successor[model.outcomes(pair)]
                is_right = label.kind is Kind.REWARD and not is_seen  # where the key has 0
                return self._entry(label, TypedNumber(text, 0 if is_right else float("nan")))
        return []

    def _labels_a_terminal(self, text: str, state: int) -> bool:
        """A terminal may show its own reward, as the map does."""
        grid = self.model.grid
        if not (grid and grid.terminal[state] and (reward := grid.kind(state).reward)):
            return False
        return text.strip("[+]").replace(",", ".") == f"{float(reward):g}"

    def _entry(self, label: Label, answer: Answer, doubt: str = "") -> list[Entry]:
        model, (kind, table, state, action, next_state) = self.model, label
        assert state is not None
        if isinstance(answer, TypedActions):
            blank = Blank(Kind.ACTION, state)
            has_choice = not (model.terminal[state] or model.is_chain)
            return [Entry(blank, answer, table, doubt)] if has_choice else []
        if kind is Kind.VALUE or (kind is None and action is None):
            return [Entry(Blank(Kind.VALUE, state), answer, table, doubt)]
        action = 0 if model.is_chain else action
        if action is None or (next_state is None and kind in (Kind.PROBABILITY, Kind.REWARD)):
            raise InputError(f"{answer.text} needs an action as well as a state")
        if action not in model.action[model.pairs(state)] and answer.value == 0:
            return []  # tables are often filled up with zeros
        model.find_pair(state, action)
        return [Entry(Blank(kind or Kind.Q, state, action, next_state), answer, table, doubt)]


@lru_cache(10_000)  # a class types the same few numbers
def typed_number(text: str) -> TypedNumber | None:
    """A decimal, with the precision that it claims, or else a fraction or a sum, which is exact."""
    if re.fullmatch(r"[-+]?(?:inf|infinity|∞)", text, re.I):
        return TypedNumber(text, float(text.replace("∞", "inf")))
    grouped = THOUSANDS.fullmatch(text)
    spelt = text.replace(",", "") if grouped and (grouped[1] or text.count(",") > 1) else text
    with suppress(InputError):
        if not (form := DECIMAL.fullmatch(spelt)):
            is_sum = re.fullmatch(r"[-+*/^().,0-9 ]+", text) and not re.search(NO_SUM, text)
            return TypedNumber(text, number(text)) if is_sum else None
        after_point, exponent, percent = form.groups("")
        value = number(spelt.replace(",", ".").replace(" ", ""))
        decimals = len(after_point) - int(exponent or 0) + (2 if percent else 0)
        if decimals <= 0 and abs(value) < SMALL_WHOLE:
            decimals = 2
        elif not after_point:
            decimals = max(decimals, 0)  # 1e3 is a way to spell 1000, not a rounding to thousands
        other = Fraction(text.replace(",", "")) if grouped else None
        return TypedNumber(text, value, 10.0 ** -min(decimals, 200), other)
    return None
