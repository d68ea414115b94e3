"""The `grid` kind: moves, slips, wind and rewards, computed for all cells at once."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, filled, mask_of, offsets_of
from mdpsolve.errors import quote
from mdpsolve.model.layout import MOVES, GridLayout
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.rescaled import rescaled_rows
from mdpsolve.model.terminals import EXIT
from mdpsolve.model.validation import check_size
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.kinds.grid_map import BY_COORDINATES, Cells, read_cells
from mdpsolve.readers.syntax.nodes import Entries, Node

SETTABLE = ("step_reward", "slip", "reward_on", "bump_reward", "coordinates", "columns", "rows")
KEYS = tuple(dict.fromkeys(("map", "cells", "wind", "actions", *SETTABLE, *BY_COORDINATES)))
SLIPS = ("forward", "left", "right", "back", "stay")
# Rewards are numbered: these two, and then each kind of cell's.
STEP, BUMP, FIRST_KIND = 0, 1, 2


class Outcome(NamedTuple):
    """One way that a move can go, from every state."""

    successor: Ints
    reward: Ints
    bumped: Bools


def read(node: Node, context: Context) -> Model:
    fields = node.as_mapping("a grid's keys").fields("a grid", KEYS)
    cells = read_cells(node, fields, context)
    typed_slip, actions = _slip(fields.get("slip"), context), _actions(fields.get("actions"))
    slip_total = sum(typed_slip.values())
    slip = {way: chance / slip_total for way, chance in typed_slip.items()}
    reward_on = "entering"
    if "reward_on" in fields:
        reward_on = fields["reward_on"].as_word(("entering", "leaving"))
    step = context.reward(fields["step_reward"]) if "step_reward" in fields else Fraction(0)
    bump = context.reward(fields["bump_reward"]) if "bump_reward" in fields else None
    world = World(
        cells, _wind(fields.get("wind"), cells, context), reward_on == "leaving", bump is not None
    )
    count = len(world.cell)
    if not count:
        raise node.error("every cell of the grid is a wall")
    with node.blamed():
        check_size(count, count * len(actions) * len(slip))

    # One column for each action and slip, and a last one for leaving a terminal.
    ways = [(action, way) for action in actions for way in (slip if action != "stay" else ["stay"])]
    shifts = [_shift(*each) for each in ways]
    moves = {shift: world.move(*shift) for shift in set(shifts)}
    episode_end = count
    exiting = Outcome(
        np.full(count, episode_end, np.int32), FIRST_KIND + world.kind, np.zeros(count, bool)
    )
    columns = [*(moves[shift] for shift in shifts), exiting]
    first_of_action = np.array(
        [i == 0 or ways[i - 1][0] != action for i, (action, _) in enumerate(ways)] + [False]
    )
    used = np.ones((count, len(columns)), dtype=bool)
    used[world.jump >= 0] = first_of_action
    used[world.terminal] = False
    used[:, -1] = world.terminal & world.leaving
    successor, reward, bumped = (
        np.stack(part, axis=1)[used] for part in zip(*columns, strict=True)
    )
    _require_free_cells(fields.get("map", node), cells, world, successor, "step_reward" in fields)
    chances = context.array([1 if action == "stay" else slip[way] for action, way in ways] + [1])
    certain = np.where(world.jump >= 0, len(ways), 0).astype(np.int8)[:, None]
    probability = chances[np.maximum(np.arange(len(columns), dtype=np.int8), certain)[used]]

    action_starts = np.append(np.flatnonzero(first_of_action), len(ways))
    outcome_counts = np.add.reduceat(used, action_starts, axis=1, dtype=np.int8)
    pair_state, pair_action = np.nonzero(outcome_counts)
    rewards = context.array([step, bump or 0, *(kind.reward or 0 for kind in cells.kinds)])
    first_outcome = offsets_of(outcome_counts[pair_state, pair_action])
    rescaled = None
    if slip_total != 1:
        moves_that_slip = np.array([action != "stay" for action in actions] + [False])
        slips = moves_that_slip[pair_action] & (world.jump[pair_state] < 0)
        totals = np.where(slips, float(slip_total), 1)
        rescaled = rescaled_rows(totals, first_outcome, lambda _: fields["slip"].place)
    return Model.build(
        Names(count, lambda state: cells.frame.name(int(world.cell[state]))),
        Names.listed([*actions, EXIT] if used[:, -1].any() else actions),
        pair_state,
        pair_action,
        first_outcome,
        successor,
        probability,
        outcome_reward=rewards[reward],
        rescaled=rescaled,
        start=_start(cells, world, context),
        layout=GridLayout(*cells, world.cell, bumped, reward_on, step, slip),
    )


class World:
    """The cells that are states, and where a move from each of them ends."""

    def __init__(self, cells: Cells, wind: Ints | None, leaving: bool, bumps_pay: bool) -> None:
        self.frame, self.wind, self.leaving, self.bumps_pay = cells.frame, wind, leaving, bumps_pay
        kinds = cells.kinds
        self.wall = np.array([kind.wall for kind in kinds])[cells.kind_of_cell]
        self.cell = np.flatnonzero(~self.wall).astype(np.int32)
        self.state_of_cell = np.cumsum(~self.wall, dtype=np.int32) - 1
        self.kind = cells.kind_of_cell[self.cell]

        def for_states(by_kind: list[int | None]) -> Ints:
            targets = [-1 if cell is None else self.state_of_cell[cell] for cell in by_kind]
            return np.array(targets, dtype=np.int32)[self.kind]

        self.jump = for_states([kind.jump for kind in kinds])
        self.send = for_states([kind.send for kind in kinds])
        self.terminal = np.array([kind.terminal for kind in kinds])[self.kind]
        rewarding = np.array([kind.reward is not None for kind in kinds])[self.kind]
        self.own_reward = np.where(rewarding, FIRST_KIND + self.kind, STEP).astype(np.int32)

    def _is_wall(self, row: Ints, column: Ints) -> Bools:
        inside = (row >= 0) & (row < self.frame.rows)
        walls: Bools = inside & self.wall[np.where(inside, row * self.frame.columns + column, 0)]
        return walls

    def _landing(self, down: int, right: int) -> tuple[Ints, Bools]:
        """The cell where the move and the wind leave the agent, and whether it bumped."""
        rows, columns = self.frame.rows, self.frame.columns
        start_row, start_column = np.divmod(self.cell, columns)
        row, column = start_row + down, np.clip(start_column + right, 0, columns - 1)
        off_grid = (column != start_column + right) | (row < 0) | (row >= rows)
        blocked = self._is_wall(row, column)
        if self.wind is None:
            blocked |= off_grid
        row, column = np.where(blocked, start_row, row), np.where(blocked, start_column, column)
        if self.wind is not None:
            push = self.wind[start_column]
            for distance in range(np.abs(self.wind).max()):
                pushed = row - np.sign(push) * (np.abs(push) > distance)
                row = np.where(self._is_wall(pushed, column), row, pushed)
            row = np.clip(row, 0, rows - 1)
        cell = np.where(self._is_wall(row, column), self.cell, row * columns + column)
        return cell, (blocked | off_grid) & (cell == self.cell)

    def move(self, down: int, right: int) -> Outcome:
        cell, bumped = self._landing(down, right)
        successor, jumping = self.state_of_cell[cell], self.jump >= 0
        sending = self.send >= 0
        sent = sending[successor] & (cell != self.cell)  # to stay in a cell is not to move in
        if self.leaving:
            reward = np.where(sending, STEP, self.own_reward)
        else:
            reward = np.where(jumping | sending, STEP, self.own_reward)[successor]
        reward = np.where(sent, self.own_reward[successor], reward)
        if self.bumps_pay:
            reward[bumped] = BUMP
        successor = np.where(sent, self.send[successor], successor)
        return Outcome(
            np.where(jumping, self.jump, successor),
            np.where(jumping, self.own_reward, reward),
            bumped & ~jumping,
        )


def _require_free_cells(
    node: Node, cells: Cells, world: World, successor: Ints, has_step_reward: bool
) -> None:
    """Slides write the step reward in every cell, where a number would make a terminal."""
    count = len(world.cell)
    if world.terminal.all():
        cause = "every cell of this grid is a terminal or a wall, so there is nothing to solve"
    elif has_step_reward or any(kind.symbol == "." for kind in cells.kinds):
        return
    else:
        numbered = np.array([is_number(kind.symbol) for kind in cells.kinds])[world.kind]
        unreached = numbered & world.terminal & ~mask_of(successor, count + 1)[:-1]
        repeats = np.bincount(world.kind[numbered & world.terminal], minlength=1).max()
        if not unreached.any() or 2 * repeats <= count:
            return
        cause = "most cells of this grid are the same terminal, and no move can reach some of them"
    commonest = cells.kinds[int(np.bincount(world.kind).argmax())].symbol
    raise node.error(
        cause,
        "a number on a map is a terminal: write . for each free cell, and give the reward of a "
        f"move once, as in `step_reward: {commonest if is_number(commonest) else -0.04}`",
    )


def _start(cells: Cells, world: World, context: Context) -> Numbers | None:
    """Evenly among the cells marked S."""
    marked = np.array([kind.symbol.upper() == "S" for kind in cells.kinds])[world.kind]
    if not marked.any():
        return None
    start = filled(len(marked), 0, context.exact)
    start[marked] = Fraction(1, int(marked.sum()))
    return start


def _shift(action: str, way: str) -> tuple[int, int]:
    down, right = MOVES[action][:2]
    turned = [(down, right), (-right, down), (right, -down), (-down, -right), (0, 0)]
    return turned[SLIPS.index(way)]


def _slip(node: Node | None, context: Context) -> dict[str, Fraction]:
    if node is None:
        chances = {"forward": Fraction(1)}
    elif isinstance(node, Entries):
        fields = node.fields("slip", SLIPS)
        chances = dict(
            zip(fields, context.typed_chances(fields.values(), "slip", node), strict=True)
        )
    else:
        sideways = context.probability(node)
        chances = {"forward": 1 - sideways, "left": sideways / 2, "right": sideways / 2}
    return {way: chances[way] for way in SLIPS if chances.get(way)}


def _actions(node: Node | None) -> list[str]:
    if node is None:
        return list(MOVES)[:4]
    actions: list[str] = []
    for item in node.as_list("a list of actions, such as [up, down]"):
        if (action := item.as_word(MOVES)) in actions:
            raise item.error(f"the action {quote(action)} is listed twice")
        actions.append(action)
    if not actions:
        raise node.error("a grid needs at least one action")
    return actions


def _wind(node: Node | None, cells: Cells, context: Context) -> Ints | None:
    if node is None:
        return None
    pushes = [
        context.integer(item, "the wind") for item in node.as_list("a number for each column")
    ]
    if len(pushes) != cells.frame.columns:
        raise node.error(
            f"the wind has {len(pushes)} numbers, but the grid has {cells.frame.columns} columns"
        )
    strongest = cells.frame.rows + 1
    wind = np.array([max(-strongest, min(push, strongest)) for push in pushes], dtype=np.int32)
    with node.blamed():
        check_size(0, int(np.abs(wind).max()) * len(cells.kind_of_cell))
    return wind if wind.any() else None
