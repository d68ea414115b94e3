"""The long-run average reward as a result: the best, a given policy's, or by policy iteration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Numbers, first_marked, mask_of
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.results import Actions, AverageReward, BestActions, Deferred, History, Iterate, Stop
from mdpsolve.solvers import plan
from mdpsolve.solvers.average import best
from mdpsolve.solvers.average.evaluation import compared, evaluated
from mdpsolve.solvers.average.improvement import howards_choice
from mdpsolve.solvers.bellman import expect
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.iterations import audit
from mdpsolve.solvers.iterations.rounds import fingerprint, first_policy, round_cap
from mdpsolve.solvers.iterations.stopping import Shown, keep


def best_average(model: Model, accuracy: float | None = None) -> AverageReward:
    found = best.best_average(model, accuracy)
    actions = BestActions(found.choice, Deferred(found.tied))
    return replace(_as_result(model, found, "policy iteration", actions), iterations=found.rounds)


def policy_average(model: Model, policy: Policy) -> AverageReward:
    """Its chain has one action, so it gets the optimum's guarantees."""
    found = best.best_average(model.under(policy))
    return _as_result(model, found, "policy evaluation by the linear system", policy)


def _as_result(model: Model, found: best.Average, method: str, actions: Actions) -> AverageReward:
    return AverageReward(
        model=model,
        values=found.gain,
        error_bound=found.gain_error,
        method=method,
        actions=actions,
        look_ahead=Deferred(partial(_relative_q, model, found.gain, found.bias)),
        bias=found.bias,
        bias_error_bound=found.bias_error,
    )


def run_average_policy_iteration(model: Model, start: Policy | None, shown: Shown) -> AverageReward:
    """Howard's rounds. The final gain, bias and policy are the sound solver's."""
    optimal, cap = best_average(model), round_cap(model)
    trace: list[Iterate] = []
    deltas = []
    for each in islice(_rounds(model, first_policy(model, start)), cap + 1):
        progress.report("policy iteration", each.k)
        deltas.append(float(each.delta or 0))
        if shown.wants(each.k):
            keep(trace, each)
    stop, remarks = Stop.STABLE_POLICY, []
    if len(deltas) > cap:
        stop = Stop.ROUND_CAP
        remarks = [f"The rounds had not settled after {len(deltas):,}, {audit.INSTEAD}"]
    elif each.bias is not None and audit.wrong_states(model, each.bias, optimal.bias).any():
        remarks = [
            "The last round's policy has the best gain. The final policy has the same gain, and "
            "does better on the way to the long run: it has a better bias."
        ]
    history = History(stop=stop, by_rounds=True, trace=trace, deltas=deltas)
    return replace(optimal, iterations=len(deltas), history=history, remarks=remarks)


def _rounds(model: Model, policy: Policy) -> Iterator[Iterate]:
    """Evaluate and improve, until that brings no new policy."""
    maximising, budget = (
        plan.with_best_engine(best.undiscounted(model)),
        Budget() if model.exact else None,
    )
    seen, gain_before = set(), model.zeros()
    for number in count(1):
        chain = best.undiscounted(model.under(policy)).rebuilt(Process, engine=maximising.engine)
        found = evaluated(chain, budget)
        gain, bias = model.sign * found.gain + 0, model.sign * found.bias + 0
        q = Deferred(partial(_relative_q, model, gain, bias))
        yield Iterate(number, gain, np.abs(gain - gain_before).max(), policy, q, bias)
        seen.add(fingerprint(policy))
        # Where nothing is better than a mix, each of its actions is as good, so the first is kept.
        kept = first_marked(mask_of(policy.pairs, model.pair_count), model.first_pair)
        comparison = compared(maximising, None if policy.shares is not None else kept, found)
        policy, gain_before = Policy.choosing(howards_choice(maximising, kept, comparison)), gain
        if fingerprint(policy) in seen:
            return


def _relative_q(model: Model, gain: Numbers, bias: Numbers) -> Numbers:
    return model.reward - gain[model.pair_state] + expect(model, bias)
