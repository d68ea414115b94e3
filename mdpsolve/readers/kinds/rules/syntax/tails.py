"""Which endless tails must be followed further than rounding alone would ask.

A chance of 1e-17 changes no discounted value. But where it is the only way to end the episode, or
to enter states that are never left, it decides the total or the long run, however small it is.
"""

from collections.abc import Sequence

from mdpsolve.model.variables.space import Space
from mdpsolve.readers.expressions.parser import Expression
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula
from mdpsolve.readers.kinds.rules.syntax.steps import Step

# A variable with no more values than this may be a flag, which only a far value of a draw raises.
FEW_VALUES = 12
TESTS = ("compare", "in", "index", "//")
STEP_FUNCTIONS = ("floor", "ceil", "round")


def decisive_draws(
    steps: Sequence[Step], terminal: Formula | None, space: Space, is_undiscounted: bool
) -> list[Draw]:
    """`steps` hold only what moves the state, or ends the episode."""
    can_end = terminal is not None or any(step.end for step in steps)
    decisive = []
    for index, step in enumerate(steps):
        for draw in step.draws:
            if not draw.distribution.endless:
                continue
            is_tested, moved = _influence(draw, steps[index:])
            moves_flag = any(len(space.domains[name]) <= FEW_VALUES for name in moved)
            if is_tested or (is_undiscounted and moved and (can_end or moves_flag)):
                decisive.append(draw)
    return decisive


def moving_draws(steps: Sequence[Step]) -> list[Draw]:
    """The endless draws that help to decide the next state."""
    return [
        draw
        for index, step in enumerate(steps)
        for draw in step.draws
        if draw.distribution.endless and _influence(draw, steps[index:])[1]
    ]


def _influence(draw: Draw, steps: Sequence[Step]) -> tuple[bool, set[str]]:
    """Whether what happens turns on a test of the draw, and the state variables that it moves."""
    carriers, moved, is_tested = {draw.name}, set(), False
    for step in steps:
        if step.when and step is not steps[0]:
            is_tested |= not carriers.isdisjoint(step.when.variables)
        named = [(each.name, formula) for each in step.draws for formula in each.formulas]
        for name, formula in [*named, *step.lets.items()]:
            if not carriers.isdisjoint(formula.variables):
                is_tested |= _tests(formula.tree, carriers)
                carriers.add(name)
        for name, formula in step.sets.items():
            if not carriers.isdisjoint(formula.variables):
                is_tested |= _tests(formula.tree, carriers)
                moved.add(name)
        if step.end:
            is_tested |= not carriers.isdisjoint(step.end.variables)
        carriers -= {each.name for each in step.draws}
    return is_tested, moved


def _tests(tree: Expression, carriers: set[str]) -> bool:
    for part in tree.walk():
        is_test = part.kind in TESTS or (part.kind == "call" and part.value in STEP_FUNCTIONS)
        tested = part.parts[0] if part.kind in ("if", "not", "and", "or") else part
        if (is_test or tested is not part) and not carriers.isdisjoint(tested.names()):
            return True
    return False
