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
from mdpsolve.results import AverageReward, BestActions, Deferred, History, Iterate, Stop
from mdpsolve.solvers.bellman import expect
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.optimum.average import best_gain, improvement, undiscounted
from mdpsolve.solvers.runs import audit
from mdpsolve.solvers.runs.rounds import fingerprint, first_policy, round_cap
from mdpsolve.solvers.runs.stopping import Shown, keep


def best_average(model: Model, accuracy: float | None = None) -> AverageReward:
    found = best_gain(model, accuracy)
    return AverageReward(
        model=model,
        values=found.gain,
        error_bound=found.error_bound,
        method="policy iteration",
        actions=BestActions(found.choice, Deferred(lambda: found.tied)),
        look_ahead=Deferred(found.q),
        iterations=found.rounds,
        bias=found.bias,
        remarks=_tail_notes(model, found.gain, found.error_bound),
    )


def policy_average(model: Model, policy: Policy) -> AverageReward:
    """Its chain has one action, so it gets the optimum's guarantees."""
    found = best_gain(model.under(policy))
    return AverageReward(
        model=model,
        values=found.gain,
        error_bound=found.error_bound,
        method="policy evaluation by the linear system",
        actions=policy,
        look_ahead=Deferred(partial(_relative_q, model, found.gain, found.bias)),
        bias=found.bias,
        remarks=_tail_notes(model, found.gain, found.error_bound),
    )


def _tail_notes(model: Model, gain: Numbers, error_bound: float | None) -> list[str]:
    """Where the gain is the same everywhere, no rare jump can change it."""
    return model.long_run_notes(has_traps=gain.max() - gain.min() > 2 * (error_bound or 0))


def run_average_policy_iteration(model: Model, start: Policy | None, shown: Shown) -> AverageReward:
    """Howard's rounds. The final gain, bias and policy are the sound solver's."""
    best, cap = best_average(model), round_cap(model)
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
    history = History(stop=stop, by_rounds=True, trace=trace, deltas=deltas)
    return replace(best, iterations=len(deltas), history=history, remarks=[*best.remarks, *remarks])


def _rounds(model: Model, policy: Policy) -> Iterator[Iterate]:
    """Evaluate and improve, until that brings no new policy."""
    maximising, budget = undiscounted(model), Budget() if model.exact else None
    evaluated, gain_before = set(), model.zeros()
    for number in count(1):
        chain = model.under(policy)
        long_run = LongRun(chain, budget)
        gain = long_run.gain(chain.reward)
        bias = long_run.bias(chain.reward, gain)
        q = Deferred(partial(_relative_q, model, gain, bias))
        yield Iterate(number, gain, np.abs(gain - gain_before).max(), policy, q, bias)
        evaluated.add(fingerprint(policy))
        # Where nothing is better than a mix, each of its actions is as good, so the first is kept.
        kept = first_marked(mask_of(policy.pairs, model.pair_count), model.first_pair)
        improved, _ = improvement(maximising, kept, model.sign * gain, model.sign * bias)
        policy, gain_before = Policy.choosing(improved), gain
        if fingerprint(policy) in evaluated:
            return


def _relative_q(model: Model, gain: Numbers, bias: Numbers) -> Numbers:
    return model.reward - gain[model.pair_state] + expect(model, bias)
