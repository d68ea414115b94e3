"""Put together what happens under a policy: for ever, or up to the horizon."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpsolve.analysis.markov_chain.cohort import Followed, distribution, steps_from
from mdpsolve.analysis.markov_chain.each_start import from_each_state
from mdpsolve.analysis.markov_chain.known_chains import Findings, KnownChains
from mdpsolve.analysis.markov_chain.results import (
    REWARD,
    SLOW_TO_SETTLE,
    Analysis,
    ClosedClass,
    Measure,
    UntilSettled,
)
from mdpsolve.arrays import EPSILON, Bools, Ints, Number, Numbers, sum_by
from mdpsolve.errors import InputError, NoAnswer, TooLarge, keyword
from mdpsolve.model.columns import numeric_state_columns
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.fate import Fate, fate, in_the_first, wait_in
from mdpsolve.solvers.chains.linear import Bounded
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.optimum.accuracy import PROMISED
from mdpsolve.solvers.optimum.optimum import optimum, policy_values

USE_FRACTIONS = "the computer keeps only 16 digits: use --exact, or a smaller model"


def analyse(
    model: Model,
    policy: Policy,
    start: Numbers,
    steps: int | None,
    each: bool = False,
    chains: KnownChains | None = None,
) -> Analysis:
    if steps is not None and model.horizon and steps > model.horizon:
        raise InputError(
            f"{keyword('steps')} cannot go past the horizon of {model.horizon}",
            f"give at most {model.horizon}, or a longer horizon",
        )
    trace = None if steps is None else distribution(model, policy, start, steps)
    if model.horizon:
        found = _to_horizon(model, policy, start)
    else:
        found = _for_ever(model, policy, start, chains)
    by_state, error = from_each_state(model, policy) if each else (None, 0)
    error = max(error, found.error_bound)
    return replace(found, distribution=trace, by_state=by_state, error_bound=error)


def _for_ever(model: Model, policy: Policy, start: Numbers, chains: KnownChains | None) -> Analysis:
    reachable = graph.steps_to_reach(expanded(model.under(policy)), np.flatnonzero(start)) >= 0
    followed = Followed(model, _within(model, policy, reachable))
    amounts = _amounts(followed)
    known = Findings() if chains is None else chains.about(followed, start)
    found = _proved_fate(followed, start, amounts, known)
    classes = known.remembered("classes", _classes, followed, found.closed_class)
    until_settled, remarks = _until_settled(followed, start, amounts, found, known)
    visits = None if classes or not found.visits else found.visits.values[: model.state_count]
    measures = {}
    for name, by_state in amounts.items():
        try:
            total = _total(followed, start, None if name == REWARD else by_state)
        except NoAnswer as error:
            if model.gamma < 1 or not classes:
                raise
            total = None  # the long run has its figures all the same
            remarks.append(f"No total is given for {name}: {error.cause}.")
        measures[name] = Measure(total, found.shares.values @ by_state)
    long_run = found.endings.values + found.shares.values
    return Analysis(
        model=model,
        policy=policy,
        start=start,
        endings=found.endings.values,
        expected_steps=np.inf if visits is None else visits.sum(),
        visits=visits,
        long_run=long_run,
        classes=classes,
        means=_means(model, long_run),
        measures=measures,
        until_settled=until_settled,
        error_bound=float(found.endings.errors.sum() + found.shares.errors.sum()),
        remarks=remarks,
    )


def _classes(followed: Followed, label: Ints) -> list[ClosedClass]:
    """In the order of their first states.

    With depths from a search that starts at one state of a class, its period is the greatest common
    divisor of depth(s) + 1 - depth(s') over its transitions.
    """
    if not len(states := np.flatnonzero(label >= 0)):
        return []
    chain, inside = followed.walk, label[followed.source] >= 0
    _, firsts, sizes = np.unique(label[states], return_index=True, return_counts=True)
    depth, source = graph.steps_to_reach(chain, states[firsts]), followed.source[inside]
    periods = np.zeros(len(firsts), dtype=np.int64)
    np.gcd.at(periods, label[source], depth[source] + 1 - depth[chain.successor[inside]])
    members = np.split(states[np.argsort(label[states], kind="stable")], np.cumsum(sizes)[:-1])
    members = [each[each < followed.model.state_count] for each in members]
    periods //= followed.moves
    return [ClosedClass(members[each], int(periods[each])) for each in np.argsort(firsts)]


def _within(model: Model, policy: Policy, states: Bools) -> Policy:
    """With no actions in the other states, whose troubles are then no concern."""
    kept = states[model.pair_state[policy.pairs]]
    share_of = None if policy.share_of is None else policy.share_of[kept]
    return replace(policy, pairs=policy.pairs[kept], share_of=share_of)


def _amounts(followed: Followed) -> dict[str, Numbers]:
    """What a step from each state adds to the reward, and to each measure."""
    chain, measures = followed.chain, followed.model.measures
    amounts = {name: followed.expected(by_pair) for name, by_pair in measures.items()}
    return {REWARD: chain.by_state(chain.reward), **amounts}


def _proved_fate(
    followed: Followed, start: Numbers, amounts: dict[str, Numbers], known: Findings
) -> Fate:
    """Its endings and shares are by state, and the rest is about the walk.

    A rare state with a huge amount needs its chance to more digits than the others do.
    """
    count, start = followed.model.state_count, followed.on_the_walk(start)
    for careful in (False, True):
        found = known.remembered(
            ("fate", careful), fate, followed.walk, start, followed.place, careful
        )
        found = found._replace(
            endings=Bounded(*(each[:count] for each in found.endings)),
            shares=Bounded(*(each[:count] * followed.moves for each in found.shares)),
        )
        long_run = Bounded(*map(np.add, found.endings, found.shares))
        if _means_are_proved(followed.model, long_run, amounts):
            return found
    raise NoAnswer(
        "the long-run means cannot be found accurately: huge amounts cancel, or are very rare",
        USE_FRACTIONS,
    )


def _until_settled(
    followed: Followed, start: Numbers, amounts: dict[str, Numbers], found: Fate, known: Findings
) -> tuple[UntilSettled | None, list[str]]:
    """Also notes. What cannot be proved is left out, since the long run holds all the same."""
    model, chain, start = followed.model, followed.walk, followed.on_the_walk(start)
    unsettled = (found.closed_class < 0) & ~chain.terminal & ~followed.on_the_walk(model.finished)
    if not start[unsettled].any():
        return None, []
    for careful in (False, True):
        with suppress(NoAnswer, TooLarge):
            visits = None if careful else found.visits
            wait = known.remembered(
                ("wait", careful), wait_in, unsettled, chain, start, visits, careful
            )
            wait = in_the_first(model.state_count, chain, wait)
            is_counted = model.exact or wait.steps_error <= PROMISED * wait.steps
            is_bounded = is_counted or (wait.steps_error == np.inf and wait.steps > SLOW_TO_SETTLE)
            if is_bounded and _means_are_proved(model, wait.shares, amounts):
                break
    else:
        return None, [
            "The time before the long run begins is left out, because it could not be computed "
            "accurately."
        ]
    shares, errors = wait.shares
    measures = {name: Measure(None, shares @ by_state) for name, by_state in amounts.items()}
    steps = wait.steps if is_counted else None
    until = UntilSettled(steps, shares, _means(model, shares), measures, float(errors.sum()))
    if is_counted:
        return until, []
    return until, [
        f"Reaching the long run takes more than 1e{np.floor(np.log10(wait.steps)):.0f} steps on "
        "average, which is too many to count accurately."
    ]


def _means_are_proved(model: Model, shares: Bounded, amounts: dict[str, Numbers]) -> bool:
    averaged = [
        np.ones(model.state_count),
        *amounts.values(),
        *numeric_state_columns(model).values(),
    ]
    values, errors = shares
    return model.exact or all(
        _is_accurate(float(values @ each), float(errors @ np.abs(each)), np.abs(each).max())
        for each in averaged
    )


def _is_accurate(amount: float, error: float, scale: float) -> bool:
    """The solvers' promise: relative to the amount or, where that is small, to its parts."""
    return bool(error <= PROMISED * max(abs(amount), min(scale, 1)))


def _total(followed: Followed, start: Numbers, by_state: Numbers | None) -> Number:
    """The expected discounted total of these amounts, or else of the rewards."""
    chain = followed.chain
    if by_state is None:
        values = policy_values(followed.model, followed.policy).values
    else:
        values = optimum(chain.paying(by_state[chain.pair_state])).values
    values = values[start > 0]
    if (values == np.inf).any() and (values == -np.inf).any():
        raise NoAnswer("it is inf from some of the first states and -inf from others")
    return (start[start > 0] * values).sum()


def _to_horizon(model: Model, policy: Policy, start: Numbers) -> Analysis:
    assert model.horizon
    endings, visits = np.where(model.terminal, start, model.zeros()), model.zeros()
    totals = {name: model.number(0) for name in [REWARD, *model.measures]}
    gross = dict(totals)  # the same, with nothing cancelling
    weight, longest_sum = model.number(1), 0
    followed, amounts = None, {}
    for step in steps_from(model, policy, start, model.horizon):
        if step.followed is not followed:
            followed, amounts = step.followed, _amounts(step.followed)
            longest_sum = max(longest_sum, followed.most_arrivals)
        for name, by_state in amounts.items():
            totals[name] += weight * (step.before @ by_state)
            gross[name] += weight * (step.before @ np.abs(by_state))
        weight *= model.discount
        visits += step.before
        endings += sum_by(followed.place[followed.ends], step.ending, model.state_count)
    totals[REWARD] += weight * (step.after @ model.first_values())
    gross[REWARD] += weight * (step.after @ np.abs(model.first_values()))
    # No chance is subtracted from another, so each rounding adds EPSILON to its relative error.
    rounding = 0.0 if model.exact else EPSILON * (longest_sum + 4) * model.horizon
    for name, total in totals.items():
        if not _is_accurate(total, rounding * gross[name], gross[name]):
            raise NoAnswer(
                f"the total {name} is lost among huge amounts that cancel", USE_FRACTIONS
            )
    at_horizon = endings + step.after
    return Analysis(
        model=model,
        policy=policy,
        start=start,
        endings=endings,
        expected_steps=visits.sum(),
        visits=visits,
        at_horizon=at_horizon,
        means=_means(model, at_horizon),
        measures={name: Measure(total, None) for name, total in totals.items()},
        error_bound=rounding,
    )


def _means(model: Model, shares: Numbers) -> dict[str, Number]:
    return {name: shares @ values for name, values in numeric_state_columns(model).items()}
