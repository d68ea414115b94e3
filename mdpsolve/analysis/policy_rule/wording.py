"""A policy in a line or two: as a rule where it has one, and else by its actions."""

import numpy as np

from mdpsolve.analysis.policy_rule.finding import rule_of
from mdpsolve.arrays import Ints
from mdpsolve.errors import counted, listing
from mdpsolve.model.model import Model

# Up to this many states are all named. Of more, a few actions are, each with a few states.
MOST_NAMED = 20
FEW = 3


def in_words(model: Model, choice: Ints, before: Ints | None = None, in_full: bool = False) -> str:
    """Without a rule, only what differs from the policy `before` is told."""
    if rule := rule_of(model, choice):
        return "; ".join(map(str, rule))
    states = np.flatnonzero(choice >= 0 if before is None else choice != before)
    new = model.action[choice[states]].tolist()
    old = new if before is None else model.action[before[states]].tolist()
    groups: dict[tuple[int, int], list[int]] = {}
    for state, *actions in zip(states.tolist(), new, old, strict=True):
        groups.setdefault((actions[0], actions[1]), []).append(state)
    most = len(states) if in_full or len(states) <= MOST_NAMED else FEW
    largest_first = sorted(groups.items(), key=lambda group: -len(group[1]))
    parts = []
    for (action, replaced), members in largest_first[:most]:
        instead = "" if before is None else f" instead of {model.actions[replaced]}"
        names = listing([model.states[state] for state in members[:most]], most, len(members))
        parts.append(f"{model.actions[action]}{instead} in {names}")
    if others := sum(len(members) for _, members in largest_first[most:]):
        what = "actions" if before is None else "changes"
        parts.append(f"other {what} in {counted(others, 'state')}")
    return "; ".join(parts)
