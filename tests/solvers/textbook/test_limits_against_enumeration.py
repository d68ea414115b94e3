"""The final values of the textbook solvers, against every policy of random small MDPs."""

from enumeration import faults

import mdpsolve
from mdpsolve.solvers.iterations import stopping


def test_classroom_solvers(seeds, monkeypatch):
    monkeypatch.setattr(stopping, "MOST_SWEEPS", 300)
    solvers = {
        "vi": mdpsolve.value_iteration,
        "vi in place": lambda model: mdpsolve.value_iteration(model, in_place=True),
        "pi": mdpsolve.policy_iteration,
        "pi from uniform": lambda model: mdpsolve.policy_iteration(model, "uniform"),
        "modified pi": lambda model: mdpsolve.policy_iteration(model, eval_sweeps=3),
        "solve": mdpsolve.solve,
        "exact": lambda model: mdpsolve.solve(model.as_fractions()),
    }
    assert faults(solvers, seeds) == []
