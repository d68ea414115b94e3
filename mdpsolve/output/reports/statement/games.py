"""Grid worlds and the gambler's problem, in words."""

import numpy as np

from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Boards, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED
from mdpsolve.model.layout import COORDINATES, CellKind, GridLayout
from mdpsolve.model.terminals import EXIT
from mdpsolve.output.reports.statement.words import Wording, series

SLIP_WORDS = {
    "forward": "goes as intended",
    "left": "veers 90 degrees to its left",
    "right": "veers 90 degrees to its right",
    "back": "goes the opposite way",
    "stay": "does not happen",
}


def gambler(words: Wording) -> list[Block]:
    model = words.model
    goal, least = model.state_count - 1, model.actions[0]
    heads = model.problem.context.number(words.own_keys("gambler")["p_heads"])
    return [
        Paragraph(
            f"A gambler bets on a coin that shows heads with probability {words.number(heads)}. "
            f"The state is the capital s, a whole number from 0 to {goal}. The action is a whole "
            f"stake, from {least} to the smaller of s and {goal} - s. On heads the capital grows "
            "by the stake, and on tails it shrinks by it."
        ),
        Paragraph(
            f"The game ends at 0 or {goal}. The {words.reward} is 1 on reaching {goal}, and 0 on "
            "every other step."
        ),
    ]


def grid_world(words: Wording) -> list[Block]:
    model, grid = words.model, words.model.grid
    assert grid
    frame = grid.frame
    opening = (
        f"An agent moves on a grid of {frame.columns} columns and {frame.rows} rows. Cells are "
        f"{COORDINATES[frame.coordinates]}."
    )
    if (grid.state_at < 0).any():
        opening += " The filled cells (#) are walls."
    blocks: list[Block] = [Paragraph(opening)]
    if words.view.fits(model.state_count, MOST_PRINTED):
        blocks.append(Boards([pictures.map_board(model, "")]))
    else:
        blocks.append(words.view.left_out("the map, which is too large"))
    return [*blocks, *_moves(words, grid), Paragraph(_rewards(words, grid))]


def _moves(words: Wording, grid: GridLayout) -> list[Block]:
    actions = [name for name in words.model.actions if name != EXIT]
    sentences = [f"In each cell it chooses {series(actions, 'or')}."]
    if list(grid.slip) == ["forward"]:
        sentences.append("A move goes one cell, always as intended.")
    else:
        ways = [
            f"{SLIP_WORDS[way]} with probability {words.number(chance)}"
            for way, chance in grid.slip.items()
        ]
        sentences.append(f"A move, which is of one cell, {series(ways)}.")
        if "stay" in actions:
            sentences.append("The action stay never slips.")
    wind = words.own_keys("grid").get("wind")
    context = words.model.problem.context
    pushes = [context.number(each) for each in wind.as_list("")] if wind else []
    if not any(pushes):
        sentences.append("A move into a wall or off the grid leaves the agent where it is.")
        return [Paragraph(" ".join(sentences))]
    sentences.append(
        "A wind adds to each move the number of cells upward that the table gives for the column "
        "where it starts. The agent stops at the grid's edge. A wall blocks a move, and stops "
        "the wind's push."
    )
    header = ["column", *(str(grid.frame.column_label(each)) for each in range(len(pushes)))]
    table = Table.of_text("", header, [["wind", *map(str, pushes)]], "l" + "r" * len(pushes))
    return [Paragraph(" ".join(sentences)), table]


def _rewards(words: Wording, grid: GridLayout) -> str:
    reward, step = words.reward, words.number(grid.step_reward)
    kinds = [grid.kinds[each] for each in np.unique(grid.kind_of_cell)]
    terminals = [kind for kind in kinds if kind.terminal]
    exceptions = [_special_cell(words, grid, kind) for kind in kinds if not kind.terminal]
    if bump := words.own_keys("grid").get("bump_reward"):
        amount = words.number(words.model.problem.context.reward(bump))
        exceptions.append(f"A move that is blocked, leaving the agent in place, gives {amount}.")
    exceptions = [*_terminals(words, grid, terminals), *filter(None, exceptions)]
    rule = f"Each move has a {reward} of {step}"
    return " ".join([f"{rule}, except as follows." if exceptions else f"{rule}.", *exceptions])


def _terminals(words: Wording, grid: GridLayout, kinds: list[CellKind]) -> list[str]:
    if not kinds:
        return []
    has_numbers = any(kind.reward is not None for kind in kinds)
    has_plain = any(kind.reward is None for kind in kinds)
    if grid.reward_on == "leaving":
        amount = "the number shown" if has_numbers else "0"
        if has_numbers and has_plain:
            amount += ", or 0 for [T]"
        only_action = "A cell in brackets has just one action, exit"
        return [f"{only_action}, which ends the episode and gives {amount}."]
    sentences = ["Entering a cell in brackets ends the episode."]
    if has_numbers:
        sentences.append(f"The number shown there is the {words.reward} of that move.")
    if has_plain:
        sentences.append(f"A move into [T] has the usual {words.reward}.")
    return sentences


def _special_cell(words: Wording, grid: GridLayout, kind: CellKind) -> str:
    amount = words.number(grid.step_reward if kind.reward is None else kind.reward)
    if kind.jump is not None:
        target = grid.frame.name(kind.jump)
        return f"In a cell marked {kind.symbol}, every action leads to {target} and gives {amount}."
    if kind.send is not None:
        target = grid.frame.name(kind.send)
        return f"A move into a cell marked {kind.symbol} gives {amount}, and lands on {target}."
    if kind.reward is None:
        return ""
    end = "starts" if grid.reward_on == "leaving" else "ends"
    return f"A move that {end} in a cell marked {kind.symbol} gives {amount}."
