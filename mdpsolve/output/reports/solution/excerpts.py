"""What the screen gets in place of a table that is too long: a rule, and a few of the states."""

from collections.abc import Callable

import numpy as np

from mdpsolve.arrays import Ints, Number, Numbers, is_finite
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Table
from mdpsolve.output.reports.report import MOST_PRINTED, MOST_ROWS
from mdpsolve.output.reports.solution import panels
from mdpsolve.results import Approximation, FiniteHorizon, Result

MOST_ROWS_BESIDE_A_RULE = 150
LONGEST_BOARD_SIDE = 100
MOST_Q_ROWS = 500
MOST_Q_COLUMNS = 12
SAMPLED_STATES = 11
SAMPLED_ACTIONS = 5
# The rules of later stages stop once there are this many lines.
MOST_RULE_LINES = 30


def fits_the_screen(model: Model, with_rule: bool = False) -> bool:
    """Whether every state is printed unasked."""
    if model.state_count > MOST_PRINTED:
        return False
    if pictures.has_board(model) and max(pictures.state_grid(model)[0].shape) <= LONGEST_BOARD_SIDE:
        return True
    return model.state_count <= (MOST_ROWS_BESIDE_A_RULE if with_rule else MOST_ROWS)


def sampled_states(model: Model) -> Ints:
    """The likeliest start, and an even spread of the states that act."""
    acting = np.flatnonzero(~model.terminal) if model.pair_count else np.arange(model.state_count)
    spread = acting[np.linspace(0, len(acting) - 1, SAMPLED_STATES).astype(int)]
    start = spread[0] if model.start is None else np.argmax(model.start)
    return np.unique(np.append(spread, start))


def rule_table(result: Result) -> Table | None:
    """With a horizon, the first stages' rules, for as long as each has one."""
    model, choice = result.model, result.choice
    if choice is None or model.grid or isinstance(result, Approximation):
        return None
    if not is_finite(result.values).all():  # every action is as good as any other there
        return None
    from mdpsolve.analysis.policy_rule.finding import rule_of

    if not isinstance(result, FiniteHorizon):
        rows = [[str(clause)] for clause in rule_of(model, choice) or ()]
        return Table("", ["The policy, as a rule"], rows, "l") if rows else None
    rows = []
    for span in panels.spans(result.stages, merged=True):
        choice = result.stages[-span.most].choice
        rule = None if choice is None else rule_of(model, choice)
        if rule is None or len(rows) >= MOST_RULE_LINES:
            break
        left = f"{span.most}-{span.fewest}" if span.fewest < span.most else str(span.most)
        rows += [["" if index else left, str(clause)] for index, clause in enumerate(rule)]
    return Table("", ["steps left", "the policy, as a rule"], rows, "rl") if rows else None


def has_long_q_table(model: Model) -> bool:
    by_pair = len(model.actions) > MOST_Q_COLUMNS
    return (model.pair_count if by_pair else model.state_count) > MOST_Q_ROWS


def q_table(
    model: Model, title: str, q: Numbers, text: Callable[[Number], str], sampled: bool
) -> Table:
    """A column for each action or, where there are many, a row for each pair."""
    states = sampled_states(model) if sampled else np.arange(model.state_count)
    rows = []
    if len(model.actions) > MOST_Q_COLUMNS:
        for state in states.tolist():
            pairs = np.array(model.pairs(state), dtype=int)
            if sampled:
                # Rounded, so that tied actions keep their own order.
                rounded = [float(f"{float(each):.12g}") for each in q[pairs]]
                best_first = np.argsort(-model.sign * np.array(rounded), kind="stable")
                pairs = pairs[best_first[:SAMPLED_ACTIONS]]
            rows += [
                [model.states[state], model.action_name(each), text(q[each])] for each in pairs
            ]
        return Table(title, ["state", "action", "Q"], rows, "llr")
    for state in states[~model.terminal[states]].tolist():
        cells = ["-"] * len(model.actions)
        for pair in model.pairs(state):
            cells[model.action[pair]] = text(q[pair])
        rows.append([model.states[state], *cells])
    headings = ["Q"] if model.is_chain else model.actions
    return Table(title, ["state", *headings], rows, "l" + "r" * len(model.actions))
