"""The Bellman backup, which every method shares. Models here maximise.

look-ahead  Q(s,a) = R(s,a) + gamma * sum of P(s'|s,a) U(s')
backup      U'(s)  = max over a of Q(s,a)
advantage   A(s,a) = Q(s,a) - U(s)
"""

from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Numbers,
    first_marked,
    gather,
    is_finite,
    owners,
    pick,
    reduce_segments,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import backup_kernels as kernels
from mdpsolve.solvers.engines import engine

# Transitions from which scipy's sparse product repays its import.
WORTH_SCIPY = 20_000


def padded(values: Numbers) -> Numbers:
    """With a last 0, the value of the end of the episode."""
    return np.concatenate((values, np.zeros(1, dtype=values.dtype)))


@engine.once_per_model
def transition_matrix(model: Process) -> Any:
    """A row for each pair, and a column for each state and the end."""
    shape = (model.pair_count, model.state_count + 1)
    if engine.is_dense(model):
        cells = np.repeat(np.arange(shape[0]) * shape[1], np.diff(model.first_outcome))
        cells += model.successor
        return np.bincount(cells, model.probability, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((model.probability, model.successor, model.first_outcome), shape=shape)


class Backup:
    def __init__(self, model: Process) -> None:
        self.model = model
        self.gamma = model.discount
        self.compiled = engine.is_compiled(model) and not engine.is_dense(model)
        self._by_matrix = not model.exact and (
            model.transition_count >= WORTH_SCIPY or engine.is_dense(model)
        )
        self._acting = np.flatnonzero(~model.terminal)
        self._starts = model.first_pair[self._acting]

    @cached_property
    def _width(self) -> int:
        """The number of actions, if many states all have the same few. That is faster to scan."""
        width = self.model.pair_count // max(len(self._acting), 1)
        if (
            len(self._acting) < 1_000
            or width > 8
            or width * len(self._acting) != self.model.pair_count
        ):
            return 0
        return width if (np.diff(self._starts) == width).all() else 0

    def expect(self, values: Numbers) -> Numbers:
        """For each pair, the expected value of the next state."""
        model, values = self.model, padded(values)
        expected: Numbers
        if self.compiled:
            expected = np.empty(model.pair_count)
            arrays = (*engine.dynamics(model), values, expected)
            engine.across_states(model, model.transition_count, kernels.expect, *arrays)
        elif self._by_matrix and is_finite(values).all():
            expected = engine.product(transition_matrix(model), values)
        else:
            terms = model.probability * values.take(model.successor)
            expected = np.add.reduceat(terms, model.first_outcome[:-1])
        return expected

    def look_ahead(self, values: Numbers) -> Numbers:
        q = self.expect(values)
        q *= self.gamma
        q += self.model.reward
        return q

    def best(self, q: Numbers) -> Numbers:
        values = np.zeros(self.model.state_count, dtype=q.dtype)
        if self._width:
            values[self._acting] = reduce(np.maximum, q.reshape(-1, self._width).T)
        else:
            values[self._acting] = np.maximum.reduceat(q, self._starts)
        return values

    def sweep(self, values: Numbers) -> Numbers:
        return self.greedy(values)[0] if self.compiled else self.best(self.look_ahead(values))

    def greedy(self, values: Numbers) -> tuple[Numbers, Ints]:
        """The backup, and the first pair of each state that attains it."""
        model = self.model
        if not self.compiled:
            q = self.look_ahead(values)
            if self._width:
                choice = model.first_choice()
                choice[self._acting] += q.reshape(-1, self._width).argmax(axis=1)
                return pick(q, choice), choice
            best = self.best(q)
            return best, first_marked(q >= best[model.pair_state], model.first_pair)
        best, choice = np.empty(model.state_count), np.empty(model.state_count, dtype=np.int64)
        arrays = (*engine.dynamics(model), model.reward, self.gamma, padded(values), best, choice)
        engine.across_states(model, model.transition_count, kernels.greedy, *arrays)
        return best, choice

    def sweep_in_place(self, values: Numbers, order: Ints) -> Numbers:
        model, values = self.model, padded(values)
        sweep = engine.suited_to(model, kernels.sweep_in_place)
        sweep(order, *engine.dynamics(model), model.reward, self.gamma, values)
        return values[:-1]


def expect(process: Process, utilities: Numbers) -> Numbers:
    """For each pair, the expected utility of the next state."""
    with np.errstate(invalid="ignore"):  # inf - inf has no value, and stays NaN
        return Backup(process).expect(utilities)


def look_ahead(process: Process, utilities: Numbers) -> Numbers:
    """Q for each pair."""
    return process.reward + process.discount * expect(process, utilities)


def best_of(process: Process, q: Numbers) -> Numbers:
    """Each state's largest Q or, where the rewards are costs, its smallest. 0 at terminals."""
    return process.sign * Backup(process).best(process.sign * q) + 0


def backup(process: Process, utilities: Numbers) -> Numbers:
    """One synchronous sweep."""
    return best_of(process, look_ahead(process, utilities))


def backup_in_place(process: Process, utilities: Numbers, order: Ints) -> Numbers:
    """One sweep in this order, in which each new value is used at once. It returns a new table."""
    sign = process.sign
    return sign * Backup(process.maximising()).sweep_in_place(sign * utilities, order) + 0


def best_pairs(process: Process, q: Numbers, utilities: Numbers) -> Bools:
    """The pairs whose Q, computed from `utilities`, is their state's best, ties included."""
    return tied_in(process, process.sign * q, utilities)


def greedy(process: Process, utilities: Numbers) -> tuple[Numbers, Ints]:
    """The backup, and the first pair of each state that ties for it."""
    q = look_ahead(process, utilities)
    return best_of(process, q), first_marked(best_pairs(process, q, utilities), process.first_pair)


class Advantages(NamedTuple):
    gain: Numbers
    rounding: Numbers  # how far floats may have put `gain` from its true value


def advantages(model: Process, values: Numbers, allowance: float = 0) -> Advantages:
    """A(s,a) for finite values.

    It is summed over differences U(s') - U(s). That treats the probabilities as summing to exactly
    1, and keeps the rounding error in proportion to the differences rather than to the values.
    Where the plain sum would round by less than the `allowance`, it may be used for speed.
    """
    if engine.is_compiled(model):
        gain, rounding = np.empty(model.pair_count), np.empty(model.pair_count)
        arrays = (*engine.dynamics(model), model.reward, model.reward_magnitude)
        rest = (model.discount, model.one_minus_gamma, padded(values), gain, rounding)
        engine.across_states(model, model.transition_count, kernels.advantages, *arrays, *rest)
        return Advantages(gain, rounding)
    starts, counts = model.first_outcome[:-1], np.diff(model.first_outcome)
    here = values[model.pair_state]
    if allowance:
        size = 2 * np.abs(values).max() + model.reward_magnitude.max()
        if (plain := (8 + counts.max()) * EPSILON * size) < allowance:
            return Advantages(Backup(model).look_ahead(values) - here, np.full(len(here), plain))
    terms = padded(values).take(model.successor)
    terms -= np.repeat(here, counts)
    terms *= model.probability
    gain = (
        model.reward
        + model.discount * np.add.reduceat(terms, starts)
        - model.one_minus_gamma * here
    )
    if model.exact:
        return Advantages(gain, np.zeros(len(gain), dtype=object))
    size = model.discount * np.add.reduceat(np.abs(terms, out=terms), starts)
    size += model.reward_magnitude + model.one_minus_gamma * np.abs(here)
    return Advantages(gain, (8 + counts) * EPSILON * size)


def first_best(model: Process, score: Numbers, slack: Numbers | None = None) -> Ints:
    """Each state's first pair whose score is within the state's `slack` of the best."""
    if engine.is_compiled(model):
        choice = np.empty(model.state_count, dtype=np.int64)
        arrays = (
            model.first_pair,
            score,
            np.zeros(model.state_count) if slack is None else slack,
            choice,
        )
        engine.across_states(model, model.pair_count, kernels.first_best, *arrays)
        return choice
    floor = reduce_segments(np.maximum, score, model.first_pair)
    floor = floor if slack is None else floor - slack
    return first_marked(score >= floor[model.pair_state], model.first_pair)


def tied_in(model: Process, q: Numbers, values: Numbers) -> Bools:
    """The pairs whose Q, computed from `values`, is the best up to rounding."""
    with np.errstate(invalid="ignore"):
        q = np.where(q == q, q, -np.inf)  # inf - inf is never the best
    floor = reduce_segments(np.maximum, q, model.first_pair)
    if not model.exact:
        sizes = np.where(is_finite(values), np.abs(values), 0)
        size = model.reward_magnitude + model.discount * Backup(model).expect(sizes)
        slack = 16 * EPSILON * size
        floor = floor - pick(slack, first_best(model, q))
        q = q + slack
    tied: Bools = q >= floor[model.pair_state]
    return tied


def chance_of_ending(model: Process, pairs: Ints) -> Numbers:
    """For each of these pairs, the chance of reaching a terminal or the end."""
    outcomes, offsets = gather(model.first_outcome, pairs)
    ending = np.append(model.terminal, True).take(model.successor[outcomes])
    chance: Numbers = np.add.reduceat(model.probability[outcomes] * ending, offsets[:-1])
    return chance


def outcome_states(model: Process) -> Ints:
    """The state that each outcome leaves."""
    return owners(model.first_outcome[model.first_pair])
