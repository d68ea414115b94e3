"""Value iteration as the textbook does it, checked against the sound optimum.

    U_{k+1}(s) = max over a of sum of P(s'|s,a) (R(s,a,s') + gamma U_k(s'))

A small change between sweeps does not show that the values are close: convergence may be slow, and
at gamma = 1 the equation has other solutions. So the count is the textbook's, and the final values
are the optimum's (Russell and Norvig, chapter 17; Sutton and Barto, section 4.4).
"""

from dataclasses import replace

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers, is_finite
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.results import Result
from mdpsolve.solvers.answer import in_user_terms
from mdpsolve.solvers.optimum.certificate import Accuracy
from mdpsolve.solvers.optimum.optimum import optimum
from mdpsolve.solvers.textbook.sweeps import Run, Shown, StopRule, q_of_sweep, run_sweeps, winners

METHOD = "value iteration"


def value_iteration(model: Model, rule: StopRule, order: Ints | None, shown: Shown) -> Result:
    method = METHOD + ("" if order is None else " in place")
    run = None
    if rule.given and (run := run_sweeps(model, rule, order, shown)).stopped:
        return _that_iterate(model, run, order, method, rule.describe(model))
    found = optimum(model)
    if run is None and not is_finite(found.values).all():
        trace = run_sweeps(model, StopRule(iterations=shown.last), order, shown).trace
        stop = "some utilities are infinite, so the sweeps would never settle"
        result = in_user_terms(model, found)
        return replace(result, method=method, iterations=0, stop=stop, trace=trace)
    if run is None and model.exact:
        # The limit is found by policy iteration, so only the iterates shown need fractions.
        run = run_sweeps(model.as_floats(), rule, order, Shown())
        last = max(shown.last, run.k if shown.everything else 0)
        run = run._replace(trace=run_sweeps(model, StopRule(iterations=last), order, shown).trace)
    run = run or run_sweeps(model, rule, order, shown)
    result = in_user_terms(model, found)
    stop = rule.describe(model) if run.stopped else "the cap on sweeps"
    notes = _what_went_wrong(model, run, result.values)
    return replace(
        result,
        method=method,
        iterations=run.k,
        stop=stop,
        notes=notes,
        trace=run.trace,
        deltas=run.deltas,
    )


def _that_iterate(model: Model, run: Run, order: Ints | None, method: str, stop: str) -> Result:
    floats, values = model.as_floats(), run.values.astype(float)
    notes, distance = [], None
    try:
        truth = optimum(floats)
        gap = np.abs(truth.values - values).max()
        distance = float((gap + truth.error_bound) * (1 + 4 * EPSILON))
    except NoAnswer as error:
        notes.append(f"There is no limit to compare with: {error.cause}.")
    q = q_of_sweep(model, run.before, run.values, order)
    choice, tied = winners(model, q, run.before)
    return Result(
        model,
        run.values,
        distance,
        method,
        lambda: q,
        run.k,
        stop,
        run.k,
        choice if run.k else None,
        (lambda: tied) if run.k else None,
        notes=notes,
        trace=run.trace,
        deltas=run.deltas,
    )


def _what_went_wrong(model: Model, run: Run, truth: Numbers) -> list[str]:
    ending = "so the final utilities were found by a sound method instead."
    if not run.stopped:
        return [f"The values were still changing after {run.k:,} sweeps, {ending}"]
    truth, values = truth.astype(float), run.values.astype(float)
    error = np.abs(values - truth)
    wrong = error > Accuracy(model.reward_scale).allowed(truth)
    if not wrong.any():
        return []
    state = int(np.argmax(error * wrong))
    where = f"{model.states[state]} at {values[state]:.7g} when it is worth {truth[state]:.7g}"
    if model.gamma == 1 and run.deltas[-1] <= EPSILON * np.abs(values).max():
        return [
            f"The sweeps settled on a wrong solution of Bellman's equation, with {where}, {ending}"
        ]
    return [f"The stop rule fired too early, with {where}, {ending}"]
