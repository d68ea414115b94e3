"""Given episodes, in the states and actions of a problem or in their own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.episodes.episode import EpisodeReader, Outcome
from mdpsolve.analysis.learning.algorithms import NEXT_STATE, Step
from mdpsolve.arrays import Bools, Number, filled, mask_of
from mdpsolve.errors import InputError, blame, counted, keyword, listing
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.model import Model
from mdpsolve.model.names import CHAIN_ACTION, Names, case_notes
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets.cells import Cell, respellings
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.state_maps import read_initial_q
from mdpsolve.readers.student.episodes.layouts import Layout
from mdpsolve.readers.student.episodes.pieces import WITH_ACTIONS, WITHOUT_ACTIONS
from mdpsolve.readers.student.episodes.reading import read_episodes
from mdpsolve.readers.student.episodes.transcript import Transcript
from mdpsolve.readers.student.given_tables import Table, read_given_table
from mdpsolve.readers.syntax.nodes import Entries, Node

Source: TypeAlias = Sheet | Any  # a file, or a program's lists or frame
NamedPair: TypeAlias = tuple[str, str | None]
PairOf: TypeAlias = Callable[[int, str | None], int]  # from a state and the name of an action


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


def by_their_own_names(
    source: Source,
    gamma: Fraction,
    exact: bool,
    layout: Layout | None = None,
    for_q: bool = True,
    initial_q: Table = None,
) -> Given:
    """A table of Q has every action in each state that acts. Else a state has those it tried."""
    transcript = read_episodes(source, layout)
    model, pairs = _model_of_names(transcript, gamma, exact, for_q)
    notes: list[str] = []
    if initial_q is not None:
        named = {*model.states, *model.actions}

        def widened(more: Sequence[NamedPair]) -> Model:
            return _model_of_names(transcript, gamma, exact, True, more, more)[0]

        table, notes = read_given_table(initial_q, keyword("initial_q"), model, True, widened)
        model, pairs = _model_of_names(transcript, gamma, exact, True, *_pairs_in(table))
        model = model.changed(initial_q=read_initial_q(table, model, Context(exact)))
        if new := [name for name in (*model.states, *model.actions) if name not in named]:
            notes.append(f"Only the initial Q has these states or actions: {listing(new)}.")
    notes += case_notes(model.states, "states") + case_notes(model.actions, "actions")
    if transcript.episodes[0][0].reward is None:
        notes.append("The episodes have no rewards, so every step pays 0.")
    return _Translator(model, pairs).given(transcript, notes)


def _pairs_in(table: Node) -> tuple[list[NamedPair], list[NamedPair]]:
    """All that a table of Q names, and those that are not 0. A row of zeros may be a terminal's."""
    entries: dict[NamedPair, Node] = {}
    for state, row in table.pairs if isinstance(table, Entries) else ():
        if isinstance(row, Entries):
            entries |= {(state.text, action.text): value for action, value in row.pairs}
        elif state.text.lower() != "default":
            entries[state.text, None] = row
    return list(entries), [pair for pair, value in entries.items() if Context().number(value)]


def in_problem(source: Source, model: Model, layout: Layout | None = None) -> Given:
    notes = []
    if model.horizon:
        notes.append("The problem's horizon plays no part in learning from given episodes.")
    translator = _Translator(model.changed(horizon=None))
    return translator.given(read_episodes(source, layout, translator), notes)


def _model_of_names(
    transcript: Transcript,
    gamma: Fraction,
    exact: bool,
    every_action: bool,
    also_named: Sequence[NamedPair] = (),
    also_acting: Sequence[NamedPair] = (),
) -> tuple[Model, PairOf]:
    """What the actions do is unknown, so here they end at once. Also a quick way to find a pair."""
    steps = list(chain.from_iterable(transcript.episodes))
    tried = dict.fromkeys(step[:2] for step in steps)
    tried |= {(step.next_state, step.next_action): None for step in steps if step.next_action}
    acting = dict.fromkeys(state for state, _ in tried)
    if END_NAME in acting:
        line = next(s.line for s in steps if s.state == END_NAME or s.next_action)
        raise InputError(f"nothing can follow {END_NAME}", "", transcript.place(line))
    acting |= dict.fromkeys(state for state, _ in also_acting)
    reached = [step.next_state for step in steps if step.next_state != END_NAME]
    reached += [state for state, _ in also_named]
    states = {name: at for at, name in enumerate(acting | dict.fromkeys(reached))}
    named = [action for _, action in (*tried, *also_named) if action]
    actions: dict[str | None, int] = {name: at for at, name in enumerate(dict.fromkeys(named))}
    width = max(len(actions), 1)
    if every_action:
        advice = "give the problem, in which each state has its own actions, or use --method model"
        limits.require(len(acting) * width, limits.LEARNT_Q, "entries in the table of Q", advice)
        codes = np.arange(len(acting) * width)
    else:
        codes = np.unique([states[state] * width + actions.get(each, 0) for state, each in tried])
    model = Model.build(
        Names.listed(list(states)),
        Names.listed(list(filter(None, actions)) or [CHAIN_ACTION]),
        *np.divmod(codes, width),
        np.arange(len(codes) + 1),
        np.full(len(codes), len(states)),
        filled(len(codes), 1, exact),
        pair_reward=filled(len(codes), 0, exact),
        gamma=gamma,
        is_chain=not actions,
    )

    def find_pair(state: int, action: str | None) -> int:
        return int(codes.searchsorted(state * width + actions.get(action, 0)))

    return replace(model, name=Path(transcript.place(-1).name).stem), cache(find_pair)


class _Translator:
    """From names to positions. It also tells the reader what the problem allows."""

    def __init__(self, model: Model, own_pairs: PairOf | None = None) -> None:
        """`own_pairs` comes with a model of mere names, against which no step can be checked."""
        self.model, self.checks = model, own_pairs is None
        self.layout = WITHOUT_ACTIONS if model.is_chain else WITH_ACTIONS
        self.reader = EpisodeReader(model, None)
        self._find_pair = own_pairs or self.reader.find_pair
        self._translated = cache(self._translate)

    def __contains__(self, name: object) -> bool:
        both = (self.model.states, self.model.actions)
        return any((at := each.find(str(name))) is not None and each[at] == name for each in both)

    def _whole(self, word: str) -> str:
        """1 for 1.0, unless the problem has that very name."""
        whole = respellings([word]).get(word)
        return word if whole is None or word in self else whole

    def allows(self, transcript: Transcript) -> bool:
        """A step with no action is no sign that the problem is wrong, but that the layout is."""
        _, impossible = self._translated_episodes(transcript)
        if impossible and not (self.model.is_chain or transcript.episodes[0][0].action):
            line, objection = impossible[0]
            raise InputError(objection, "", transcript.place(line))
        return not impossible

    def completed(self, words: list[str]) -> list[Cell]:
        """A line as `simulate --episode` reads it, so with any rewards that were left out."""
        model, next_action = self.model, []
        try:
            steps = self.reader.read(words)
        except InputError:
            if (plain := [self._whole(word) for word in words]) != words:
                return self.completed(plain)
            if len(words) < 4 or model.is_chain or model.actions.find(words[-1]) is None:
                raise
            steps, next_action = self.reader.read(words[:-1]), words[-1:]
        cells: list[Cell] = [model.states[model.pair_state[steps[0].pair]]]
        for step in steps:
            cells += [] if model.is_chain else [model.action_name(step.pair)]
            cells += [Fraction(step.reward), model.successor_name(step.next_state)]
        return cells + next_action

    def given(self, transcript: Transcript, notes: list[str]) -> Given:
        episodes, impossible = self._translated_episodes(transcript)
        if impossible:
            line, objection = impossible[0]
            place = transcript.place(line)
            notes.append(
                f"The episodes have {counted(len(impossible), 'step')} that cannot happen in this "
                f"problem. Every step was used all the same. The first such step is "
                f"{f'on line {place.line}' if place.line else f'in {place}'}: {objection}."
            )
        named = all(step.action for episode in transcript.episodes for step in episode)
        return Given(self.model, episodes, named, self.checks, transcript.notes + notes)

    def _translated_episodes(
        self, transcript: Transcript
    ) -> tuple[list[list[Step]], list[tuple[int, str]]]:
        """Also the line of each step that the problem cannot take, and why not."""
        episodes: list[list[Step]] = []
        impossible = []
        with blame(lambda: transcript.place(step.line)):
            for typed in transcript.episodes:
                progress.report("reading the episodes", len(episodes), len(transcript.episodes))
                episodes.append([])
                following = [step.action for step in typed[1:]] + [typed[-1].next_action]
                for step, next_action in zip(typed, following, strict=True):
                    translated, objection = self._translated(*step[:4], next_action)
                    episodes[-1].append(translated)
                    if objection:
                        impossible.append((step.line, objection))
        return episodes, impossible

    def _translate(
        self,
        name: str,
        action: str | None,
        typed: Fraction | None,
        reached: str,
        following: str | None,
    ) -> tuple[Step, str]:
        """The step, and why the model cannot take it, if it cannot."""
        model, objection = self.model, ""
        state = self.reader.find_state(name)
        pair = self._find_pair(state, action)
        next_state = self._next_state(pair, reached)
        reward: Number = model.number(typed or 0)
        if self.checks:
            try:
                pairs = model.pairs(state) if action is None else [pair]
                paid, _, next_state = self._outcome(pairs, next_state, typed)
                reward = paid if typed is None else reward
            except InputError as error:
                if typed is None:
                    raise
                objection = error.cause.removeprefix("this episode is impossible: ")

        next_action = None
        if following is not None and next_state == model.episode_end:
            raise InputError(f"the episode ends as it reaches {reached}, but more follows")
        if following is not None:
            next_action = self._find_pair(next_state, following) - model.pairs(next_state).start
        elif next_state == model.episode_end or model.terminal[next_state]:
            next_action = 0
        return (state, pair - model.pairs(state).start, reward, next_state, next_action), objection

    def _outcome(self, pairs: Sequence[int], next_state: int, typed: Fraction | None) -> Outcome:
        """Of the first of these pairs that can lead there, and pay that."""
        if len(pairs) > 1 and typed is None:
            raise InputError(
                "with no action, the problem cannot tell the reward", "give one of them"
            )
        model, ways = self.model, [(pair, next_state) for pair in pairs]
        if next_state == model.episode_end:  # a flag ended it, perhaps at one of the terminals
            for pair in pairs:
                reached = set(model.successor[model.outcomes(pair)].tolist()) - {next_state}
                ways += [(pair, state) for state in reached if model.terminal[state]]
        for pair, state in ways[1:]:
            with suppress(InputError):
                return self.reader.outcome(pair, state, typed)._replace(successor=next_state)
        return self.reader.outcome(*ways[0], typed)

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
