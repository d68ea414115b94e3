"""A model estimated by hand: T(s, a, s') = 3/4, P(s' | s, a) = 0.75 and R(s, a, s') = -1."""

import math
import re
from functools import partial
from typing import NamedTuple

from mdpsolve.errors import InputError, blame, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.answers.sheet import TypedNumber
from mdpsolve.readers.student.answers.vocabulary import Vocabulary
from mdpsolve.readers.student.episodes.words import NOT_SEEN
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
                if estimate := _estimate(letter in "Rr", names, working, vocabulary):
                    estimates.append(estimate)
    return estimates, origin._replace(text="\n".join(others))


def _estimate(
    is_reward: bool, names: str, working: str, vocabulary: Vocabulary
) -> TypedEstimate | None:
    """n/a is right for a reward that was never seen, and for all of an action that was never tried.

    Such an action is no part of the estimated model, so nothing is left to mark.
    """
    model, (state, action, next_state) = vocabulary.model, _transition(names, vocabulary)
    text = plain(working.rpartition("=")[2]).strip(" \t,;.|$")
    if re.search(r"\w\s*\(.*\)\s*=", working):
        raise InputError("a value or a Q follows T or R here", "give it a line of its own")
    if not NOT_SEEN.fullmatch(text):
        word = vocabulary.word(text, shows_decimal_commas(text))
        if word.number is None:
            raise word.fault or InputError(f"{quote(text)} is not a number")
        return TypedEstimate(is_reward, model.find_pair(state, action), next_state, word.number)
    if action not in model.action[model.pairs(state)]:
        return None
    pair = model.find_pair(state, action)
    is_right = is_reward and next_state not in model.successor[model.outcomes(pair)]
    # The key has 0 for a reward that was never seen, and NaN equals nothing in it.
    return TypedEstimate(
        is_reward, pair, next_state, TypedNumber(text, 0 if is_right else math.nan)
    )


def _transition(text: str, vocabulary: Vocabulary) -> tuple[int, int, int]:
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
    reached = model.episode_end if names[-1] == END_NAME else vocabulary.state(names[-1])
    return state, model.find_action(names[1]) if action < 0 else action, reached
