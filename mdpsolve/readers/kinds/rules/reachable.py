"""The states that can be reached from the start, found breadth first.

Each layer has a fixed cost, which would add up in a model thousands of layers deep. There the
search guesses at the states ahead, works all of those out at once, and keeps the ones that are
really reached. A wrong guess costs only time.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, distinct, owners
from mdpsolve.errors import InputError
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.readers.kinds.rules.factoring import Factored, factored
from mdpsolve.readers.kinds.rules.pairs import allowed_pairs
from mdpsolve.readers.kinds.rules.syntax.rules import Rules

# The first chunk of states shows how much each costs, and the later ones are sized by that.
FIRST_CHUNK = 2_000
LARGEST_CHUNK = 200_000
ENTRIES_IN_A_CHUNK = 1_500_000
# Guessing needs scipy, whose import takes about as long as this many layers.
LAYERS_BEFORE_GUESSING = 120
# A layer's fixed cost is about that of working out this many states.
STATES_WORTH_A_LAYER = 500
# Guesses repeat this many of the last layers, which holds any rhythm of 2, 3, 4 or 6.
PATTERN_LAYERS = 12


class Links(NamedTuple):
    """Where some states lead."""

    pair_state: Ints  # positions among those states
    steps: Factored


class KeySet:
    """Sorted runs, each at most half as long as the one before, so that adding is cheap."""

    def __init__(self) -> None:
        self.runs: list[Ints] = []

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def new_among(self, keys: Ints) -> Ints:
        for run in self.runs:
            keys = keys[run.take(run.searchsorted(keys), mode="clip") != keys]
        return keys

    def add(self, new: Ints) -> None:
        while self.runs and len(self.runs[-1]) < 2 * len(new):
            new = np.sort(np.concatenate([self.runs.pop(), new]), kind="stable")
        if len(new):
            self.runs.append(new)

    def rising(self) -> Ints:
        return np.sort(np.concatenate(self.runs), kind="stable")


def reachable_states(rules: Rules, starts: Ints) -> Ints:
    """Their keys, rising."""
    return _Search(rules.dynamics()).run(_rising(starts))


class _Search:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.seen = rules, KeySet()
        self.at_once = FIRST_CHUNK
        self.layers: deque[Ints] = deque(maxlen=PATTERN_LAYERS + 1)
        self.repeats = 16  # of the pattern, in the next guess
        self.has_tried_all = False
        self.pair_count = self.transition_count = 0  # stored for the layers so far

    def run(self, frontier: Ints) -> Ints:
        self.seen.add(frontier)
        depth, next_guess, patience = 0, LAYERS_BEFORE_GUESSING, PATTERN_LAYERS
        while len(frontier):
            progress.report("finding the states that can be reached", len(self.seen))
            limits.require(len(self.seen), limits.STATES, "or more states can be reached")
            self.layers.append(frontier)
            depth += 1
            if depth < next_guess or len(frontier) > STATES_WORTH_A_LAYER:
                frontier = self._next_layer(frontier)
                continue
            known = len(self.seen)
            frontier = self._leap(frontier, depth)
            was_worth_it = len(self.seen) - known > sum(map(len, self.layers))
            patience = PATTERN_LAYERS if was_worth_it else 2 * patience
            next_guess = depth + patience + 1
        return self.seen.rising()

    def _links(self, states: Ints) -> Links | None:
        pairs = allowed_pairs(self.rules, states)
        if pairs is None:
            return None
        steps = factored(self.rules, pairs.batch)
        entries = steps.pair_count + steps.size
        self.at_once = min(1 + ENTRIES_IN_A_CHUNK * len(states) // entries, LARGEST_CHUNK)
        return Links(pairs.state, steps)

    def _record(self, keys: Ints) -> Ints:
        """Those that are new, of some that rise."""
        new = self.seen.new_among(keys[keys != self.rules.space.count])
        self.seen.add(new)
        return new

    def _next_layer(self, frontier: Ints) -> Ints:
        found, done = [frontier[:0]], 0
        while done < len(frontier) and len(self.seen) <= limits.STATES:
            some = frontier[done : done + self.at_once]
            done += len(some)
            if links := self._links(some):
                self.pair_count += links.steps.pair_count
                self.transition_count += links.steps.size
                limits.require(self.pair_count, limits.TRANSITIONS, "or more state-action pairs")
                limits.require(self.transition_count, limits.TRANSITIONS, "or more transitions")
                found.append(self._record(_rising(links.steps.next_states)))
        return np.sort(np.concatenate(found), kind="stable")

    def _guess(self, frontier: Ints, depth: int) -> Ints:
        """The frontier, and states that have not been seen."""
        count = self.rules.space.count
        if not self.has_tried_all and count <= min(STATES_WORTH_A_LAYER * depth, self.at_once):
            self.has_tried_all = True
            ahead: Ints = np.arange(count)
        else:
            oldest, *recent = self.layers
            pattern = np.concatenate(recent)
            shifts = {int(frontier[0]) - int(oldest[0]), int(frontier[-1]) - int(oldest[-1])}
            self.repeats = max(min(self.repeats, self.at_once // len(pattern)), 1)
            copies = [pattern]
            for shift in shifts:
                times = range(1, min(self.repeats, count // abs(shift)) + 1)
                offsets = self.rules.space.keys(shift * each for each in times)
                copies.append(np.add.outer(offsets, pattern).ravel())
            ahead = np.concatenate(copies)
            ahead = ahead[(ahead >= 0) & (ahead < count)]
        return _rising(np.concatenate([frontier, self.seen.new_among(ahead)]))

    def _leap(self, frontier: Ints, depth: int) -> Ints:
        """Record all that is reached through the states of a guess. Returns the next frontier."""
        guess = self._guess(frontier, depth)
        try:
            links = self._links(guess)
        except InputError:  # which counts only if its state is reached
            self.repeats //= 4
            return self._next_layer(frontier)
        if links is None:
            return frontier[:0]
        new = self._record(_reached(links, guess, frontier))
        self.repeats = 4 * self.repeats if 8 * len(new) > len(guess) else self.repeats // 2
        return new[~np.isin(new, guess)]


def _rising(keys: Ints) -> Ints:
    """Each once. This is several times quicker than np.unique, which hashes."""
    keys = np.sort(keys)
    is_new: Bools = np.append(True, keys[1:] != keys[:-1])
    return keys[is_new]


def _reached(links: Links, states: Ints, starts: Ints) -> Ints:
    """The keys that some of the states, the starts, lead to along the links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order

    # The nodes are the keys, then the rows of each step's table, and last a root above the starts.
    keys, node_of = distinct(np.concatenate([states, links.steps.next_states]))
    onward, steps = links.steps.steps_to(node_of[len(states) :])
    onward, tables = Steps(onward, tuple(steps), len(keys)).in_use if steps else (onward, [])
    tails, heads, node_count = [node_of.take(links.pair_state)], [], len(keys)
    for table in tables:
        heads.append(node_count + onward)
        tails.append(node_count + owners(table.first_outcome))
        onward, node_count = table.successor, node_count + table.row_count
    heads += [onward, keys.searchsorted(starts)]
    tails.append(np.full(len(starts), node_count))
    tail, head = np.concatenate(tails), np.concatenate(heads)
    graph = coo_array((np.ones(len(tail)), (tail, head)), shape=(node_count + 1, node_count + 1))
    nodes = breadth_first_order(graph.tocsr(), node_count, return_predecessors=False)
    return keys.take(np.sort(nodes[nodes < len(keys)]))
