"""A model's states as people picture them: a summary line, boards of values, and arrows."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, is_finite
from mdpsolve.display.document import Board, Cell, Paragraph
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.view import SCREEN, View
from mdpsolve.errors import counted, listing, quote
from mdpsolve.model.layout import COORDINATES, MOVES, CellKind, GridLayout, Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

WALL = Cell("#", "wall")
MOST_TIES = 6
as_typed = Numerals(4, exact=False).given


def summary(
    model: Model, with_numbers: bool = True, view: View = SCREEN, with_gamma: bool = True
) -> Paragraph:
    """The numbers are gamma, and a grid's step reward and slip."""
    grid = model.grid
    if grid:
        parts = [f"{grid.frame.columns}x{grid.frame.rows} grid"]
    elif model.is_chain:
        parts = [f"a chain of {counted(model.state_count, 'state')}"]
    else:
        actions = len(model.actions)
        if has_exits(model):  # which are no choice
            actions = len(np.unique(model.action[~model.finished[model.pair_state]]))
        parts = [counted(model.state_count, "state"), counted(actions, "action")]
    if (
        with_numbers
        and with_gamma
        and not model.missing_gamma
        and (model.pays or not model.is_chain)
    ):
        digits = 15 if model.gamma > 0.9999 else 6  # it must not be rounded to 1
        parts.append(view.setting("gamma", Numerals(digits, exact=False).given(float(model.gamma))))
    if with_numbers and grid:
        parts += _grid_settings(grid)
    if model.horizon:
        parts.append(f"horizon {model.horizon}")
    if model.minimise:
        parts.append("costs minimised")
    if model.initial_values is not None:
        parts.append(f"starting from a given {model.notation}_0")
    return Paragraph(f"{model.name or 'model'}: {', '.join(parts)}", "title")


def has_exits(model: Model) -> bool:
    """Whether a terminal has a value of its own, and so an action that pays it."""
    return bool((model.finished & ~model.terminal).any())


def _grid_settings(grid: GridLayout) -> list[str]:
    settings = [f"step reward {as_typed(grid.step_reward)}"]
    slip = grid.slip
    if list(slip) == ["forward", "left", "right"] and slip["left"] == slip["right"]:
        settings.append(f"slip {as_typed(1 - slip['forward'])}")
    elif list(slip) != ["forward"]:
        settings.append(" ".join(f"{way} {as_typed(chance)}" for way, chance in slip.items()))
    return [*settings, f"a cell pays on {'arrival' if grid.reward_on == 'entering' else 'leaving'}"]


def legend(model: Model) -> list[Paragraph]:
    """How to read a board. It names no state, so that `check` can pass over it."""
    grid, paid = model.grid, "costs" if model.minimise else "pays"
    has_plain_terminals = bool(model.terminal.any())
    if grid:
        texts = [f"Cells are {COORDINATES[grid.frame.coordinates]}."]
        kinds = [grid.kinds[each] for each in np.unique(grid.kind_of_cell)]
        if paying := [kind for kind in kinds if kind.terminal and kind.reward is not None]:
            move = "Moving into" if grid.reward_on == "entering" else "Leaving"
            label = terminal_label(paying[0])
            texts.append(f"{move} {label} {paid} that amount and ends the episode.")
        has_plain_terminals = any(kind.terminal and kind.reward is None for kind in kinds)
        for kind in (kind for kind in kinds if kind.send is not None):
            amount = f"{paid} {as_typed(float(kind.reward))} and " if kind.reward else ""
            texts.append(f"A policy has X for the map's {kind.symbol}.")
            texts[-1] += f" Moving there {amount}sends the agent elsewhere."
    else:
        assert isinstance(model.layout, Variables)
        down, across = model.layout.ranges
        texts = [f"The rows give {quote(down)} and the columns {quote(across)}."]
        texts += (
            [] if model.is_chain else [f"An action is a choice of {quote(model.layout.action)}."]
        )
    texts += ["The episode ends at [T]."] if has_plain_terminals else []
    return [Paragraph(text, "aside") for text in texts]


def policy_name(name: str) -> str:
    return f"the {name} policy" if name in ("optimal", "uniform") else f"the policy {name}"


def has_board(model: Model) -> bool:
    layout = model.layout
    if isinstance(layout, Variables):
        return len(layout.states.space.domains) == 2 and layout.states.is_complete
    return bool(model.grid)


def state_grid(model: Model) -> tuple[Ints, list[str], list[str]]:
    """The state in each row and column (-1 for a wall), and the labels of both axes."""
    if model.grid:
        frame = model.grid.frame
        prefix = "+" if frame.coordinates == "index" else ""
        rows = [str(frame.row_label(row)) for row in range(frame.rows)]
        columns = [f"{prefix}{frame.column_label(column)}" for column in range(frame.columns)]
        return model.grid.state_at, rows, columns
    assert isinstance(model.layout, Variables)
    down, across = model.layout.ranges.values()
    states = np.arange(model.state_count).reshape(len(down), -1)
    return states, list(map(str, down)), list(map(str, across))


def board(model: Model, title: str, cell: Callable[[int], Cell]) -> Board:
    states, rows, columns = state_grid(model)
    cells = [[WALL if state < 0 else cell(state) for state in row] for row in states.tolist()]
    has_x_axis = model.grid and model.grid.frame.coordinates.startswith("xy")
    return Board(title, cells, rows, columns, labels_on_top=not has_x_axis)


def map_board(model: Model, title: str) -> Board:
    """A grid as its author drew it."""
    grid = model.grid
    assert grid
    return board(model, title, lambda s: terminal_cell(model, s) or Cell(grid.kind(s).symbol))


def terminal_label(kind: CellKind) -> str:
    if kind.reward is None:
        return "[T]"
    return f"[{'+' if kind.reward >= 0 else ''}{as_typed(float(kind.reward))}]"


def terminal_cell(model: Model, state: int) -> Cell | None:
    if model.grid:
        kind = model.grid.kind(state)
        if kind.terminal:
            return Cell(terminal_label(kind), "terminal")
    return Cell("[T]", "terminal") if model.terminal[state] else None


def shades(values: Numbers) -> Numbers:
    """From -1 to 1, with 0 at 0 unless the values all lie far from it."""
    values = values.astype(float)
    finite = values[is_finite(values)]
    low, high = finite.min(initial=np.inf), finite.max(initial=-np.inf)
    centre, reach = 0, np.abs(finite).max(initial=0) or 1
    if 0 < low < high or low < high < 0:
        centre, reach = low if low > 0 else high, high - low
    shade: Numbers = np.nan_to_num(np.clip((values - centre) / reach, -1, 1))
    return shade


def action_sign(model: Model, pair: int) -> str:
    name = model.action_name(pair)
    return _arrow(name) if model.grid else name


def _arrow(action: str) -> str:
    return MOVES[action].arrow if action in MOVES else action


def with_ties(model: Model, chosen: int, tied: Bools | None) -> str:
    """The chosen pair's action, and then those that tie with it."""
    if chosen < 0:
        return ""
    pairs = [chosen]
    if tied is not None:
        rivals = model.pairs(model.pair_state[chosen])
        pairs += [pair for pair in rivals if tied[pair] and pair != chosen]
    signs = [action_sign(model, pair) for pair in pairs]
    if model.grid:
        return "".join(signs)
    if isinstance(model.layout, Variables) and all(sign.isdecimal() for sign in signs):
        return " ".join(_runs([int(sign) for sign in signs]))
    return listing(signs, MOST_TIES)


def _runs(numbers: Sequence[int]) -> list[str]:
    """1 2 3 4 7 8 becomes 1..4 7 8."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return [f"{run[0]}..{run[-1]}" if len(run) > 2 else " ".join(map(str, run)) for run in runs]


def describe_policy(model: Model, policy: Policy, arrows: bool) -> Callable[[int], str]:
    """What a policy does in each state. Equal chances go without saying among arrows."""
    weights = policy.weights(False).tolist()
    first = np.searchsorted(policy.pairs, model.first_pair).tolist()
    action_counts = np.diff(model.first_pair).tolist()
    actions = model.action[policy.pairs].tolist()
    on_grid = arrows and model.grid is not None

    @cache  # a large model has few different mixes
    def mix(actions: tuple[int, ...], chances: tuple[float, ...], uses_all: bool) -> str:
        names = [model.actions[action] for action in actions]
        if on_grid:
            names = list(map(_arrow, names))
        equal_chances = len(set(chances)) == 1
        if len(names) < 2 or (on_grid and equal_chances):
            return "".join(names)
        if uses_all and equal_chances:
            return "uniform"
        named = zip(names, map(as_typed, chances), strict=True)
        if on_grid:
            return " ".join(name + chance for name, chance in named)
        return ",".join(f"{name}={chance}" for name, chance in named)

    def text(state: int) -> str:
        own = slice(first[state], first[state + 1])
        uses_all = own.stop - own.start == action_counts[state]
        return mix(tuple(actions[own]), tuple(weights[own]), uses_all)

    return text
