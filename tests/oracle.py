"""The truth about a small MDP, by trying every deterministic policy in fractions.

It shares no code with mdpsolve. A problem maps each state to its actions, and each action to a list
of (next state, probability, reward). A state with no actions is a terminal.
"""

import copy
import itertools
import json
import math
from fractions import Fraction

UNDEFINED, SWINGING = "inf - inf", "swings for ever"
REWARDS = [0, 0, 0, 0, 1, -1, -1, 2, -2, Fraction(1, 10), Fraction(1, 5), Fraction(-3, 10)]
SPLITS = [(1,), (1,), (1, 1), (1, 3), (9, 1), (1, 1, 1)]
GAMMAS = [1, 1, 1, 1, 1, 0, Fraction(1, 2), Fraction(9, 10), Fraction(999999, 10**6)]


def random_problem(rng, extreme=True):
    """Zero rewards, mixed signs and cancelling cycles are all common."""
    states = [f"s{i}" for i in range(rng.randint(1, 5))]
    targets = states + ["T"] * rng.choice([0, 1, 2])
    rewards = rng.choice([REWARDS, REWARDS, [0, 0, -1, -2], [0, 0, 0, 1, -1, -3, -3]])
    splits, scales = SPLITS, [1]
    if extreme and rng.random() < 0.25:
        splits = [*SPLITS, (1, 10**12 - 1)]
        scales = rng.choice(
            [[1], [10**12], [Fraction(1, 10**12)], [1, 10**12, Fraction(1, 10**12)]]
        )

    def outcomes():
        split = rng.choice(splits)
        return [
            (
                rng.choice(targets),
                Fraction(part, sum(split)),
                Fraction(rng.choice(rewards) * rng.choice(scales)),
            )
            for part in split
        ]

    problem = {s: {f"a{j}": outcomes() for j in range(rng.randint(1, 3))} for s in states}
    return problem | {"T": {}}, Fraction(rng.choice(GAMMAS))


def as_yaml(problem, gamma, sign=1):
    rows = [
        [state, action, to, str(chance), str(sign * reward)]
        for state, actions in problem.items()
        for action, outcomes in actions.items()
        for to, chance, reward in outcomes
    ]
    objective = "max" if sign == 1 else "min"
    file = {
        "gamma": str(gamma),
        "objective": objective,
        "states": list(problem),
        "terminals": ["T"],
    }
    return json.dumps(file | {"transitions": rows})


def solve_linear(matrix, right):
    rows = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, right, strict=True)]
    for i in range(len(rows)):
        pivot = next(r for r in range(i, len(rows)) if rows[r][i])
        rows[i], rows[pivot] = rows[pivot], rows[i]
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for r, row in enumerate(rows):
            if r != i and row[i]:
                rows[r] = [x - row[i] * y for x, y in zip(row, rows[i], strict=True)]
    return [row[-1] for row in rows]


class Chain:
    def __init__(self, problem, policy):
        self.states = list(problem)
        self.p = {s: dict.fromkeys(problem, 0) for s in problem}
        self.r = dict.fromkeys(problem, 0)
        for s in problem:
            for to, chance, reward in problem[s][policy[s]] if problem[s] else [(s, 1, 0)]:
                self.p[s][to] += chance
                self.r[s] += chance * reward
        self.reach = {s: {s} | {t for t in problem if self.p[s][t]} for s in problem}
        for via in problem:
            for s in problem:
                if via in self.reach[s]:
                    self.reach[s] |= self.reach[via]
        self.recurrent = [s for s in problem if all(s in self.reach[t] for t in self.reach[s])]

    def class_gain(self, state):
        members = sorted(self.reach[state])
        balance = [[self.p[s][t] - (s == t) for s in members] for t in members[1:]]
        shares = solve_linear([[1] * len(members), *balance], [1] + [0] * len(balance))
        return sum(share * self.r[s] for share, s in zip(shares, members, strict=True))

    def total(self, states, reward, gamma=1):
        matrix = [[(s == t) - gamma * self.p[s][t] for t in states] for s in states]
        return dict(zip(states, solve_linear(matrix, [reward[s] for s in states]), strict=True))

    def gains(self):
        gains = {s: self.class_gain(s) for s in self.recurrent}
        inflow = {s: sum(self.p[s][t] * g for t, g in gains.items()) for s in self.states}
        return gains | self.total([s for s in self.states if s not in gains], inflow)

    def biases(self):
        """h = (I - P + P*)^-1 (r - g). A column of P* is the gain of a reward in one state."""
        gains, limit = self.gains(), {}
        for t in self.states:
            counting = copy.copy(self)
            counting.r = {s: int(s == t) for s in self.states}
            limit[t] = counting.gains()
        matrix = [[(s == t) - self.p[s][t] + limit[t][s] for t in self.states] for s in self.states]
        surplus = [self.r[s] - gains[s] for s in self.states]
        return dict(zip(self.states, solve_linear(matrix, surplus), strict=True))

    def values(self, gamma):
        if gamma < 1:
            return self.total(self.states, self.r, gamma)
        fate = {}
        for s in self.recurrent:
            gain, paying = self.class_gain(s), any(self.r[t] for t in self.reach[s])
            fate[s] = math.copysign(math.inf, gain) if gain else SWINGING if paying else 0
        values = {}
        for s in self.states:
            fates = {fate[t] for t in self.reach[s] if t in fate}
            if {math.inf, -math.inf} <= fates:
                values[s] = UNDEFINED
            elif fates != {0}:
                values[s] = next(each for each in (math.inf, -math.inf, SWINGING) if each in fates)
            elif s in fate:
                values[s] = 0
        return values | self.total([s for s in self.states if s not in values], self.r)


def chains(problem):
    acting = [s for s in problem if problem[s]]
    for actions in itertools.product(*(problem[s] for s in acting)):
        yield Chain(problem, dict(zip(acting, actions, strict=True)))


def optimum(problem, gamma):
    """Each state's best total, or None if one of them does not exist."""
    tried = [(chain, chain.values(gamma)) for chain in chains(problem)]
    best = {
        s: max((v[s] for _, v in tried if not isinstance(v[s], str)), default=-math.inf)
        for s in problem
    }
    for chain, values in tried:
        for s, value in values.items():
            if value == UNDEFINED and best[s] < math.inf:
                return None
            # Swinging for n steps earns U(start) - U(then), which beats U(start) if U(then) < 0.
            if value == SWINGING and s in chain.recurrent and best[s] < 0:
                return None
    return best


def best_gains(problem):
    gains = [chain.gains() for chain in chains(problem)]
    return {s: max(each[s] for each in gains) for s in problem}


def best_biases(problem):
    """Among the policies that have the best gain in every state."""
    gains = best_gains(problem)
    biases = [chain.biases() for chain in chains(problem) if chain.gains() == gains]
    return {s: max(each[s] for each in biases) for s in problem}
