"""Episodes from a file, in the states and actions of a problem or in their own."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.episodes.episode import EpisodeReader
from mdpsolve.analysis.learning.algorithms import NEXT_STATE, Step
from mdpsolve.arrays import Bools, Number, filled, mask_of
from mdpsolve.errors import InputError, counted
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.model import Model
from mdpsolve.model.names import CHAIN_ACTION, Names, case_notes
from mdpsolve.model.validation import check_size
from mdpsolve.readers.student.episodes.reading import read_episodes
from mdpsolve.readers.student.episodes.transcript import Transcript, TypedStep, reward_in
from mdpsolve.readers.syntax.text import Origin, many_objects


class Given(NamedTuple):
    model: Model
    episodes: list[list[Step]]
    has_actions: bool
    has_problem: bool
    notes: list[str]

    @property
    def steps(self) -> Iterator[Step]:
        return chain.from_iterable(self.episodes)

    @property
    def tried(self) -> Bools:
        first_pair = self.model.first_pair.tolist()
        pairs = {first_pair[state] + action for state, action, *_ in self.steps}
        return mask_of(np.array(list(pairs)), self.model.pair_count)

    @property
    def unfinished(self) -> list[Step]:
        """The last step of each episode that breaks off in a state which can still act."""
        is_over = np.append(self.model.terminal, True)
        return [episode[-1] for episode in self.episodes if not is_over[episode[-1][NEXT_STATE]]]


def by_their_own_names(origin: Origin, gamma: Fraction, exact: bool) -> Given:
    transcript = read_episodes(origin)
    model = _model_of_names(transcript, gamma, exact)
    notes = case_notes(model.states, "states") + case_notes(model.actions, "actions")
    return _Translator(model, checks=False).given(transcript, notes)


def in_problem(origin: Origin, model: Model) -> Given:
    notes = []
    if model.horizon:
        notes.append("The problem's horizon plays no part in learning from given episodes.")
    translator = _Translator(model.changed(horizon=None), checks=True)
    return translator.given(read_episodes(origin, translator.completed), notes)


def _model_of_names(transcript: Transcript, gamma: Fraction, exact: bool) -> Model:
    """Each state that acts has every action. What they do is unknown, so here they end at once."""
    steps = list(chain.from_iterable(transcript.episodes))
    acting = dict.fromkeys(step.state for step in steps)
    acting |= dict.fromkeys(step.next_state for step in steps if step.next_action)
    states = acting | dict.fromkeys(step.next_state for step in steps)
    states.pop(END_NAME, None)
    if END_NAME in acting:
        line = next(s.line for s in steps if s.state == END_NAME or s.next_action)
        raise InputError(f"nothing can follow {END_NAME}", "", transcript.origin.place(line))
    named = (action for step in steps for action in (step.action, step.next_action) if action)
    actions = list(dict.fromkeys(named))
    width = max(len(actions), 1)
    pair_count = len(acting) * width
    check_size(len(states), pair_count)
    model = Model.build(
        Names.listed(list(states)),
        Names.listed(actions or [CHAIN_ACTION]),
        *np.divmod(np.arange(pair_count), width),
        np.arange(pair_count + 1),
        np.full(pair_count, len(states)),
        filled(pair_count, 1, exact),
        pair_reward=filled(pair_count, 0, exact),
        gamma=gamma,
        is_chain=not actions,
    )
    return replace(model, name=Path(transcript.origin.name).stem)


class _Translator:
    """From names to positions. With `checks`, a step that the model cannot take is noted."""

    def __init__(self, model: Model, checks: bool) -> None:
        self.model, self.checks = model, checks
        self.reader = EpisodeReader(model, None, reward_in)
        self.impossible: list[str] = []
        self._translated = cache(self._translate)

    def completed(self, words: list[str], line: int) -> list[TypedStep]:
        """A line as `simulate --episode` reads it, so with any rewards that were left out."""
        model, next_action = self.model, None
        try:
            steps = self.reader.read(words)
        except InputError:
            if len(words) < 4 or model.is_chain or model.actions.find(words[-1]) is None:
                raise
            steps, next_action = self.reader.read(words[:-1]), words[-1]
        typed = [
            TypedStep(
                model.states[model.pair_state[step.pair]],
                None if model.is_chain else model.action_name(step.pair),
                Fraction(step.reward),
                model.successor_name(step.next_state),
                line,
            )
            for step in steps
        ]
        return [*typed[:-1], typed[-1]._replace(next_action=next_action)]

    def given(self, transcript: Transcript, notes: list[str]) -> Given:
        episodes = []
        with many_objects():
            for done, typed in enumerate(transcript.episodes):
                progress.report("reading the episodes", done, len(transcript.episodes))
                episodes.append(self._episode(typed, transcript.origin))
        if self.impossible:
            notes.append(
                f"The problem cannot take {counted(len(self.impossible), 'step')} of these "
                f"episodes, which were used as given. The first is on {self.impossible[0]}."
            )
        named = all(step.action for episode in transcript.episodes for step in episode)
        return Given(self.model, episodes, named, self.checks, transcript.notes + notes)

    def _episode(self, typed: list[TypedStep], origin: Origin) -> list[Step]:
        steps: list[Step] = []
        following = [step.action for step in typed[1:]] + [typed[-1].next_action]
        for step, next_action in zip(typed, following, strict=True):
            try:
                translated, objection = self._translated(
                    step.state, step.action, step.reward, step.next_state, next_action
                )
            except InputError as error:
                error.place = origin.place(step.line)
                raise
            if objection:
                self.impossible.append(f"line {step.line + 1}: {objection}")
            steps.append(translated)
        return steps

    def _translate(
        self, name: str, action: str | None, typed: Fraction, reached: str, following: str | None
    ) -> tuple[Step, str]:
        """The step, and why the model cannot take it, if it cannot."""
        model, reader, objection = self.model, self.reader, ""
        state = reader.find_state(name)
        pair = reader.find_pair(state, action)
        next_state = self._next_state(pair, reached)
        reward: Number = model.number(typed)
        if self.checks and (action is not None or len(model.pairs(state)) == 1):
            try:
                next_state = reader.outcome(pair, next_state, typed).successor
            except InputError as error:
                objection = error.cause.removeprefix("this episode is impossible: ")

        next_action = None
        if following is not None and next_state == model.episode_end:
            raise InputError(f"the episode ends as it reaches {reached}, but more follows")
        if following is not None:
            next_action = reader.find_pair(next_state, following) - model.pairs(next_state).start
        elif next_state == model.episode_end or model.terminal[next_state]:
            next_action = 0
        return (state, pair - model.pairs(state).start, reward, next_state, next_action), objection

    def _next_state(self, pair: int, name: str) -> int:
        model = self.model
        if name == END_NAME:
            return model.episode_end
        try:
            return self.reader.find_state(name)
        except InputError:
            if all(model.successor[each] == model.episode_end for each in model.outcomes(pair)):
                return model.episode_end  # sheets have their own names for where an exit leads
            raise
