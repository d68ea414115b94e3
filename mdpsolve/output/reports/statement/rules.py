"""A problem of the `rules` kind, in words, with its formulas as its author wrote them."""

from collections.abc import Iterator

from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_ROWS
from mdpsolve.output.reports.statement.words import Wording, series
from mdpsolve.readers.formats.lookup import Lookup
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

BETWEEN = {
    "interpolate": "is shared between the two in proportion",
    "nearest": "becomes the nearer one",
}


def rules(words: Wording) -> list[Block]:
    keys = words.own_keys("rules")
    sentences = [f"The state is {_variables(keys['state'])}."]
    if "reachable" in keys and keys["reachable"].as_flag():
        sentences.append("Only the states that can be reached from the start count.")
    if "action" in keys:
        sentences.append(f"The action is {_variables(keys['action'])}.")
    if "let" in keys:
        sentences.append(f"Let {_assignments(keys['let'], '=')}.")
    if "allowed" in keys:
        sentences.append(f"An action is allowed only if {written(keys['allowed'])}.")
    if "terminal" in keys:
        sentences.append(f"The episode is over in any state where {written(keys['terminal'])}.")
    steps = [
        Paragraph(f"({number}) {' '.join(_step(words, step))}")
        for number, step in enumerate(keys["steps"].as_list(""), start=1)
    ]
    order = (
        f"In each period these steps happen in order, and their {words.reward}s add up. A step's "
        "formulas use the variables as they were before that step."
    )
    return [Paragraph(" ".join(sentences)), Paragraph(order), *steps, *_constants(words)]


def written(node: Node) -> str:
    """On one line."""
    if isinstance(node, Items):
        return f"[{', '.join(map(written, node.items))}]"
    if isinstance(node, Entries):
        return "{" + ", ".join(f"{key.text}: {written(each)}" for key, each in node.pairs) + "}"
    assert isinstance(node, Text)
    return " ".join(node.text.split())


def _by_key(node: Node) -> dict[str, Node]:
    return {key.text.lower(): each for key, each in node.as_mapping("").pairs if not each.is_null}


def _variables(node: Node) -> str:
    if not isinstance(node, Entries):
        return _domain(node)
    return series([f"{name.text} ({_domain(values)})" for name, values in node.pairs])


def _domain(node: Node) -> str:
    if isinstance(node, Items):
        return series(list(map(written, node.items)), "or")
    if isinstance(node, Entries):
        keys = {key: written(each) for key, each in _by_key(node).items()}
        if "values" in keys:
            each = _domain(_by_key(node)["values"])
        else:
            each = (
                f"one of {keys['points']} evenly spaced values from {keys['from']} to {keys['to']}"
            )
        if "between" in keys:
            each += f"; a new value between two of them {BETWEEN[keys['between'].lower()]}"
        if "count" not in keys:
            return each
        return f"a list of length {keys['count']}, numbered from 0, in which each entry is {each}"
    low, dots, high = written(node).partition("..")
    return f"a whole number from {low.strip()} to {high.strip()}" if dots else low


def _assignments(node: Node, verb: str) -> str:
    pairs = node.as_mapping("").pairs
    return "; ".join(f"{name.text} {verb} {written(value)}" for name, value in pairs)


def _draw(name: str, node: Node) -> str:
    if not isinstance(node, Entries):
        return f"Draw {name} from {written(node)}."
    keys = _by_key(node)
    if "weight" in keys and "over" in keys:
        over, weight = _domain(keys["over"]), written(keys["weight"])
        return f"Draw {name}, {over}, with a probability in proportion to {weight}."
    ways = [f"{value.text} with probability {written(chance)}" for value, chance in node.pairs]
    return f"Draw {name}, which is {series(ways)}."


def _step(words: Wording, node: Node) -> Iterator[str]:
    keys = _by_key(node)
    if "for" in keys:
        yield f"This step is repeated for each {_variables(keys['for'])}, in turn."
    if "when" in keys:
        yield f"This step happens only if {written(keys['when'])}."
    if "draw" in keys:
        for name, distribution in keys["draw"].as_mapping("").pairs:
            yield _draw(name.text, distribution)
    if "let" in keys:
        yield f"Let {_assignments(keys['let'], '=')}."
    if "reward" in keys:
        yield f"The {words.reward} is {written(keys['reward'])}."
    if "measures" in keys:
        yield f"Also counted: {_assignments(keys['measures'], 'grows by')}."
    if "set" in keys:
        yield f"Now {_assignments(keys['set'], 'becomes')}."
    if "end" in keys and written(keys["end"]).lower() == "true":
        yield "The episode then ends."
    elif "end" in keys and written(keys["end"]).lower() != "false":
        yield f"The episode then ends if {written(keys['end'])}."


def _constants(words: Wording) -> Iterator[Block]:
    """The parameters as the options have set them, and the tables."""
    problem = words.model.problem
    if "parameters" in problem.fields:
        rows = []
        for name, node in problem.fields["parameters"].as_mapping("").pairs:
            value = problem.value(name.text)
            given = problem.settings.get(name.text, node)
            rows.append([name.text, written(given) if value is None else words.number(value)])
        if rows:
            yield Table.of_text("", ["parameter", "value"], rows, "ll")
    for sheet in problem.context.sheets.values():
        if isinstance(sheet, Lookup) and sheet.used:
            yield from _data_table(words, sheet)


def _data_table(words: Wording, sheet: Lookup) -> Iterator[Block]:
    """The columns that the problem uses, as they were typed."""
    name, key, header = sheet.name, sheet.key_heading or "key", sheet.sheet.header
    columns = sorted(sheet.used | {sheet.key_at})
    if not words.view.fits(len(sheet.rows), MOST_ROWS):
        yield words.view.left_out(f"the table {name}, which is too long")
        return
    rows = [[sheet.sheet.node(row, at).text for at in columns] for row in sheet.rows]
    title = f"The table {name}, where {name}.column[x] is in the row whose {key} is x"
    yield Table.of_text(title, [header[at] for at in columns], rows, "l" + "r" * (len(columns) - 1))
