"""The ways to learn from episodes. Sections are those of Sutton and Barto, 2nd edition.

They neither know nor care whether the episodes are given or simulated. A simulated episode is
drawn while it is read, so its actions follow the very table that is being updated.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Final, NamedTuple, TypeAlias

from mdpsolve.analysis.learning.action_values import ByPair, QTable
from mdpsolve.arrays import Number
from mdpsolve.errors import NoAnswer

# S, A, R, S', A'. An action is a position among its state's own. A' is None where it is unknown.
# A plain tuple, since making a named one would take a third of a simulation's time.
Step: TypeAlias = tuple[int, int, Number, int, int | None]
STATE: Final = 0
REWARD: Final = 2
NEXT_STATE: Final = 3
NEXT_ACTION: Final = 4
Episode: TypeAlias = Iterable[Step]
Episodes: TypeAlias = Iterable[Episode]
# In both tables a terminal is worth 0. In Q it has one action for the purpose.
ValueTable: TypeAlias = dict[int, Number]
Key: TypeAlias = Any  # of one estimate: a state in V, or a state and an action in Q
Alpha: TypeAlias = Callable[[Key], Number]  # is asked once at each update, so it can count them
# A smaller trace would move an estimate by far less than the rounding of the step's own update.
FADED = 1e-20
DIVERGED = 1e150


class Update(NamedTuple):
    """The estimate `key` moves from `old` to `new`. The target is reward + gamma * `later`."""

    step: Step
    later: Number  # what the next state is taken to be worth, or the return that followed
    old: Number
    new: Number
    key: Key
    alpha: Number
    # What `later` was made from: the next state's Q, or the later rewards and a last estimate.
    parts: tuple[Number, ...] = ()
    error: Number = 0  # with traces, new = old + alpha * error * trace
    trace: Number = 0


Log: TypeAlias = Callable[[Update], None] | None


def monte_carlo(
    episodes: Episodes,
    V: ValueTable,
    alpha: Alpha,
    gamma: Number,
    log: Log,
    every_visit: bool,
    counted_steps: int | None,
) -> None:
    """Monte Carlo (equation 6.1): V(S) <- V(S) + alpha [G - V(S)].

    With alpha 1/n, V(S) is the mean of the returns (section 5.1). Steps after the first
    `counted_steps` only complete the returns of the earlier ones.
    """
    for episode in episodes:
        seen = set()
        for step, later in with_later_returns(list(episode), gamma)[:counted_steps]:
            state, _, reward, _, _ = step
            if every_visit or state not in seen:
                seen.add(state)
                old, size = V[state], alpha(state)
                V[state] = old + size * (reward + gamma * later - old)
                if log:
                    log(Update(step, later, old, V[state], state, size))


def with_later_returns(steps: list[Step], gamma: Number) -> list[tuple[Step, Number]]:
    """Each step with the return from the next one on, working back by G = R + gamma G."""
    G, backwards = 0, []
    for step in reversed(steps):
        backwards.append((step, G))
        G = step[REWARD] + gamma * G
    return backwards[::-1]


def td_zero(episodes: Episodes, V: ValueTable, alpha: Alpha, gamma: Number, log: Log) -> None:
    """Tabular TD(0) (section 6.1): V(S) <- V(S) + alpha [R + gamma V(S') - V(S)]."""
    for episode in episodes:
        for step in episode:
            state, _, reward, next_state, _ = step
            old, later, size = V[state], V[next_state], alpha(state)
            V[state] = old + size * (reward + gamma * later - old)
            if log:
                log(Update(step, later, old, V[state], state, size))


def sarsa(episodes: Episodes, Q: QTable, alpha: Alpha, gamma: Number, log: Log) -> None:
    """SARSA (section 6.4): Q(S,A) <- Q(S,A) + alpha [R + gamma Q(S',A') - Q(S,A)]."""
    for episode in episodes:
        for step in episode:
            state, action, reward, next_state, next_action = step
            if next_action is None:  # the episode breaks off, so this step has no target
                continue
            row, later, size = Q[state], Q[next_state].q[next_action], alpha((state, action))
            old = row.q[action]
            row.set(action, old + size * (reward + gamma * later - old))
            if log:
                log(Update(step, later, old, row.q[action], (state, action), size))


def q_learning(episodes: Episodes, Q: QTable, alpha: Alpha, gamma: Number, log: Log) -> None:
    """Q-learning (section 6.5): Q(S,A) <- Q(S,A) + alpha [R + gamma max_a Q(S',a) - Q(S,A)]."""
    for episode in episodes:
        for step in episode:
            state, action, reward, next_state, _ = step
            row, later, size = Q[state], Q[next_state].best, alpha((state, action))
            old = row.q[action]
            row.set(action, old + size * (reward + gamma * later - old))
            if log:
                log(Update(step, later, old, row.q[action], (state, action), size))


def expected_sarsa(
    episodes: Episodes, Q: QTable, alpha: Alpha, gamma: Number, log: Log, epsilon: Number
) -> None:
    """Expected SARSA (section 6.6): Q(S,A) <- Q(S,A) + alpha [R + gamma E Q(S',a) - Q(S,A)].

    The mean E is over the epsilon-greedy actions.
    """
    for episode in episodes:
        for step in episode:
            state, action, reward, next_state, _ = step
            row, ahead, size = Q[state], Q[next_state], alpha((state, action))
            old = row.q[action]
            later = ahead.best + epsilon * (sum(ahead.q) / len(ahead.q) - ahead.best)
            new = old + size * (reward + gamma * later - old)
            if log:
                log(Update(step, later, old, new, (state, action), size, tuple(ahead.q)))
            row.set(action, new)


def _links(episode: Episode, table: ValueTable | ByPair) -> Iterable[tuple[Step, Key, Key]]:
    """Each step, the estimate that it leaves and the one that it reaches: of V, or of Q."""
    if isinstance(table, ByPair):
        return ((step, step[:2], step[3:]) for step in episode if step[NEXT_ACTION] is not None)
    return ((step, step[STATE], step[NEXT_STATE]) for step in episode)


def n_step(
    episodes: Episodes, V: ValueTable | ByPair, alpha: Alpha, gamma: Number, log: Log, n: int
) -> None:
    """n-step TD (section 7.1) or, on pairs, n-step SARSA (7.2): V(S) <- V(S) + alpha [G - V(S)].

    G is n rewards and then the estimate that they lead to, so each update waits for n steps.
    """
    waiting: deque[tuple[Step, Key, Key]] = deque()

    def update_the_oldest() -> None:
        later = last = V[waiting[-1][2]]
        step, here, _ = waiting.popleft()
        for following, _, _ in reversed(waiting):
            later = following[REWARD] + gamma * later
        old, size = V[here], alpha(here)
        V[here] = old + size * (step[REWARD] + gamma * later - old)
        if log:
            rewards = (following[REWARD] for following, _, _ in waiting)
            log(Update(step, later, old, V[here], here, size, (*rewards, last)))

    for episode in episodes:
        for link in _links(episode, V):
            waiting.append(link)
            if len(waiting) == n:
                update_the_oldest()
        while waiting:
            update_the_oldest()


def with_traces(
    episodes: Episodes,
    V: ValueTable | ByPair,
    alpha: Alpha,
    gamma: Number,
    log: Log,
    decay: Number,
    faded: float,
) -> None:
    """TD(lambda) (section 12.2) or, on pairs, SARSA(lambda) (12.7), with accumulating traces z.

    `decay` is gamma * lambda. Every estimate moves by alpha * delta * z, until z has `faded`.
    """
    for episode in episodes:
        z: dict[Key, Number] = {}
        for step, here, there in _links(episode, V):
            later = V[there]
            delta = step[REWARD] + gamma * later - V[here]
            if abs(delta) > DIVERGED:  # as it may be, once alpha * z is over 2
                raise NoAnswer("the estimates grow without limit", "use a smaller alpha or lambda")
            z[here] = z.pop(here, 0) + 1
            for key, trace in reversed(z.items()):  # the latest visit first
                old, size = V[key], alpha(key)
                V[key] = new = old + size * delta * trace
                if log:
                    log(Update(step, later, old, new, key, size, (), delta, trace))
            z = {key: decay * trace for key, trace in z.items() if decay * trace > faded}
