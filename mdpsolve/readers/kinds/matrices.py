"""The `matrices` kind: for each action, a matrix with a row for each state."""

from mdpsolve.errors import counted, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.readers import table
from mdpsolve.readers.columns import listed_names
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.transitions import require_no_reward, terminal_names
from mdpsolve.readers.syntax import cell_text
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import refuse_split_items
from mdpsolve.readers.table import Row

Matrix = list[list[Node]]


def read(fields: dict[str, Node], context: Context) -> Model:
    node = fields["matrices"]
    if isinstance(node, Items):
        raise node.error(
            "each matrix needs the name of its action",
            "write `matrices: {ACTION: MATRIX, ...}`; for one matrix and no actions, `chain`",
        )
    matrices = node.as_mapping("a mapping from actions to matrices").pairs
    if not matrices:
        raise node.error("there are no matrices")
    rewards = fields.get("rewards")
    by_action: dict[str, Node | None] = {action.text: rewards for action, _ in matrices}
    if isinstance(rewards, Entries):
        for key, _ in rewards.pairs:
            if key.text not in by_action:
                raise key.error(
                    f"this reward would never be paid: there is no action {quote(key.text)}",
                    suggest(key.text, list(by_action)) + "; for R(s), write one list",
                )
        by_action = {action: rewards.by_name().get(action) for action in by_action}
        context.notes += [
            f"`rewards` has nothing for the action {quote(action)}, so it pays 0."
            for action, reward in by_action.items()
            if reward is None
        ]
    elif isinstance(rewards, Items) and any(isinstance(row, Items) for row in rewards.items):
        raise rewards.error(
            "this table of rewards could be by action or by next state",
            "write `rewards: {ACTION: LIST_OR_MATRIX, ...}`, or one list for R(s)",
        )
    reader = MatrixReader(fields, matrices[0][1], context)
    rows = [
        row
        for action, matrix in matrices
        for row in reader.rows(action, matrix, by_action[action.text])
    ]
    return reader.model(rows, is_chain=False)


class MatrixReader:
    def __init__(self, fields: dict[str, Node], first: Node, context: Context) -> None:
        self.fields, self.context, self.first = fields, context, first
        if "states" in fields:
            names = listed_names(fields["states"], "state")
        else:
            names = [str(state) for state in range(len(lines_of(first)))]
            context.notes.append("With no `states`, the states were numbered from 0.")
        self.states = [Text(name, first.origin, first.line, first.column) for name in names]
        self.terminals = terminal_names(fields)
        self.noted_unpaid = False

    def model(self, rows: list[Row], is_chain: bool) -> Model:
        if not rows:
            raise self.first.error("there are no transitions")
        states = Items(list(self.states), self.first.origin, self.first.line)
        fields = {"states": states} | self.fields
        return table.build(table.of_rows(rows, is_chain), fields, self.context)

    def rows(self, action: Text, node: Node, reward: Node | None) -> list[Row]:
        """An empty line of the matrix means that the state lacks the action."""
        matrix, rewards = self._square(node), self._rewards(reward)
        self._refuse_counts(matrix)
        chances = [[self.context.probability(cell) for cell in line] for line in matrix]
        rows: list[Row] = []
        for state, line, numbers, paid in zip(self.states, matrix, chances, rewards, strict=True):
            if state.text in self.terminals:
                for cell in paid:
                    require_no_reward(state.text, cell, self.context)
                if not any(numbers):
                    continue
            elif line and not any(numbers):
                raise line[0].error(
                    f"the probabilities of leaving {quote(state.text)} sum to 0, not 1",
                    "list the state under `terminals`, or write [] if it lacks this action",
                )
            by_successor = paid[0] is not paid[-1]
            for successor, chance, pay in zip(self.states, line, paid, strict=False):
                if chance.as_cell("a probability") != "0":
                    rows.append([state, action, successor, chance, pay])
                elif by_successor:
                    self._note_unpaid(state, successor, pay)
        return rows

    def _note_unpaid(self, state: Text, successor: Text, reward: Node) -> None:
        """Sheets often fill in the whole matrix of rewards, so one note tells of them all."""
        if self.context.reward(reward) and not self.noted_unpaid:
            self.noted_unpaid = True
            self.context.notes.append(
                "Rewards for moves that have a probability of 0 were ignored, such as that from "
                f"{quote(state.text)} to {quote(successor.text)}."
            )

    def _refuse_counts(self, matrix: Matrix) -> None:
        cells = [[cell.as_cell("a probability") for cell in line] for line in matrix]
        if not all(cell.isdecimal() and len(cell) < 20 for line in cells for cell in line):
            return
        totals = [sum(map(int, line)) for line in cells]
        if max(totals, default=0) > 1 and set(totals) - {0} != {100}:
            row = next(row for row, total in enumerate(totals) if total > 1)
            raise matrix[row][0].error(
                f"this row sums to {totals[row]}, but the probabilities in a row must sum to 1",
                "if the numbers are counts, divide each by the sum of its row, as in "
                f"{max(map(int, cells[row]))}/{totals[row]}",
            )

    def _square(self, node: Node) -> Matrix:
        matrix = lines_of(node)
        if len(matrix) != len(self.states):
            raise node.error(
                f"this matrix has {counted(len(matrix), 'row')}, but there are "
                f"{counted(len(self.states), 'state')}"
            )
        for line in matrix:
            if line:
                self._require_each_state(line, line[0])
        return matrix

    def _require_each_state(self, cells: list[Node], whole: Node) -> None:
        if len(cells) > len(self.states):
            refuse_split_items(cells)
        if len(cells) != len(self.states):
            raise whole.error(
                f"this list has {counted(len(cells), 'number')}, but there are "
                f"{counted(len(self.states), 'state')}"
            )

    def _rewards(self, node: Node | None) -> Matrix:
        """A reward for each state and next state, from a number, a list or a matrix."""
        count = len(self.states)
        zeros: list[Node] = [Text("0", self.first.origin)] * count
        if node is None:
            return [zeros] * count
        if isinstance(node, Text) and node.style != "|":
            return [zeros if s.text in self.terminals else [node] * count for s in self.states]
        if isinstance(node, Items) and not any(isinstance(item, Items) for item in node.items):
            self._require_each_state(node.items, node)
            return [[reward] * count for reward in node.items]
        return [line or zeros for line in self._square(node)]


def lines_of(node: Node) -> Matrix:
    """From a list of lists, or from a block of text with a line for each row."""
    if isinstance(node, Text) and node.style == "|" and node.text.strip():
        return [
            [Text(cell, row.origin, row.line) for cell in row.cells]
            for row in cell_text.split(cell_text.rows_of(node))
        ]
    what = "a matrix, such as [[0.5, 0.5], [0, 1]]"
    return [line.as_list("a row of a matrix, such as [0.5, 0.5]") for line in node.as_list(what)]
