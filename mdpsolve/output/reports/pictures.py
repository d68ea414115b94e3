"""A model's states as people picture them: a summary line, boards of values, and arrows."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, is_finite, mask_of
from mdpsolve.model.layout import COORDINATES, MOVES, CellKind, Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output.document import Board, Cell, Paragraph
from mdpsolve.output.numerals import Numerals, plural

WALL = Cell("#", "wall")
MOST_TIES = 6


def summary(model: Model) -> Paragraph:
    given, grid = Numerals(4, False).given, model.grid
    gamma = f"gamma {float(model.gamma):.15g}"
    if grid:
        parts = [
            f"{grid.frame.columns}x{grid.frame.rows} grid",
            gamma,
            f"step {given(grid.step_reward)}",
        ]
        if list(grid.slip) != ["forward"]:
            usual = (
                list(grid.slip) == ["forward", "left", "right"]
                and grid.slip["left"] == grid.slip["right"]
            )
            ways = " ".join(f"{way} {given(chance)}" for way, chance in grid.slip.items())
            parts.append(f"slip {given(1 - grid.slip['forward'])}" if usual else ways)
        parts.append(f"reward on {grid.reward_on}")
    else:
        parts = [plural(model.state_count, "state"), plural(len(model.actions), "action"), gamma]
    parts += [f"horizon {model.horizon}"] * bool(model.horizon) + [
        "costs minimised"
    ] * model.minimise
    parts += ["U_0 given"] * (model.initial_values is not None)
    return Paragraph(f"{model.name or 'model'}: {', '.join(parts)}", "title")


def legend(model: Model) -> list[Paragraph]:
    if isinstance(model.layout, Variables) and has_board(model):
        rows, columns = model.layout.ranges
        return [Paragraph(f"Rows are {rows} and columns are {columns}.", "aside")]
    if not (grid := model.grid):
        return []
    text = f"Cells are {COORDINATES[grid.frame.coordinates]}."
    if terminal := next((kind for kind in grid.kinds if kind.terminal), None):
        text += f" {terminal_label(terminal)} is a terminal" + (
            ", worth 0." if grid.reward_on == "entering" else "."
        )
    return [Paragraph(text, "aside")]


def has_board(model: Model) -> bool:
    return bool(model.grid) or (
        isinstance(model.layout, Variables) and len(model.layout.ranges) == 2
    )


def has_numeric_actions(model: Model) -> bool:
    """Whether the actions are amounts, such as stakes, which can be drawn as heights."""
    amounts = (name.lstrip("-").isdecimal() for name in model.actions)
    return isinstance(model.layout, Variables) and all(amounts)


def state_grid(model: Model) -> tuple[Ints, list[str], list[str]]:
    """The state in each row and column (-1 for a wall), and the labels of both axes."""
    if grid := model.grid:
        frame = grid.frame
        rows = [str(frame.row_label(row)) for row in range(frame.rows)]
        prefix = "+" * (frame.coordinates == "index")
        return (
            grid.state_at,
            rows,
            [f"{prefix}{frame.column_label(c)}" for c in range(frame.columns)],
        )
    assert isinstance(model.layout, Variables)
    down, across = model.layout.ranges.values()
    return (
        np.arange(model.state_count).reshape(len(down), -1),
        list(map(str, down)),
        list(map(str, across)),
    )


def board(model: Model, title: str, cell: Callable[[int], Cell]) -> Board:
    states, rows, columns = state_grid(model)
    cells = [[WALL if state < 0 else cell(state) for state in row] for row in states.tolist()]
    return Board(
        title,
        cells,
        rows,
        columns,
        not (model.grid and model.grid.frame.coordinates.startswith("xy")),
    )


def terminal_label(kind: CellKind) -> str:
    return "[T]" if kind.reward is None else f"[{float(kind.reward):+g}]"


def terminal_cell(model: Model, state: int) -> Cell | None:
    if model.grid and (kind := model.grid.kind(state)).terminal:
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


def value_board(
    model: Model, title: str, values: Numbers, numerals: Numerals, label_terminals: bool = True
) -> Board:
    text, shade = numerals.for_table(values), shades(values * model.sign)

    def cell(state: int) -> Cell:
        label = terminal_cell(model, state) if label_terminals and model.terminal[state] else None
        return label or Cell(text(values[state]), shade=float(shade[state]))

    return board(model, title, cell)


def action_sign(model: Model, pair: int) -> str:
    name = model.action_name(pair)
    return MOVES[name].arrow if model.grid and name in MOVES else name


def best_actions(model: Model, state: int, choice: Ints, tied: Bools | None = None) -> str:
    """The chosen action first, and then those that tie with it."""
    if (chosen := choice[state]) < 0:
        return ""
    others = (
        []
        if tied is None
        else [pair for pair in model.pairs(state) if tied[pair] and pair != chosen]
    )
    signs = [action_sign(model, pair) for pair in (chosen, *others)]
    if model.grid:
        return "".join(signs)
    if isinstance(model.layout, Variables) and all(sign.isdecimal() for sign in signs):
        return " ".join([signs[0], *_runs([int(sign) for sign in signs[1:]])])
    return ", ".join(signs[:MOST_TIES]) + (
        f" and {len(signs) - MOST_TIES} more" if len(signs) > MOST_TIES else ""
    )


def _runs(numbers: Sequence[int]) -> list[str]:
    runs = [
        [n for _, n in run]
        for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])
    ]
    return [f"{run[0]}..{run[-1]}" if len(run) > 2 else " ".join(map(str, run)) for run in runs]


def policy_board(
    model: Model, title: str, text: Callable[[int], str], changed: Ints | None = None
) -> Board:
    marked = mask_of(np.zeros(0, int) if changed is None else changed, model.state_count)
    return board(
        model,
        title,
        lambda state: (
            terminal_cell(model, state) or Cell(text(state), "changed" * bool(marked[state]))
        ),
    )


def describe_policy(model: Model, policy: Policy, arrows: bool) -> Callable[[int], str]:
    """What a policy does in each state. Equal chances go without saying among arrows."""
    weights, given = policy.weights(False), Numerals(4, False).given
    first = np.searchsorted(policy.pairs, model.first_pair)

    def text(state: int) -> str:
        span = slice(first[state], first[state + 1])
        pairs, chances = policy.pairs[span], weights[span]
        names = [action_sign(model, pair) if arrows else model.action_name(pair) for pair in pairs]
        if len(pairs) < 2 or (arrows and model.grid and len(set(chances)) == 1):
            return "".join(names)
        if len(pairs) == len(model.pairs(state)) and len(set(chances)) == 1:
            return "uniform"
        mix = zip(names, map(given, chances), strict=True)
        return (
            " ".join(n + c for n, c in mix)
            if arrows and model.grid
            else ",".join(f"{n}={c}" for n, c in mix)
        )

    return text
