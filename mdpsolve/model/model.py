"""The one form that every problem takes. It has three layers, each of which adds to the last:

- a `Process` has the numbers, which are all that a solver needs;
- a `DecisionProcess` has the actions' names, and the rewards that can really be paid;
- a `Model` has the question that is asked of it, and how to show it.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict, Unpack

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, offsets_of
from mdpsolve.errors import InputError, Place, quote, suggest
from mdpsolve.model.decisions import DecisionProcess
from mdpsolve.model.layout import GridLayout, Landings, Variables
from mdpsolve.model.names import Names, pair_name
from mdpsolve.model.outcomes import OutcomeSource
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import converted, expected_rewards, normalised
from mdpsolve.model.python.objects import name_of
from mdpsolve.model.rescaled import RescaledRows, Start, rescaling_notes
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.validation import checked_gamma

if TYPE_CHECKING:
    from mdpsolve.model.python.from_function import ActionsOf, OutcomesOf, Starts


class Observations(NamedTuple):
    names: Names
    chances: Numbers  # by action, state arrived in, and observation


class CutTail(NamedTuple):
    """An endless draw could not be followed to its end, because the rules fail far out in it."""

    sooner: DecisionProcess  # the same, with the tail cut sooner; no answer may tell the two apart
    cause: str  # of the failure
    place: Place | None


class MissingGamma(NamedTuple):
    """The problem gives no discount. It is taken as 1 for the questions that need none."""

    advice: str
    place: Place


class Settings(TypedDict, total=False):
    """What may be changed in a model without touching its transitions."""

    gamma: Fraction
    minimise: bool
    horizon: int | None
    start: Numbers | None
    initial_values: Numbers | None
    initial_q: Numbers | None
    observations: Observations | None


class AsGiven(TypedDict, total=False):
    """The fields that `Model.build` only passes on."""

    minimise: bool
    start: Numbers | None
    initial_values: Numbers | None
    observations: Observations | None
    unmerged: OutcomeSource | None
    is_chain: bool


def _settings(gamma: float | Fraction, horizon: int | None, objective: str) -> Settings:
    """From the keywords of a Python caller."""
    if objective not in ("max", "min"):
        raise InputError(f"the objective is 'max' or 'min', not {objective!r}")
    if horizon is not None:
        if not isinstance(horizon, int | np.integer) or horizon < 1:
            raise InputError(f"the horizon is a whole number from 1 up, not {horizon!r}")
        limits.require(horizon, limits.SWEEPS, "steps")
        horizon = int(horizon)
    return Settings(gamma=checked_gamma(gamma), horizon=horizon, minimise=objective == "min")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(DecisionProcess):
    # The question.
    missing_gamma: MissingGamma | None = None
    horizon: int | None = None
    start: Numbers | None = None
    initial_values: Numbers | None = None
    initial_q: Numbers | None = None  # by pair, for learning
    policies: Mapping[str, Policy] = field(default_factory=dict)
    observations: Observations | None = None
    # How to show it.
    name: str = ""
    description: str = ""
    notation: str = "U"  # the letter that people read for a state's value: U or V
    layout: GridLayout | Variables | Landings | None = None
    is_chain: bool = False  # written with no actions, so that there is no policy to show
    # What the reader ignored, repaired or assumed.
    notes: tuple[str, ...] = ()
    rescaled: RescaledRows | None = None  # pairs, which `analysis.repairs` judges for each question
    rescaled_start: RescaledRows | None = None
    cut_tail: CutTail | None = None
    hidden_threshold: Place | None = None  # of a formula that changes only beyond a tail's cut

    def __post_init__(self) -> None:
        super().__post_init__()
        for by_state in (self.start, self.initial_values):
            assert by_state is None or len(by_state) == self.state_count

    @classmethod
    def build(
        cls,
        states: Names,
        actions: Names,
        pair_state: Ints,
        pair_action: Ints,
        first_outcome: Ints,
        successor: Ints,
        probability: Numbers,
        *,
        outcome_reward: Numbers | None = None,
        pair_reward: Numbers | None = None,
        rescaled: RescaledRows | None = None,
        gamma: Fraction = Fraction(1),
        layout: GridLayout | Variables | Landings | None = None,
        notes: Sequence[str] = (),
        **others: Unpack[AsGiven],
    ) -> "Model":
        """From pairs sorted by state and action, with valid probabilities that sum to about 1."""
        possible = probability != 0
        if not possible.all():
            first_outcome = offsets_of(
                np.add.reduceat(possible, first_outcome[:-1], dtype=np.int32)
            )
            successor, probability = successor[possible], probability[possible]
            outcome_reward = None if outcome_reward is None else outcome_reward[possible]
            if isinstance(layout, Landings):
                layout = Landings(layout.states[possible])
        probability = normalised(probability, first_outcome)
        if pair_reward is not None:
            reward, magnitude = pair_reward, np.abs(pair_reward)
        else:
            assert outcome_reward is not None
            reward, magnitude = expected_rewards(probability, outcome_reward, first_outcome)

        def whose(pair: int) -> str:
            return pair_name(states[pair_state[pair]], actions[pair_action[pair]])

        return Model(
            states=states,
            actions=actions,
            gamma=gamma,
            first_pair=offsets_of(np.bincount(pair_state, minlength=len(states))),
            action=pair_action.astype(np.int32, copy=False),
            transitions=Rows(
                first_outcome.astype(np.int32, copy=False),
                successor.astype(np.int32, copy=False),
                probability,
            ),
            reward=reward,
            reward_magnitude=magnitude,
            outcome_reward=outcome_reward,
            rescaled=rescaled,
            layout=layout,
            notes=(*notes, *rescaling_notes(rescaled, whose)),
            **others,
        )

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        gamma: float | Fraction,
        *,
        terminals: Any = (),
        s_indices: Any = None,
        a_indices: Any = None,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        horizon: int | None = None,
        objective: str = "max",
    ) -> "Model":
        """A model from pymdptoolbox's or QuantEcon's arrays, which are copied and never changed.

        P has the shape (A,S,S), or is a list of A sparse matrices, and R the shape (S,), (S,A) or
        (A,S,S), tried in that order. With `s_indices` and `a_indices`, P has a row and R a number
        for each state-action pair. `states` and `actions` are their names. The labels of a pandas
        Series or frame say which state or action is meant. A P of shape (S,S) is a chain.
        """
        from mdpsolve.model.python.from_arrays import pair_rows, terminal_states
        from mdpsolve.model.python.labels import Labels

        rows = pair_rows(P, R, s_indices, a_indices, Labels(states, actions))
        arguments = rows.checked(terminal_states(terminals, rows.states))
        return cls.build(**arguments).changed(**_settings(gamma, horizon, objective))

    @classmethod
    def from_function(
        cls,
        starts: "Starts",
        actions: "ActionsOf",
        outcomes: "OutcomesOf",
        gamma: float | Fraction,
        *,
        horizon: int | None = None,
        objective: str = "max",
    ) -> "Model":
        """A model of the states that `starts` can reach: a list, or a mapping to their chances.

        `actions(state)` lists a state's actions, and none at a terminal. `outcomes(state, action)`
        lists (probability, next state, reward).
        """
        from mdpsolve.model.python.from_function import explore

        settings = _settings(gamma, horizon, objective)
        arguments, start = explore(starts, actions, outcomes)
        return cls.build(**arguments).starting(start).changed(**settings)

    @property
    def grid(self) -> GridLayout | None:
        return self.layout if isinstance(self.layout, GridLayout) else None

    @property
    def landing(self) -> Ints:
        """The successors as an onlooker names them."""
        return self.layout.states if isinstance(self.layout, Landings) else self.successor

    @property
    def pays(self) -> bool:
        """Whether there is anything to add up, and so to discount."""
        if not isinstance(self.reward, np.ndarray):  # an outline no longer knows
            return True
        return bool(self.largest_reward or self.measures) or self.initial_values is not None

    def require_gamma(self) -> None:
        if self.missing_gamma:
            raise InputError("gamma, the discount, is missing", *self.missing_gamma)

    def require_whole_tails(self) -> None:
        """For a figure that counts every step alike, and so can turn on the least chance."""
        if self.hidden_threshold and not self.horizon:
            raise InputError(
                "this changes only so far out in the tail of an endless draw that it cannot be "
                "followed there, yet it may decide the long run",
                "bring the threshold within the draw's reach, or leave it out",
                self.hidden_threshold,
            )

    def starting(self, start: Start | None) -> Self:
        if start is None:
            return self
        notes = (*self.notes, *rescaling_notes(start.rescaled, lambda _: "the start"))
        return replace(self, start=start.chances, rescaled_start=start.rescaled, notes=notes)

    def even_start(self) -> Numbers:
        """The same chance for each state in which the episode is still going on."""
        going_on = ~self.finished
        if not going_on.any():
            going_on = ~self.terminal if self.pair_count else self.terminal
        start = self.zeros()
        start[going_on] = self.number(Fraction(1, int(going_on.sum())))
        return start

    def first_values(self) -> Numbers:
        return self.zeros() if self.initial_values is None else self.initial_values.copy()

    def first_q(self) -> Numbers:
        """Unless a Q is given, each action starts from its state's initial value."""
        if self.initial_q is None:
            return self.first_values()[self.pair_state]
        return self.initial_q.copy()

    def find_state(self, name: object) -> int:
        """The position of a state, from its name. A whole number is a position already."""
        if isinstance(name, int | np.integer):
            return self.states.checked_position(int(name))
        text = name_of(name) if isinstance(name, tuple) else str(name)
        if self.grid:
            return self.grid.state(text)
        if (state := self.states.find(text)) is None:
            if isinstance(self.layout, Variables):
                raise self.layout.states.space.no_state(text)
            raise InputError(f"there is no state {quote(text)}", suggest(text, self.states))
        return state

    def changed(self, **settings: Unpack[Settings]) -> "Model":
        contents = fields_of(self)
        contents.update(settings)
        if "start" in settings:
            contents["rescaled_start"] = None
        if "gamma" in settings:
            contents["missing_gamma"] = None
        return Model(**contents)

    def _converted(self, exact: bool) -> Self:
        def optional(values: Numbers | None) -> Numbers | None:
            return None if values is None else converted(values, exact)

        seen = self.observations
        return replace(
            super()._converted(exact),
            start=optional(self.start),
            initial_values=optional(self.initial_values),
            initial_q=optional(self.initial_q),
            observations=seen and Observations(seen.names, converted(seen.chances, exact)),
        )


def fields_of(model: Model) -> dict[str, Any]:
    """Those of a plain model, by name."""
    return {each.name: getattr(model, each.name) for each in fields(Model)}
