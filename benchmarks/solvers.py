"""Each solver in the race as `prepare(workload, method) -> run`, where `run()` gives the values.

Only `run` is timed. `prepare` builds the solver's own model from the arrays, afresh for every
run, so nothing computed in one run can help the next.
"""

import numpy as np

ACCURACY = 1e-6
NO_CAP = 10**9


def ours(workload, method):
    import mdpsolve

    model = mdpsolve.Model.from_arrays(
        workload.matrix,
        workload.rewards,
        workload.gamma,
        s_indices=workload.states,
        a_indices=workload.actions,
    )
    return lambda: mdpsolve.solve(model, accuracy=ACCURACY).values


def quantecon(workload, method):
    from quantecon.markov import DiscreteDP

    name, sweeps = method
    model = DiscreteDP(
        workload.rewards, workload.matrix, workload.gamma, workload.states, workload.actions
    )
    return lambda: model.solve(name, epsilon=ACCURACY, max_iter=NO_CAP, k=sweeps).v


def mdpsolver(workload, method):
    import mdpsolver

    def nest(items, offsets):
        return [items[low:high] for low, high in zip(offsets[:-1], offsets[1:], strict=True)]

    matrix, rows = workload.matrix, workload.first_rows.tolist()
    entries = matrix.indptr.tolist()
    model = mdpsolver.model()
    model.mdp(
        discount=workload.gamma,
        rewards=nest(workload.rewards.tolist(), rows),
        tranMatProbs=nest(nest(matrix.data.tolist(), entries), rows),
        tranMatColumns=nest(nest(matrix.indices.tolist(), entries), rows),
    )

    def run():
        model.solve(algorithm=method[0], update=method[1], tolerance=ACCURACY)
        return model.getValueVector()

    return run


def storm(workload, method):
    import stormpy
    from stormpy import datastructures, environments, models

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
    for label, states in {"init": [0], "end": workload.terminals}.items():
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    # Storm is at its best with rewards that are not negative, so costs are minimised.
    sign = -1 if workload.rewards.max() <= 0 else 1
    rewards = models.SparseRewardModel[float](None, (sign * workload.rewards).tolist())
    model = models.SparseMdp[float](
        models.SparseModelComponents[float](builder.build(), labels, {"": rewards})
    )
    total = 'F "end"' if workload.gamma == 1 else f"Cdiscount={workload.gamma}"
    query = stormpy.parse_property(f"R{'min' if sign < 0 else 'max'}=? [{total}]")
    environment = stormpy.Environment()
    settings = environment.solver().min_max()
    settings.method = getattr(environments.MinMaxMethod, method[0])
    settings.precision = stormpy.Rational(method[1])
    settings.relative_termination_criterion = False
    settings.maximal_number_of_iterations = NO_CAP

    def run():
        result = stormpy.model_checking(model, query, environment=environment)
        return sign * np.array(result.get_finite_value_vector())

    return run


def peers(workload):
    """Every peer and method that takes this workload, the likely winners first."""
    storm_methods = [
        (storm, (name, precision))
        for name, precision in [
            ("VALUE_ITERATION", ACCURACY),
            ("VALUE_ITERATION", 1e-9),
            ("TOPOLOGICAL", ACCURACY),
            ("OPTIMISTIC_VALUE_ITERATION", ACCURACY),
            ("POLICY_ITERATION", ACCURACY),
        ]
    ]
    if workload.gamma == 1:  # QuantEcon and mdpsolver need gamma < 1
        return storm_methods
    return [
        *[(quantecon, ("mpi", sweeps)) for sweeps in (20, 5, 100)],
        (quantecon, ("pi", 0)),
        *[
            (mdpsolver, method)
            for method in [("mpi", "standard"), ("mpi", "gs"), ("vi", "standard")]
        ],
        *storm_methods[:2],
    ]
