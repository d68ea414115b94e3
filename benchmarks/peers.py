"""The other solvers in the race.

`methods(workload)` lists a peer's methods, the likely winners first. Making a peer converts the
arrays to its own form. `prepare(method, tolerance)` gives the function to time, and `values` turns
what that returns into a value for each state. No method has a cap on its iterations.
"""

import warnings
from dataclasses import replace
from functools import cache

import mdpsolver
import numpy as np
import stormpy
import workloads
from quantecon.markov import DiscreteDP, backward_induction
from stormpy import datastructures, environments, models

NO_CAP = 10**9
# A dense form is tried where at least this share of it is filled, up to this many numbers.
DENSE_SHARE = 0.02
DENSE_ENTRIES = 10**8


class QuantEcon:
    @staticmethod
    def methods(workload):
        if workload.gamma == 1 and not workload.horizon:
            return []
        entries = {
            "dense": len(workload.states) * workload.size,
            "product": (int(workload.actions.max()) + 1) * workload.size**2,
        }
        most = min(DENSE_ENTRIES, workload.matrix.nnz / DENSE_SHARE)
        forms = ["sparse", *[form for form, count in entries.items() if count <= most]]
        if workload.horizon:
            return [("backward induction", form) for form in forms]
        names = ["mpi 20", "mpi 100", "mpi 5", "pi", "vi"]
        return [(name, form) for name in names for form in forms]

    @classmethod
    @cache
    def compile(cls):
        """Have numba compile every method now, so that no forked process does it again."""
        tiny = workloads.random_model(20, 0.9)
        for workload in (tiny, replace(tiny, horizon=2)):
            for method in cls.methods(workload):
                cls(workload).prepare(method, 1e-3)()

    def __init__(self, workload):
        self.workload = workload
        self.problems = {}

    def problem(self, form):
        workload = self.workload
        pairs = workload.states, workload.actions
        if form == "product":
            rewards = np.full((workload.size, workload.actions.max() + 1), -np.inf)
            chances = np.zeros((*rewards.shape, workload.size))
            rewards[pairs], chances[pairs] = workload.rewards, workload.matrix.toarray()
            return DiscreteDP(rewards, chances, workload.gamma)
        matrix = workload.matrix.toarray() if form == "dense" else workload.matrix
        return DiscreteDP(workload.rewards, matrix, workload.gamma, *pairs)

    def prepare(self, method, tolerance):
        name, form = method
        if form not in self.problems:
            with warnings.catch_warnings(action="ignore"):  # that gamma = 1 needs a horizon
                self.problems[form] = self.problem(form)
        problem = self.problems[form]
        if self.workload.horizon:
            return lambda: backward_induction(problem, self.workload.horizon)[0][0]
        name, _, sweeps = name.partition(" ")
        return lambda: problem.solve(name, epsilon=tolerance, max_iter=NO_CAP, k=int(sweeps or 0)).v

    def values(self, answer):
        return answer


class MDPSolver:
    @staticmethod
    def methods(workload):
        if workload.horizon or (workload.gamma == 1 and not workload.average):
            return []
        methods = [("mpi", "standard"), ("vi", "standard"), ("pi", "standard")]
        # Its Gauss-Seidel updates are for discounted problems only.
        return methods if workload.average else [*methods, ("mpi", "gs")]

    def __init__(self, workload):
        def nest(items, offsets):
            return [items[low:high] for low, high in zip(offsets[:-1], offsets[1:], strict=True)]

        matrix, rows = workload.matrix, workload.first_rows.tolist()
        entries = matrix.indptr.tolist()
        self.workload = workload
        self.lists = {
            "rewards": nest(workload.rewards.tolist(), rows),
            "tranMatProbs": nest(nest(matrix.data.tolist(), entries), rows),
            "tranMatColumns": nest(nest(matrix.indices.tolist(), entries), rows),
        }

    def prepare(self, method, tolerance):
        algorithm, update = method
        model = mdpsolver.model()  # a used one would start from its last answer
        if self.workload.average:
            criterion = "average"
            model.mdp(**self.lists)  # it ignores the discount, but refuses 1
        else:
            criterion = "discounted"
            model.mdp(discount=self.workload.gamma, **self.lists)

        def run():
            model.solve(algorithm, tolerance, update, criterion)
            return model.getValueVector()

        return run

    def values(self, answer):
        workload, values = self.workload, np.array(answer)
        if not workload.average:
            return values
        # It gives relative values. The gain lies between the extremes of one backup's changes.
        q = workload.rewards + workload.matrix @ values
        change = np.maximum.reduceat(q, workload.first_rows[:-1]) - values
        return np.full(workload.size, (change.min() + change.max()) / 2)


class Storm:
    @staticmethod
    def methods(workload):
        if workload.average:
            return [("value iteration", "long-run average")]
        if workload.horizon:
            return [("value iteration", "step-bounded")] if workload.gamma == 1 else []
        if workload.gamma < 1:
            return [("value iteration", "discounted")]
        names = ["topological", "value iteration", "policy iteration", "optimistic value iteration"]
        queries = ["probability", "reward"] if workload.goals else ["reward"]
        return [(name, query) for query in queries for name in names]

    def __init__(self, workload):
        entries = workload.matrix.tocoo()
        builder = datastructures.SparseMatrixBuilder[float](
            rows=entries.shape[0],
            columns=workload.size,
            entries=entries.nnz,
            has_custom_row_grouping=True,
            row_groups=workload.size,
        )
        builder.add_next_values(
            entries.row.tolist(),
            entries.col.tolist(),
            entries.data.tolist(),
            workload.first_rows[:-1].tolist(),
        )
        labels = models.StateLabeling(workload.size)
        for label, states in [("init", [0]), ("end", workload.terminals), ("goal", workload.goals)]:
            labels.add_label(label)
            for state in states:
                labels.add_label_to_state(label, state)
        # Storm is at its best with rewards that are not negative, so costs are minimised.
        self.sign = -1 if workload.rewards.max() <= 0 else 1
        rewards = models.SparseRewardModel[float](None, (self.sign * workload.rewards).tolist())
        self.workload = workload
        self.model = models.SparseMdp[float](
            models.SparseModelComponents[float](builder.build(), labels, {"": rewards})
        )

    def prepare(self, method, tolerance):
        name, query = method
        best = "Rmin" if self.sign < 0 else "Rmax"
        formulas = {
            "probability": 'Pmax=? [F "goal"]',
            "reward": f'{best}=? [F "end"]',
            "discounted": f"{best}=? [Cdiscount={self.workload.gamma}]",
            "step-bounded": f"{best}=? [C<={self.workload.horizon}]",
            "long-run average": f"{best}=? [LRA]",
        }
        formula = stormpy.parse_property(formulas[query])
        environment = stormpy.Environment()
        min_max = environment.solver().min_max()
        min_max.method = getattr(environments.MinMaxMethod, name.upper().replace(" ", "_"))
        for settings in (min_max, environment.solver().native()):
            settings.precision = stormpy.Rational(tolerance)
            settings.relative_termination_criterion = False
            settings.maximal_number_of_iterations = NO_CAP
        return lambda: stormpy.model_checking(self.model, formula, environment=environment)

    def values(self, answer):
        try:
            values = self.sign * np.array(answer.get_finite_value_vector())
        except Exception:  # a reward counts as infinite if a policy can avoid the end
            return np.full(self.workload.size, np.inf)
        values[self.workload.goals] = 0  # a goal has been reached, so it has no more to earn
        return values


PEERS = [Storm, QuantEcon, MDPSolver]
