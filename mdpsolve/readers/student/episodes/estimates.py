"""A model estimated by hand: T(s, a, s') = 3/4, P(s' | s, a) = 0.75 and R(s, a, s') = -1."""

import re
from functools import partial
from typing import NamedTuple

from mdpsolve.errors import InputError, blame, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.answers.sheet import TypedNumber
from mdpsolve.readers.student.answers.vocabulary import Vocabulary
from mdpsolve.readers.syntax.numbers import shows_decimal_commas
from mdpsolve.readers.syntax.text import Origin

LABEL = re.compile(r"(?i)(?<![^\W_])([TPR])(?:\u0302|\^|_?hat)?\s*\(((?:[^()]|\([^()]*\))*)\)\s*=")
NAME = re.compile(r"\([^()]*\)|[^,;|()]+")


class TypedEstimate(NamedTuple):
    is_reward: bool  # or else a probability
    pair: int
    next_state: int
    number: TypedNumber


def read_estimates(origin: Origin, vocabulary: Vocabulary) -> tuple[list[TypedEstimate], Origin]:
    """Also the file without them, whose lines keep their numbers."""
    estimates, others = [], []
    for number, line in enumerate(origin.text.split("\n")):
        before, *parts = LABEL.split(line)
        others.append(before)
        with blame(partial(origin.place, number)):
            for letter, names, working in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                pair, next_state = _transition(names, vocabulary)
                typed = _result(working, vocabulary)
                estimates.append(TypedEstimate(letter in "Rr", pair, next_state, typed))
    return estimates, origin._replace(text="\n".join(others))


def _transition(text: str, vocabulary: Vocabulary) -> tuple[int, int]:
    model = vocabulary.model
    names = [name.strip() for name in NAME.findall(text) if name.strip()]
    if "|" in text:
        names = [*names[1:], *names[:1]]
    if len(names) != (2 if model.is_chain else 3):
        form = "T(s, s')" if model.is_chain else "T(s, a, s')"
        raise InputError(f"{quote(text)} does not name a transition", f"write it as {form}")
    state = vocabulary.state(names[0])
    action = 0
    if not model.is_chain:
        action = next(iter(vocabulary.actions(names[1])), -1)
    pair = model.find_pair(state, model.find_action(names[1]) if action < 0 else action)
    return pair, model.episode_end if names[-1] == END_NAME else vocabulary.state(names[-1])


def _result(working: str, vocabulary: Vocabulary) -> TypedNumber:
    """The number after the last equals sign."""
    if re.search(r"\w\s*\(.*\)\s*=", working):
        raise InputError("a value or a Q follows T or R here", "give it a line of its own")
    text = plain(working.rpartition("=")[2]).strip(" \t,;.|$")
    word = vocabulary.word(text, shows_decimal_commas(text))
    if word.number is None:
        raise word.fault or InputError(f"{quote(text)} is not a number")
    return word.number
