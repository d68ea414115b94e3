"""One method of learning and its table, fed with episodes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, TypeVar

from mdpsolve import progress
from mdpsolve.analysis.learning import algorithms
from mdpsolve.analysis.learning.action_values import ActionValues
from mdpsolve.analysis.learning.algorithms import Episode, Log, QTable, Update, ValueTable
from mdpsolve.analysis.learning.estimation import Estimated, Experience, first_q
from mdpsolve.arrays import Numbers
from mdpsolve.model.model import Model
from mdpsolve.solvers.bellman import best_of, look_ahead
from mdpsolve.solvers.optimum.optimum import optimum

Entry = TypeVar("Entry")


class Method(StrEnum):
    MODEL = "model"
    MONTE_CARLO = "mc"
    TD = "td"
    SARSA = "sarsa"
    Q_LEARNING = "q-learning"

    @property
    def learns_q(self) -> bool:
        return self in (Method.SARSA, Method.Q_LEARNING)

    @property
    def evaluates(self) -> bool:
        """Whether it learns the values of the policy that it watches, and no policy of its own."""
        return self in (Method.MONTE_CARLO, Method.TD)


class Settings(NamedTuple):
    method: Method
    alpha: Fraction | None = None
    batch: bool = False
    every_visit: bool = False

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
            Method.Q_LEARNING: "Q-learning",
        }[self.method]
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
        self._first_pair = [*model.first_pair.tolist(), model.pair_count]
        self.V: ValueTable = _FilledOnDemand(self._first_values.__getitem__)
        self.Q: QTable = _FilledOnDemand(self._first_row)
        self._visits: dict[int, int] = defaultdict(int)
        self._experience = Experience(model)

    def _first_row(self, state: int) -> ActionValues:
        action_count = self._first_pair[state + 1] - self._first_pair[state]
        return ActionValues([self._first_values[state]] * max(action_count, 1), self.model.sign)

    def learn_from(self, episodes: Iterable[Episode], log: Log = None) -> None:
        settings, gamma = self.settings, self.model.discount
        alpha = None if settings.alpha is None else self.model.number(settings.alpha)
        if settings.only_counts:
            self._experience.add(episodes)
        elif settings.method is Method.MONTE_CARLO:
            algorithms.monte_carlo(
                episodes,
                self.V,
                self._visits,
                gamma,
                alpha=alpha,
                every_visit=settings.every_visit,
                counted_steps=self.counted_steps,
                log=log,
            )
        elif settings.method is Method.TD:
            algorithms.td_zero(episodes, self.V, alpha, gamma, log)
        elif settings.method is Method.SARSA:
            algorithms.sarsa(episodes, self.Q, alpha, gamma, log)
        else:
            algorithms.q_learning(episodes, self.Q, alpha, gamma, log)

    def learn_and_log(self, episodes: Iterable[Episode]) -> list[list[Update]]:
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
        q = first_q(self.model)
        for state, row in self.Q.items():
            first, last = self._first_pair[state : state + 2]
            q[first:last] = row.q[: last - first]
        return q
