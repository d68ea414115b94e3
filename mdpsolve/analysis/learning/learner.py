"""One method of learning and its table, fed with episodes."""

from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, TypeVar

from mdpsolve import progress
from mdpsolve.analysis.learning import algorithms
from mdpsolve.analysis.learning.action_values import ActionValues, ByPair, QTable
from mdpsolve.analysis.learning.algorithms import Episodes, Key, Log, Update, ValueTable
from mdpsolve.analysis.learning.estimation import Estimated, Experience
from mdpsolve.arrays import Number, Numbers
from mdpsolve.model.model import Model
from mdpsolve.solvers.bellman import best_of, look_ahead
from mdpsolve.solvers.optimum.optimum import optimum

Entry = TypeVar("Entry")


class Method(StrEnum):
    MODEL = "model"
    MONTE_CARLO = "mc"
    TD = "td"
    SARSA = "sarsa"
    EXPECTED_SARSA = "expected-sarsa"
    Q_LEARNING = "q-learning"

    @property
    def learns_q(self) -> bool:
        return self in (Method.SARSA, Method.EXPECTED_SARSA, Method.Q_LEARNING)

    @property
    def evaluates(self) -> bool:
        """Whether it learns the values of the policy that it watches, and no policy of its own."""
        return self in (Method.MONTE_CARLO, Method.TD)


class Settings(NamedTuple):
    method: Method
    alpha: Fraction | None = None
    batch: bool = False
    every_visit: bool = False
    alpha_falls: bool = False  # whether it is divided by n, at an estimate's nth update
    epsilon: Fraction | None = None  # the chance of a random action, where that plays a part
    n_step: int | None = None
    lambda_: Fraction | None = None

    @property
    def only_counts(self) -> bool:
        """Whether it counts steps and solves a model, where the others make updates."""
        return self.method is Method.MODEL or (self.batch and self.method is not Method.MONTE_CARLO)

    @property
    def title(self) -> str:
        name = {
            Method.MODEL: "Model estimation",
            Method.MONTE_CARLO: f"{'Every' if self.every_visit else 'First'}-visit Monte Carlo",
            Method.TD: "TD(0)",
            Method.SARSA: "SARSA",
            Method.EXPECTED_SARSA: "Expected SARSA",
            Method.Q_LEARNING: "Q-learning",
        }[self.method]
        if self.n_step:
            return f"{self.n_step}-step {self.method.upper()}"
        if self.lambda_ is not None:
            return f"{self.method.upper()}({float(self.lambda_):g})"
        return f"{name} in a batch" if self.batch else name


class Estimates(NamedTuple):
    model: Model  # whose states and pairs these follow
    values: Numbers
    q: Numbers | None = None
    estimated: Estimated | None = None


class _FilledOnDemand(dict[int, Entry]):
    """A short run on a large model pays only for the states that it meets."""

    def __init__(self, first: Callable[[int], Entry]) -> None:
        self._first = first

    def __missing__(self, state: int) -> Entry:
        self[state] = self._first(state)
        return self[state]


class Learner:
    def __init__(self, model: Model, settings: Settings, counted_steps: int | None = None) -> None:
        self.model, self.settings, self.counted_steps = model, settings, counted_steps
        self._first_values = [*model.first_values().tolist(), model.number(0)]
        self._first_q = model.first_q() if settings.method.learns_q else None
        self._first_pair = [*model.first_pair.tolist(), model.pair_count]
        self.V: ValueTable = _FilledOnDemand(self._first_values.__getitem__)
        self.Q: QTable = _FilledOnDemand(self._first_row)
        self._visits: dict[Key, int] = defaultdict(int)
        self._experience = Experience(model)

    def _first_row(self, state: int) -> ActionValues:
        first, last = self._first_pair[state : state + 2]
        if self._first_q is None or first == last:
            return ActionValues([self._first_values[state]] * max(last - first, 1), self.model.sign)
        return ActionValues(self._first_q[first:last].tolist(), self.model.sign)

    def learn_from(self, episodes: Episodes, log: Log = None) -> None:
        settings, method, number = self.settings, self.settings.method, self.model.number
        size, visits = number(1 if settings.alpha is None else settings.alpha), self._visits

        def one_over_n(key: Key) -> Number:
            visits[key] += 1
            return size / visits[key]

        falls = settings.alpha_falls or settings.alpha is None
        shared = (one_over_n if falls else lambda _: size, self.model.discount, log)
        table = ByPair(self.Q) if method.learns_q else self.V
        if settings.only_counts:
            self._experience.add(episodes)
        elif method is Method.MONTE_CARLO:
            every_visit = settings.every_visit
            algorithms.monte_carlo(episodes, self.V, *shared, every_visit, self.counted_steps)
        elif settings.n_step:
            algorithms.n_step(episodes, table, *shared, settings.n_step)
        elif settings.lambda_ is not None:
            decay = number(self.model.gamma * settings.lambda_)
            faded = 0 if falls or self.model.exact else algorithms.FADED  # 1/n counts every update
            algorithms.with_traces(episodes, table, *shared, decay, faded)
        elif method is Method.TD:
            algorithms.td_zero(episodes, self.V, *shared)
        elif method is Method.SARSA:
            algorithms.sarsa(episodes, self.Q, *shared)
        elif method is Method.EXPECTED_SARSA and settings.epsilon:
            algorithms.expected_sarsa(episodes, self.Q, *shared, number(settings.epsilon))
        else:
            algorithms.q_learning(episodes, self.Q, *shared)

    def learn_and_log(self, episodes: Episodes) -> list[list[Update]]:
        """Gives each episode's updates."""
        updates: list[list[Update]] = []
        for episode in episodes:
            progress.report("learning", len(updates))
            updates.append([])
            self.learn_from([episode], updates[-1].append)
        return updates

    def estimates(self) -> Estimates:
        """What has been learnt so far."""
        model, method = self.model, self.settings.method
        if method is Method.MODEL:
            estimated = self._experience.estimated()
            values = optimum(estimated.model).values
            q = look_ahead(estimated.model, values)
            return Estimates(estimated.model, values, q, estimated)
        if method.evaluates:
            return Estimates(model, self._values())
        q = self._q()
        return Estimates(model, best_of(model, q), q)

    def _values(self) -> Numbers:
        if self.settings.only_counts:
            return self._experience.batch_td()
        values = self.model.first_values()
        for state, value in self.V.items():
            if state != self.model.episode_end:
                values[state] = value
        return values

    def _q(self) -> Numbers:
        if self.settings.only_counts and self.settings.method is Method.SARSA:
            return self._experience.batch_sarsa()
        if self.settings.only_counts:
            return self._experience.batch_q_learning()
        q = self.model.first_q()
        for state, row in self.Q.items():
            first, last = self._first_pair[state : state + 2]
            q[first:last] = row.q[: last - first]
        return q
