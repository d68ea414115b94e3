"""The figures that the commands report, each as a question to put to a repaired model.

Solvers are judged by their values, or gains and biases; `analyse` by its totals, steps, endings and
shares; a sweep by its points, or its ends and up to ten middles; other commands by the utilities.
Another repair gives the gap to any one entry or, unless rounding explains it, to something
forgotten: an action, a start, an ending, or a state that nothing else leads to. A value whose gains
and losses cancel is measured by the size of those, and a bias by the largest bias.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from mdpsolve.analysis.markov_chain.analyse import analyse
from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.analysis.repairs.trials import Answer, Figure, Guide, Trials
from mdpsolve.arrays import Bools, Numbers
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.names import CHAIN_ACTION, Names
from mdpsolve.model.policy import Policy
from mdpsolve.model.rescaled import LARGEST_CHANGE
from mdpsolve.results import Result
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.solve import solve

SMALLEST_SIZE = 1e-7  # of a share of time, or of a value relative to the rewards
# Every share is compared under each repair, but only this many get repairs of their own.
SHARES_AIMED_AT = 4


def judge_values(
    model: Model, policy: Policy | None, average: bool = False, from_start: bool = False
) -> None:
    """Utilities, or gains and biases: of every state, or their mean over the start."""
    trials = Trials(model, policy, average, from_start)
    _judge(trials, partial(_values, average=average, from_start=from_start), average)


def judge_analysis(found: Analysis) -> None:
    """Its model must have the start that it was made from."""
    model, policy = found.model, found.policy
    judge_values(model, policy, from_start=True)
    trials = Trials(model, policy, long_run=True, from_start=True)
    if not trials.tables:
        return
    settled = found.shares > 0
    if not model.horizon:
        _judge(trials, partial(_values, average=True, from_start=True), average=True)
    for name, by_pair in trials.model.measures.items():
        _judge(trials, partial(_total, f"the total {name}", by_pair, model.gamma, None))
    stop = None if model.horizon else settled & (found.endings == 0)
    each_step = np.ones(model.pair_count), Fraction(1)
    _judge(trials, partial(_total, "the expected number of steps", *each_step, stop))
    if found.by_state:
        _judge(trials, partial(_total, "the expected number of steps from {}", *each_step, None))
        for place in found.by_state.endings:
            _judge(trials, partial(_ending, place))
    trials.may_end = False  # the steps have shown what a forgotten ending would do
    with suppress(NoAnswer):
        own = _shares(trials.model, policy)
        trials.require_agreement(_shares, own._replace(guides=_share_guides(trials, own)))


def _judge(
    trials: Trials, ask: Callable[[Model, Policy | None], Answer], average: bool = False
) -> None:
    if trials.tables:
        own = ask(trials.model, trials.policy)
        # A problem with no terminal and no finite total runs for ever, as it is meant to.
        has_totals = not average and np.isfinite(own.figures[0].values).any()
        trials.may_end = bool(has_totals or trials.model.terminal.any())
        trials.require_agreement(ask, own)


def _values(
    model: Model, policy: Policy | None, average: bool, from_start: bool, stop: Bools | None = None
) -> Answer:
    """Not a number where there is no answer. The solver will say why, when it is asked."""
    try:
        result = solved(model, policy, average, stop)
        values, bias = result.values, result.bias
    except NoAnswer:
        values, bias = np.full(model.state_count, np.nan), None
    name = "the gain" if average else "the utility"
    figures = [Figure(name + " of {}", values, _sizes(model, values, average))]
    guides = [Guide(values, model.discount)]
    if bias is not None:
        # A bias is a difference from the mean, so the largest one is the measure of them all.
        size = max(np.abs(bias).max(), figures[0].sizes.min())
        figures.append(Figure("the bias of {}", bias, np.full(len(bias), size)))
        guides = _long_run_guides(result)
    if from_start and model.start is not None:
        begins = (model.start > 0) & ~model.terminal
        chances = model.start[None, begins]
        with np.errstate(invalid="ignore"):
            value, size = chances @ values[begins], chances @ figures[0].sizes[begins]
        figures = [Figure(f"{name} from the start", value, size)]
    return Answer(figures, guides)


def _long_run_guides(result: Result) -> list[Guide]:
    """Where the gains differ, a change of gain outweighs any bias."""
    assert result.bias is not None
    guides = [Guide(result.bias)]
    gains = np.append(result.values, 0) if result.model.terminal.any() else result.values
    if np.ptp(gains) > 2 * (result.error_bound or 0):
        guides.append(Guide(result.values, counts_rewards=False))
    return guides


def _total(
    name: str,
    by_pair: Numbers,
    gamma: Fraction,
    stop: Bools | None,
    model: Model,
    policy: Policy | None,
) -> Answer:
    """The total of an amount other than the reward, from the start until a state in `stop`.

    A name with {} asks for the total from each state.
    """
    paying = replace(model, reward=by_pair, reward_magnitude=np.abs(by_pair), outcome_reward=None)
    paying = paying.changed(gamma=gamma, initial_values=None)
    (figure,), (guide,) = _values(paying, policy, False, "{}" not in name, stop)
    return Answer([figure._replace(name=name)], [guide._replace(counts_rewards=False)])


def _ending(place: int, model: Model, policy: Policy | None) -> Answer:
    """The chance of ending there, from each state. An exit ends in the state that it left."""
    exits = (model.successor == model.episode_end) & (outcome_states(model) == place)
    ends = exits | ((model.successor == place) & model.terminal[place])
    by_pair = np.add.reduceat(model.probability * ends, model.first_outcome[:-1])
    name = "the chance of an ending from {}"
    figures, (guide,) = _total(name, by_pair, Fraction(1), None, model, policy)
    prize = model.terminal & (np.arange(model.state_count) == place)
    return Answer(figures, [guide._replace(values=guide.values + prize)])


def _shares(model: Model, policy: Policy | None) -> Answer:
    """Those of the long run, and of the steps before it."""
    assert policy and model.start is not None
    unpaid = np.zeros(model.pair_count)
    bare = replace(model, reward=unpaid, reward_magnitude=unpaid, outcome_reward=None, measures={})
    found = analyse(bare, policy, model.start, None)
    figures = [_share_figure("the share of {}", found.shares, found.error_bound)]
    if before := found.until_settled:
        name = "the share of {} before the long run"
        figures.append(_share_figure(name, before.shares, before.error_bound))
    return Answer(figures)


def _share_figure(name: str, shares: Numbers, error_bound: float) -> Figure:
    floor = max(SMALLEST_SIZE, 4 * error_bound / LARGEST_CHANGE)
    return Figure(name, shares, np.where(shares > 0, shares.clip(floor), 1))


def _share_guides(trials: Trials, own: Answer) -> list[Guide]:
    """A share is what the policy earns in the long run if it is paid for arriving in that state."""
    model, (_, shares, sizes) = trials.model.changed(horizon=None), own.figures[0]
    by_size = np.argsort(shares)[np.count_nonzero(shares == 0) :]
    spread = np.linspace(0, len(by_size) - 1, SHARES_AIMED_AT).round().astype(int)
    prizes = [np.arange(model.state_count) == state for state in np.unique(by_size[spread])]
    if len(by_size) > SHARES_AIMED_AT:
        prizes.append((shares > 0) / sizes)  # all at once, with the rarest states first
    guides = []
    for prize in prizes:
        paying = replace(model, outcome_reward=np.append(prize, 0.0)[model.successor])
        with suppress(NoAnswer):
            result = solve(_chain(paying, trials.policy), average=True)
            guides += [
                Guide(guide.values + prize * guide.counts_rewards, counts_rewards=False)
                for guide in _long_run_guides(result)
            ]
    return guides


def _chain(model: Model, policy: Policy | None, stop: Bools | None = None) -> Model:
    """The model with nothing left to choose, if there is a policy. It ends at `stop`."""
    if policy is None:
        return model
    chain = model.under(policy)
    if stop is not None:
        chain = chain.only(np.flatnonzero(~stop[chain.pair_state]))
    return Model(
        **chain.parts(),
        actions=Names.listed([CHAIN_ACTION]),
        action=np.zeros(chain.pair_count, np.int32),
        horizon=model.horizon,
        initial_values=model.initial_values,
    )


def solved(model: Model, policy: Policy | None, average: bool, stop: Bools | None = None) -> Result:
    for stage in reversed(policy.later if policy else ()):
        model = model.changed(horizon=1)
        model = model.changed(initial_values=solve(_chain(model, stage)).values)
    model = _chain(model, policy, stop)
    result = solve(model, average=average)
    # A small value needs a smaller error than the default, or that would pass for a change.
    finite = np.abs(result.values[np.isfinite(result.values) & ~model.terminal])
    smallest = max(finite.min(initial=np.inf), SMALLEST_SIZE * model.reward_scale)
    needed = LARGEST_CHANGE / 10 * smallest
    if (result.error_bound or 0) > needed > 0 and smallest < 1e-3 * model.reward_scale:
        with suppress(NoAnswer):
            result = solve(model, needed, average)
    return result


def _sizes(model: Model, values: Numbers, average: bool) -> Numbers:
    """What a change is measured against. A value near 0 by cancelling counts as its parts."""
    finite = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
    ahead = np.append(np.abs(finite), 0)[model.successor] * model.probability
    parts = model.reward_magnitude + (not average) * model.discount * np.add.reduceat(
        ahead, model.first_outcome[:-1]
    )
    sizes = np.full(model.state_count, np.inf)
    np.minimum.at(sizes, model.pair_state, parts)
    both_signs = min(finite.max(initial=0), -finite.min(initial=0))
    floor = max(LARGEST_CHANGE * both_signs, SMALLEST_SIZE * model.reward_scale)
    return np.clip(np.abs(finite), sizes.clip(floor), None)
