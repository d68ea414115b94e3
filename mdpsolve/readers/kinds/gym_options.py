"""The keys that go to `gymnasium.make`, as Python values. None may be left without effect."""

import re
from typing import Any

from mdpsolve.errors import quote
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
NOTHING = ("null", "none", "~", "")
# These steer how an environment is run or drawn, which its table does not show.
NOT_IN_THE_TABLE = ("render_mode", "disable_env_checker", "autoreset", "fickle_probability")
# A key, the switch that it depends on, and that switch's default.
NEEDS_SWITCH = {"success_rate": ("is_slippery", True), "rainy_probability": ("is_rainy", False)}


def read_options(fields: dict[str, Node], context: Context) -> dict[str, Any]:
    options = {key: _python_value(value, context) for key, value in fields.items()}
    for key, value in options.items():
        if key.startswith("is_") and value not in (True, False):  # any text would count as true
            raise fields[key].error(f"{key} must be true or false")
        if key in NOT_IN_THE_TABLE:
            context.notes.append(f"The key {quote(key)} has no effect on the model.")
    for key, (switch, default) in NEEDS_SWITCH.items():
        if key in options and not options.get(switch, default) and options[key] != 1:
            raise fields[key].error(
                f"{key} has no effect unless {switch} is true", "remove it, or change the switch"
            )
    if options.get("max_episode_steps") not in (None, -1):
        raise fields["max_episode_steps"].error(
            "a step limit is not in the environment's table, so it would have no effect",
            f"write `horizon: {options['max_episode_steps']}` at the top of the file instead",
        )
    if options.get("fickle_passenger"):
        raise fields["fickle_passenger"].error(
            "a fickle passenger is not in the environment's table, so the model would be wrong"
        )
    if "reward_schedule" in options:
        schedule = options["reward_schedule"]
        numeric = isinstance(schedule, list) and all(type(x) in (int, float) for x in schedule)
        if not numeric or len(schedule) != 3:
            raise fields["reward_schedule"].error(
                "reward_schedule needs three numbers", "write [GOAL, HOLE, FROZEN], as [1, 0, 0]"
            )
    _read_lake(fields, options, context)
    return options


def _read_lake(fields: dict[str, Node], options: dict[str, Any], context: Context) -> None:
    if options.get("desc") is None:
        if options.get("map_name", "") is None:
            raise fields["map_name"].error(
                "without a map, the lake is drawn at random each time", "give `desc`"
            )
        return
    if options.get("map_name") is not None:
        context.notes.append("The key 'map_name' has no effect, since `desc` gives the map.")
    node = fields["desc"]
    if not isinstance(options["desc"], list):
        raise node.error("desc needs a list of rows", "for example, [SFF, FHG]")
    # Gymnasium takes any character that it does not know, a space included, for ice.
    rows = ["".join("".join(map(str, row)).split()) for row in _as_lists(options["desc"])]
    if stray := re.search("[^SFHG]", "".join(rows)):
        raise node.error(
            f"{quote(stray[0])} in the map would count as ice",
            "write S (start), F (frozen), H (hole) or G (goal), in capitals",
        )
    if len(set(map(len, rows))) != 1:
        raise node.error("the rows of the map differ in length")
    options["desc"] = rows


def _as_lists(rows: list[Any]) -> list[list[Any]]:
    return [row if isinstance(row, list) else [row] for row in rows]


def _python_value(node: Node, context: Context) -> Any:
    if isinstance(node, Items):
        return [_python_value(item, context) for item in node.items]
    if isinstance(node, Entries):
        raise node.error("an environment's keys take numbers, text and lists")
    assert isinstance(node, Text)
    if node.style == "|":
        return [line for line in node.text.splitlines() if line.strip()]
    if node.text.lower() in (*WORDS, *NOTHING):
        return WORDS.get(node.text.lower())
    if re.fullmatch(r"[(\[][^()]*,[^()]*[)\]]", node.text):
        # A tuple as Python writes it, or a list given as an option.
        items = [item.strip() for item in node.text[1:-1].split(",")]
        place = (node.origin, node.line, node.column)
        return [_python_value(Text(item, *place), context) for item in items]
    has_parameter = context.parameters.keys() & re.findall(r"\w+", node.text)
    if node.style or not (is_number(node.text) or has_parameter):
        return node.text
    value = context.number(node)
    return int(value) if value.denominator == 1 else float(value)
