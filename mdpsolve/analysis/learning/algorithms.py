"""Four ways to learn from episodes. Sections are those of Sutton and Barto, 2nd edition.

They neither know nor care whether the episodes are given or simulated. A simulated episode is
drawn while it is read, so its actions follow the very table that is being updated.
"""

from collections.abc import Callable, Iterable
from typing import Final, NamedTuple, TypeAlias

from mdpsolve.analysis.learning.action_values import ActionValues
from mdpsolve.arrays import Number

# S, A, R, S', A'. An action is a position among its state's own. A' is None where it is unknown.
# A plain tuple, since making a named one would take a third of a simulation's time.
Step: TypeAlias = tuple[int, int, Number, int, int | None]
STATE: Final = 0
REWARD: Final = 2
NEXT_STATE: Final = 3
NEXT_ACTION: Final = 4
Episode: TypeAlias = Iterable[Step]
# In both tables a terminal is worth 0. In Q it has one action for the purpose.
ValueTable: TypeAlias = dict[int, Number]
QTable: TypeAlias = dict[int, ActionValues]


class Update(NamedTuple):
    """An estimate moves from `old` to `new`, towards the target reward + gamma * `later`."""

    step: Step
    later: Number  # the next state's estimate or, for Monte Carlo, the return that followed
    old: Number
    new: Number


Log: TypeAlias = Callable[[Update], None] | None


def monte_carlo(
    episodes: Iterable[Episode],
    V: ValueTable,
    visits: dict[int, int],
    gamma: Number,
    *,
    alpha: Number | None,
    every_visit: bool,
    counted_steps: int | None,
    log: Log,
) -> None:
    """Monte Carlo prediction (section 5.1): V(S) is the mean of the returns that followed S.

    With `alpha` it is constant-alpha Monte Carlo (equation 6.1). Steps after the first
    `counted_steps` only complete the returns of the earlier ones.
    """
    for episode in episodes:
        seen = set()
        for step, later in with_later_returns(list(episode), gamma)[:counted_steps]:
            state, _, reward, _, _ = step
            if state in seen and not every_visit:
                continue
            seen.add(state)
            visits[state] += 1
            G = reward + gamma * later
            old = V[state]
            if alpha is not None:
                V[state] = old + alpha * (G - old)
            elif visits[state] == 1:
                V[state] = G
            else:
                V[state] = old + (G - old) / visits[state]
            if log:
                log(Update(step, later, old, V[state]))


def with_later_returns(steps: list[Step], gamma: Number) -> list[tuple[Step, Number]]:
    """Each step with the return from the next one on, working back by G = R + gamma G."""
    G, backwards = 0, []
    for step in reversed(steps):
        backwards.append((step, G))
        G = step[REWARD] + gamma * G
    return backwards[::-1]


def td_zero(
    episodes: Iterable[Episode], V: ValueTable, alpha: Number, gamma: Number, log: Log
) -> None:
    """Tabular TD(0) (section 6.1): V(S) <- V(S) + alpha [R + gamma V(S') - V(S)]."""
    for episode in episodes:
        for step in episode:
            state, _, reward, next_state, _ = step
            old, later = V[state], V[next_state]
            V[state] = old + alpha * (reward + gamma * later - old)
            if log:
                log(Update(step, later, old, V[state]))


def sarsa(episodes: Iterable[Episode], Q: QTable, alpha: Number, gamma: Number, log: Log) -> None:
    """SARSA (section 6.4): Q(S,A) <- Q(S,A) + alpha [R + gamma Q(S',A') - Q(S,A)]."""
    for episode in episodes:
        for step in episode:
            state, action, reward, next_state, next_action = step
            if next_action is None:  # the episode breaks off, so this step has no target
                continue
            old, later = Q[state].q[action], Q[next_state].q[next_action]
            new = old + alpha * (reward + gamma * later - old)
            Q[state].set(action, new)
            if log:
                log(Update(step, later, old, new))


def q_learning(
    episodes: Iterable[Episode], Q: QTable, alpha: Number, gamma: Number, log: Log
) -> None:
    """Q-learning (section 6.5): Q(S,A) <- Q(S,A) + alpha [R + gamma max_a Q(S',a) - Q(S,A)]."""
    for episode in episodes:
        for step in episode:
            state, action, reward, next_state, _ = step
            old, later = Q[state].q[action], Q[next_state].best
            new = old + alpha * (reward + gamma * later - old)
            Q[state].set(action, new)
            if log:
                log(Update(step, later, old, new))
