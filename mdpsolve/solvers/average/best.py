"""The best gain, the best bias that goes with it, and a policy that has both, all proved."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph, plan
from mdpsolve.solvers.average import bounds
from mdpsolve.solvers.average.improvement import Round, best_policy, first_that_is_best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.engine.choice import CLASSROOM_STATES, is_classroom
from mdpsolve.solvers.estimates.estimate import Method
from mdpsolve.solvers.estimates.modified import modified_policy_iteration
from mdpsolve.solvers.graphs.components import component_labels
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.optimum import methods
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import FALLBACK_TRANSITIONS, FALLBACK_WORK, Optimum, optimum
from mdpsolve.solvers.optimum.reduction import sealed

# What is best under this discount is seldom far from best on average.
MILD_DISCOUNT = 1 - Fraction(1, 10**4)
# What may be spent on settling in fractions whether two gains tie: a fraction of a second.
TIE_WORK = FALLBACK_WORK // 10
TOO_SLOW = (
    "the long-run average could not be proved: under the best policy found, some states are left "
    "so seldom that the chance is lost in rounding"
)


class Average(NamedTuple):
    """In the user's sign: costs, where the process minimises."""

    gain: Numbers
    bias: Numbers
    choice: Ints
    tied: Callable[[], Bools]
    gain_error: float  # which also bounds what the choice may earn less
    bias_error: float
    rounds: int


class Start(NamedTuple):
    choice: Ints
    relative_values: Numbers | None = None


def undiscounted(process: Process) -> Process:
    return process.maximising().rebuilt(Process, gamma=Fraction(1))


def best_average(process: Process, accuracy: float | None = None) -> Average:
    work = plan.with_best_engine(undiscounted(process))
    totals = _totals(undiscounted(process), accuracy)
    if totals is not None and totals.finite:
        # Every episode comes to rest, so the gain is 0, and the bias is the total reward.
        found = Average(
            work.zeros(),
            totals.values,
            totals.choice,
            totals.ties,
            0.0,
            totals.error_bound,
            totals.rounds,
        )
    elif process.exact:
        found = _in_fractions(work, _first_choice(work.as_floats()), Budget())
    else:
        found = _in_floats(process, work, totals, Accuracy(process.reward_scale, accuracy))
    return found._replace(gain=found.gain * process.sign + 0, bias=found.bias * process.sign + 0)


def _totals(process: Process, accuracy: float | None) -> Optimum | None:
    """The best total rewards, if an episode can end and those totals exist."""
    with suppress(NoAnswer):
        return optimum(process, accuracy) if graph.may_end(sealed(process)) else None
    return None


def _first_choice(process: Process) -> Ints:
    """A start for the rounds in fractions, which are slow."""
    choice = bellman.first_best(process, process.reward)
    with suppress(NoAnswer, IllConditioned):
        return best_policy(process, choice, None).choice
    return choice


def _in_fractions(process: Process, choice: Ints, budget: Budget) -> Average:
    best = first_that_is_best(process, best_policy(process, choice, budget), budget)
    return Average(
        best.found.gain,
        best.found.bias,
        best.choice,
        lambda: best.comparison.tied,
        0.0,
        0.0,
        best.number,
    )


def _in_floats(
    given: Process, process: Process, totals: Optimum | None, accuracy: Accuracy
) -> Average:
    """`given` is as the user has it. `process` is the same, but maximising and undiscounted."""
    failure, choice = NoAnswer(TOO_SLOW, "use --exact, or a discount"), None
    stable: tuple[Process, Round] | None = None
    for form, (choice, relative_values) in _attempts(process, totals):
        try:
            with suppress(IllConditioned):
                best = best_policy(form, choice, None, relative_values)
                choice = best.choice
                if best.found.is_proved and best.is_stable:
                    stable = form, best
                    exact = _rests_on_a_tie(form, best) and _by_fractions(
                        given.as_fractions, choice, accuracy, TIE_WORK
                    )
                    return exact or _proved(given, form, best, accuracy, accuracy)
        except NoAnswer as error:
            failure = error

    def by_fractions(choice: Ints) -> Average | None:
        if given.size > FALLBACK_TRANSITIONS:
            return None
        return _by_fractions(given.as_nearest_fractions, choice, accuracy, FALLBACK_WORK)

    def beside_the_usual_bias(_: Ints) -> Average | None:
        with suppress(NoAnswer, IllConditioned):
            return stable and _proved(given, *stable, accuracy, _usual_bias(*stable, accuracy))
        return None

    last_resorts = [beside_the_usual_bias, by_fractions]
    for resort in reversed(last_resorts) if is_classroom(process) else last_resorts:
        if choice is not None and (found := resort(choice)):
            return found
    raise failure


def _usual_bias(process: Process, best: Round, accuracy: Accuracy) -> Accuracy:
    """An accuracy whose scale is the long-run mean of the bias's size.

    The bias has a mean of 0, so somewhere it passes through 0. In a slow chain it is there the
    difference of two large numbers, and no more of it can be proved than of those.
    """
    chain = process.following(best.choice)
    usual = LongRun(chain).gain(np.abs(best.found.bias)[chain.pair_state]).min()
    return accuracy._replace(scale=max(accuracy.scale, float(usual)))


def _rests_on_a_tie(process: Process, best: Round) -> bool:
    """Whether a small process may have two gains that floats cannot tell apart.

    The least difference between them would change the bias by a lot.
    """
    if process.size > FALLBACK_TRANSITIONS or process.has_no_choices:
        return False
    if np.bincount(component_labels(expanded(process))).max() > CLASSROOM_STATES:
        return False  # fractions are quick only for a small model, or for many small parts
    if not best.found.has_one_gain:
        return True
    # A second gain needs a second closed class, and tied actions can only form one away from the
    # hub, which is where the relative values are 0.
    hub, whole = np.argmin(np.abs(best.found.values.relative)), expanded(process)
    away = graph.all_pairs(whole)
    away[: process.pair_count] = best.comparison.tied & (process.pair_state != hub)
    return bool(graph.end_components(whole, away).inside.any())


def _by_fractions(
    in_fractions: Callable[[], Process], choice: Ints, accuracy: Accuracy, work: int
) -> Average | None:
    """None if the process has no such form, or if that is too much work."""
    with suppress(InputError, OverflowError):
        exact = _in_fractions(undiscounted(in_fractions()), choice, Budget(work))
        gain, bias = exact.gain.astype(float), exact.bias.astype(float)
        gain_error, bias_error = (EPSILON * float(np.abs(each).max()) for each in (gain, bias))
        if max(gain_error, bias_error) <= (accuracy.absolute or np.inf):
            return exact._replace(
                gain=gain, bias=bias, gain_error=gain_error, bias_error=bias_error
            )
    return None


def _attempts(process: Process, totals: Optimum | None) -> Iterator[tuple[Process, Start]]:
    """The forms of the process and the policies to start from, in the order to try them in."""
    if process.has_no_choices:
        start = Start(process.first_choice())
    else:
        if is_classroom(process):
            yield process, Start(bellman.first_best(process, process.reward))
        start = _estimated(process, totals)
    yield process, start
    # Rows can be summed over differences, which has far less rounding.
    if process.in_steps and process.transitions.likely_transitions <= plan.WORTH_EXPANDING:
        yield process.written_out(), start


def _estimated(process: Process, totals: Optimum | None) -> Start:
    """Most processes have one gain for all their states, which modified policy iteration finds."""
    if totals is not None and totals.values.max() < np.inf:
        return Start(totals.choice)
    if not graph.may_end(process):
        estimate = next(modified_policy_iteration(process, None, 0.0, average=True), None)
        if estimate is not None and not estimate.unfinished:
            return Start(
                _first_of_the_best(process, estimate.values, estimate.ranking), estimate.values
            )
    discounted = process.rebuilt(Process, gamma=MILD_DISCOUNT)
    accuracy, latest = Accuracy(process.reward_scale, process.largest_reward), None
    for attempt in plan.attempts_for(discounted):
        for latest in methods.estimates(discounted, attempt, accuracy, latest):  # noqa: B020
            if not latest.unfinished or attempt.method is Method.MODIFIED:
                return Start(_first_of_the_best(discounted, latest.values, latest.ranking))
    return Start(process.first_choice())


def _first_of_the_best(process: Process, values: Numbers, ranking: bellman.Ranking | None) -> Ints:
    ranking = ranking or bellman.rank(process, values)
    return bellman.first_tied(process, values, np.abs(values), ranking)[0]


def _proved(
    given: Process, process: Process, best: Round, for_gain: Accuracy, for_bias: Accuracy
) -> Average:
    def require(
        what: str, accuracy: Accuracy, values: Numbers, below: Numbers, above: Numbers
    ) -> float:
        error = np.maximum(below, above)
        if not accuracy.met(values, error):
            ends = (
                (values - below, values + above)
                if given.sign > 0
                else (-values - above, below - values)
            )
            raise accuracy.refusal(what, given.states, given.sign * values, *ends)
        return float(error.max())

    # The optimal gain is at most `highest_gain`, and the optimal bias at most `best`'s plus
    # `bias_to_spare`. Neither is below what the named policy earns.
    highest_gain = None if process.has_no_choices else bounds.highest_gain(process, best, for_gain)
    bias_to_spare = best.found.bias_error + bounds.bias_left_to_gain(process, best, for_bias)

    def with_its_bounds(named: Round) -> Average:
        found, tied = named.found, best.comparison.tied
        gain, bias, gain_above = found.gain, found.bias, found.gain_error
        if highest_gain is not None:
            gain_above = highest_gain - gain + 2 * EPSILON * np.abs(gain)
        bias_above = np.maximum(found.bias_error, best.found.bias - bias + bias_to_spare)
        gain_error = require("gain", for_gain, gain, found.gain_error, gain_above)
        bias_error = require("bias", for_bias, bias, found.bias_error, bias_above)
        return Average(gain, bias, named.choice, lambda: tied, gain_error, bias_error, best.number)

    with suppress(NoAnswer, IllConditioned):
        return with_its_bounds(first_that_is_best(process, best, None))
    return with_its_bounds(best)
