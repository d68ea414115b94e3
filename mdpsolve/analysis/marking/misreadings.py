"""The problems that students solve in place of the one that was set."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Bools, Ints, Numbers, filled, first_marked, owners, pick
from mdpsolve.errors import InputError
from mdpsolve.model.layout import GridLayout
from mdpsolve.model.model import Model
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.optimum.cycles import with_stops


class Misreading(NamedTuple):
    cause: str
    message: str
    model: Model
    # Whether it can happen in one cell's sum alone, rather than only throughout a table.
    fits_one_sum: bool = True


def misreadings(model: Model) -> Iterator[Misreading]:
    """The likeliest first."""
    if model.in_steps:
        return  # nobody works out so many outcomes by hand
    if model.unmerged is not None:
        model = _with_real_outcomes(model)
    if model.gamma < 1:
        yield from _of_discount(model)
    if model.transition_count > model.pair_count:
        yield _no_slip(model)
    if model.grid:
        yield from _other_conventions(model, model.grid)
    yield from _no_step_reward(model)
    if model.grid and model.grid.step_reward:
        yield from _step_reward_at_terminal(model, model.grid)
    if model.grid and model.grid.bumped.any():
        yield from _bump_dropped(model, model.grid.bumped)


def _with_real_outcomes(model: Model) -> Model:
    """Each with its own reward, where the solvers keep only the mean."""
    table = list_outcomes(model, np.arange(model.pair_count)).table
    rows = Rows(table.first_outcome, table.successor.astype(np.int32), table.probability)
    return replace(model, transitions=rows, outcome_reward=table.reward, unmerged=None)


def _of_discount(model: Model) -> Iterator[Misreading]:
    gamma = f"{float(model.gamma):g}"
    message = f"The discount was left out: multiply the next state's utility by gamma = {gamma}."
    yield Misreading("no_discount", message, model.changed(gamma=Fraction(1)))
    later = model.notation
    message = (
        f"The reward was discounted too: write R + {gamma}·{later}, not {gamma}·(R + {later})."
    )
    discounted = model.rewards_by_outcome() * model.discount
    yield Misreading("discounted_reward", message, _with_outcomes(model, rewards=discounted))


def _no_slip(model: Model) -> Misreading:
    if model.grid:
        intended = model.first_outcome[:-1]  # a grid lists the intended move first
    else:
        likeliest = np.maximum.reduceat(model.probability, model.first_outcome[:-1])
        is_likeliest = model.probability == likeliest[owners(model.first_outcome)]
        intended = first_marked(is_likeliest, model.first_outcome)
    certain = filled(model.transition_count, 0, model.exact)
    certain[intended] = model.number(1)
    message = "Slip was ignored: each action was taken to reach its likeliest outcome for sure."
    return Misreading("no_slip", message, _with_outcomes(model, probability=certain))


def _other_conventions(model: Model, grid: GridLayout) -> Iterator[Misreading]:
    assert isinstance(model, LoadedModel)
    is_leaving = grid.reward_on == "leaving"
    try:
        other = model.problem.compile(
            {"reward_on": "entering" if is_leaving else "leaving"}, model.exact
        )
    except InputError:
        return
    on_entering, on_leaving = (other, model) if is_leaving else (model, other)
    rewards = grid.by_state(lambda kind: model.number(kind.reward or 0))
    from_zero = np.where(grid.terminal, model.zeros(), model.first_values())
    from_reward = np.where(grid.terminal, rewards, model.first_values())
    conventions = [
        ("on entering a cell", on_entering, from_zero),
        ("on leaving a cell, with terminals starting at 0", on_leaving, from_zero),
        ("on leaving a cell, with terminals starting at their rewards", on_leaving, from_reward),
    ]
    for name, paying, first_values in conventions:
        message = (
            f"These numbers follow another convention, where rewards are paid {name}. This "
            f"problem has reward_on: {grid.reward_on}. If your course uses the other, add "
            f"{_settings_for(model, paying, first_values)}."
        )
        changed = paying.changed(initial_values=first_values)
        yield Misreading("reward_convention", message, changed, fits_one_sum=False)


def _settings_for(model: Model, paying: Model, first_values: Numbers) -> str:
    """The options that turn the problem into `paying`, with these first values."""
    assert paying.grid
    options = [] if paying is model else [f"--set reward_on={paying.grid.reward_on}"]
    if (first_values != paying.first_values()).any():
        given = [
            f"{model.states[s]}={float(first_values[s]):g}" for s in np.flatnonzero(first_values)
        ]
        options.append(f'--set "initial_values={",".join(given) or 0}"')
    return " ".join(options)


def _has_own_reward(grid: GridLayout) -> Bools:
    return grid.by_state(lambda kind: kind.reward is not None).astype(bool)


def _paying_cells(model: Model, grid: GridLayout) -> Ints:
    """For each outcome, the state whose cell decides the reward."""
    return outcome_states(model) if grid.reward_on == "leaving" else model.successor


def _no_step_reward(model: Model) -> Iterator[Misreading]:
    """Outside grids, the step reward is what every move pays that does not end the episode."""
    rewards = model.rewards_by_outcome()
    if grid := model.grid:
        step = model.number(grid.step_reward)
        is_step = (rewards == step) & ~_has_own_reward(grid)[_paying_cells(model, grid)]
    else:
        goes_on = ~np.append(model.terminal, True)[model.successor]
        step = rewards[goes_on][0] if goes_on.any() else 0
        if (rewards[goes_on] != step).any():
            return
        is_step = rewards == step
    if step:
        message = f"The step reward of {float(step):g} was left out. Every move pays it."
        unpaid = np.where(is_step, model.number(0), rewards)
        yield Misreading("no_step_reward", message, _with_outcomes(model, rewards=unpaid))


def _step_reward_at_terminal(model: Model, grid: GridLayout) -> Iterator[Misreading]:
    cause, step = "step_reward_at_terminal", model.number(grid.step_reward)
    rewards = model.rewards_by_outcome()
    message = (
        f"The step reward of {float(step):g} was added at a terminal, whose own reward replaces it."
    )
    for charged in (grid.terminal & _has_own_reward(grid), grid.terminal):
        paid = np.where(charged[_paying_cells(model, grid)], rewards + step, rewards)
        yield Misreading(cause, message, _with_outcomes(model, rewards=paid))
    if grid.reward_on == "entering":
        stopping, origin = with_stops(model, grid.terminal)
        changed = Model(
            **stopping.paying(np.where(origin < 0, step, stopping.reward)).parts(),
            actions=model.actions,
            action=pick(model.action, origin),
            initial_values=model.initial_values,
        )
        message = f"A terminal was given the step reward of {float(step):g}, but it is worth 0."
        yield Misreading(cause, message, changed, fits_one_sum=False)


def _bump_dropped(model: Model, bumped: Bools) -> Iterator[Misreading]:
    message = (
        "The chance of bumping into a wall or the edge was lost. The agent stays put, and "
        "that outcome counts too."
    )
    left_out = _with_outcomes(
        model,
        successor=np.where(bumped, model.episode_end, model.successor),
        rewards=np.where(bumped, model.number(0), model.rewards_by_outcome()),
    )
    yield Misreading("bump_dropped", message, left_out)
    can_move = np.logical_or.reduceat(~bumped, model.first_outcome[:-1])
    is_dropped = bumped & can_move[owners(model.first_outcome)]
    shared_out = np.where(is_dropped, model.number(0), model.probability)
    yield Misreading("bump_dropped", message, _with_outcomes(model, probability=shared_out))


def _with_outcomes(
    model: Model,
    successor: Ints | None = None,
    probability: Numbers | None = None,
    rewards: Numbers | None = None,
) -> Model:
    """The same pairs with other outcomes. Probabilities are rescaled to sum to 1."""
    return Model.build(
        model.states,
        model.actions,
        model.pair_state,
        model.action,
        model.first_outcome,
        model.successor if successor is None else successor,
        model.probability if probability is None else probability,
        outcome_reward=model.rewards_by_outcome() if rewards is None else rewards,
        gamma=model.gamma,
        minimise=model.minimise,
        initial_values=model.initial_values,
    )
