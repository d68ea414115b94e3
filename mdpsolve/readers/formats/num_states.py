"""The files of a much-copied course assignment, which begin with `numStates`."""

from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.readers.syntax.nodes import Items, Node, Text
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.table import TransitionRows

# Each kind of line, by an example. The reward comes before the probability.
LINES = {
    "numstates": "numStates 6",
    "numactions": "numActions 2",
    "start": "start 0",
    "end": "end 0 4",
    "transition": "transition STATE ACTION NEXT REWARD PROBABILITY",
    "mdptype": "mdptype episodic",
    "episodic": "episodic",
    "continuing": "continuing",
    "discount": "discount 0.9",
}


def read(origin: Origin) -> tuple[dict[str, Node], TransitionRows]:
    """The keys that a problem file would have, and the transitions."""
    said: dict[str, list[Node]] = {}
    rows, lines = [], []
    for line, text in enumerate(origin.text.split("\n")):
        if not (words := text.partition("#")[0].split()):
            continue
        if (key := words[0].lower()) not in LINES:
            cause = f"no line of this format begins with {quote(words[0])}"
            raise InputError(cause, suggest(key, list(LINES)), origin.place(line))
        if key != "end" and len(words) != LINES[key].count(" ") + 1:
            cause = f"this line has {len(words)} words"
            raise InputError(cause, f"write it as: {LINES[key]}", origin.place(line))
        if key in said:
            raise InputError(f"{words[0]} stands twice", "remove one", origin.place(line))
        if key == "transition":
            rows.append((words[1], words[2], words[3], words[5], words[4]))
            lines.append(line)
        else:
            said[key] = [Text(word, origin, line, text.find(word)) for word in words[1:]]
    if not rows:
        raise InputError("the file has no transitions", "", origin.place(-1))
    ends = [each for each in said.get("end", []) if each.as_text("a state") != "-1"]
    fields: dict[str, Node] = {"terminals": Items(ends, origin)}
    for theirs, ours in {"numstates": "states", "numactions": "actions"}.items():
        if theirs in said:
            fields[ours] = _numbered(said[theirs][0], ours)
    for theirs, ours in {"discount": "gamma", "start": "start"}.items():
        if theirs in said:
            fields[ours] = said[theirs][0]
    columns = list(zip(*rows, strict=True))
    return fields, TransitionRows(lambda: [columns], lambda row, _: origin.place(lines[row]))


def _numbered(count: Node, what: str) -> Items:
    digits = count.as_text("a count")
    if not (digits.isdecimal() and len(digits) < 10 and int(digits) <= len(count.origin.text)):
        raise count.error(f"a file of this size cannot have {digits} {what}")
    return Items(
        [Text(str(each), count.origin, count.line) for each in range(int(digits))], count.origin
    )
