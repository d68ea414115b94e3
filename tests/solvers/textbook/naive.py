"""The textbook's algorithms in dictionaries and fractions, sharing no code with mdpsolve."""

import json
import random
from fractions import Fraction

from conftest import model_of


class Problem:
    """A random discounted MDP with small whole rewards, so that actions often tie."""

    def __init__(self, seed):
        chance = random.Random(seed)
        acting = [f"s{i}" for i in range(chance.randint(2, 5))]
        self.gamma = chance.choice([Fraction(1, 2), Fraction(3, 4), Fraction(9, 10)])
        self.best = min if seed % 3 == 0 else max
        self.moves = {}
        for state in acting:
            # The first state has every action, which fixes their order.
            names = "abc" if not self.moves else sorted(chance.sample("abc", chance.randint(1, 3)))
            self.moves[state] = {}
            for action in names:
                successors = chance.sample([*acting, "end"], chance.randint(1, 3))
                weights = [chance.randint(1, 3) for _ in successors]
                self.moves[state][action] = [
                    (successor, Fraction(weight, sum(weights)), chance.randint(-2, 2))
                    for successor, weight in zip(successors, weights, strict=True)
                ]
        self.start = {state: Fraction(chance.randint(-3, 3) * (seed % 2)) for state in acting}

    def model(self, exact, **more):
        rows = [
            [state, action, successor, str(p), reward]
            for state, actions in self.moves.items()
            for action, outcomes in actions.items()
            for successor, p, reward in outcomes
        ]
        problem = {
            "gamma": float(self.gamma),
            "objective": "min" if self.best is min else "max",
            "transitions": rows,
            "initial_values": {state: int(value) for state, value in self.start.items()},
            **more,
        }
        if any(row[2] == "end" for row in rows):
            problem["terminals"] = ["end"]
        model = model_of(json.dumps(problem))
        return model.as_fractions() if exact else model

    def q(self, state, values):
        return {
            action: sum(p * (r + self.gamma * values.get(s, 0)) for s, p, r in outcomes)
            for action, outcomes in self.moves[state].items()
        }

    def best_actions(self, q):
        return [action for action in q if q[action] == self.best(q.values())]

    def sweep(self, values, policy=None, order=None):
        """The next table, and the Q that each state compared."""
        after, compared = dict(values), {}
        for state in order or self.moves:
            q = compared[state] = self.q(state, after if order else values)
            if policy:
                after[state] = sum(share * q[action] for action, share in policy[state].items())
            else:
                after[state] = self.best(q.values())
        return after, compared

    def uniform(self):
        return {s: {a: Fraction(1, len(each)) for a in each} for s, each in self.moves.items()}

    def first_actions(self):
        return {state: {next(iter(actions)): 1} for state, actions in self.moves.items()}

    def solve(self, policy):
        """Gauss-Jordan elimination on (I - gamma P) U = R, whose diagonal dominates."""
        rows = {}
        for state in self.moves:
            row = rows[state] = {each: Fraction(each == state) for each in [*self.moves, "R"]}
            for action, share in policy[state].items():
                for successor, p, reward in self.moves[state][action]:
                    row["R"] += share * p * reward
                    if successor != "end":
                        row[successor] -= self.gamma * share * p
        for pivot in self.moves:
            unit = rows[pivot] = {key: x / rows[pivot][pivot] for key, x in rows[pivot].items()}
            for state, row in rows.items():
                if state != pivot:
                    rows[state] = {key: x - row[pivot] * unit[key] for key, x in row.items()}
        return {state: row["R"] for state, row in rows.items()}

    def improve(self, policy, values):
        improved = {}
        for state, mix in policy.items():
            best = self.best_actions(self.q(state, values))
            keeps = len(mix) == 1 and next(iter(mix)) in best
            improved[state] = mix if keeps else {best[0]: 1}
        return improved


def change(before, after):
    return max(abs(after[state] - before[state]) for state in after)
