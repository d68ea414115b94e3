"""The ways in which YAML misreads what people type, each told by its real cause."""

import re
from itertools import pairwise

import yaml

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, TooLarge, quote
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.numbers import could_be_one_number, may_group_thousands
from mdpsolve.readers.syntax.text import Origin

MAP_NEEDS_BAR = (
    "the map needs a bar: without one, YAML joins its lines and takes # for a comment",
    "write `map: |` and put the rows, indented, on the lines below",
)
MAP_WITHOUT_BAR = re.compile(r"(?im)^ *(map): *(?:\n *)?(?:>|[^\s|\[\-\"'&]|-\d)")
# Such as gamma:0.9, with no other key after it. YAML notices only on a later line.
NO_SPACE_AFTER_KEY = re.compile(
    r"(?m)^ *(?:- +)?([^\W\d]\w*:(?!//)\S++).*+(?:\n(?: *#.*|[^:\n]*$))*+\Z"
)
STARTS_WITH_QUOTED_NAME = re.compile(r""": +('[^']*'|"[^"]*") +(if|in|==|!=) """)
QUOTED_NAME_ADVICE = "YAML ends the text at the second quote: write the name without its quotes"
CELL_PART = re.compile(r"\(?\s*[\w+-]+\s*\)?")


def explain(error: yaml.YAMLError, origin: Origin) -> InputError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        odd = re.search("[\0-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", origin.text)
        place = origin.place_at(odd.start()) if odd else Place(origin.name)
        return InputError("a control character cannot stand in YAML", "delete it", place)
    mark, problem = error.problem_mark, error.problem or ""
    place = origin.place(mark.line, mark.column)
    if "nesting" in problem:
        return too_deep(place)
    if "\t" in place.text[: len(place.text) - len(place.text.lstrip())]:
        return InputError(
            "this line is indented with a tab, which YAML forbids",
            "indent with spaces; in a pasted map, write . in an empty first cell",
            place._replace(column=place.text.index("\t") + 1),
        )
    context = error.context or ""
    above = "\n".join(origin.text.split("\n")[: mark.line])
    if "flow" not in context and (tight := NO_SPACE_AFTER_KEY.search(above)):
        return InputError(
            f"YAML reads {quote(tight[1])} as one word",
            "put a space after the colon",
            origin.place_at(tight.start(1)),
        )
    barless = MAP_WITHOUT_BAR.search(origin.text)
    if barless and (key := origin.place_at(barless.start(1))).line <= place.line:
        return InputError(*MAP_NEEDS_BAR, key)
    advice = "line up the keys of one mapping, and indent their values"
    if error.context_mark and ("flow" in context or "quoted" in context or "simple key" in context):
        place = origin.place(error.context_mark.line, error.context_mark.column)
        advice = "close the bracket or quote that opens here, and separate its items with commas"
        if "simple key" in context:
            advice = "write `key: value`, with a space after the colon, or start a comment with #"
        if re.search(r"[{\[].*(\w\[|\bin \[)", place.text):
            advice = (
                "inside {...} YAML takes [ for a list: put the expression in double quotes, or on "
                "a line of its own with no braces"
            )
        elif STARTS_WITH_QUOTED_NAME.search(place.text):
            advice = QUOTED_NAME_ADVICE
    elif STARTS_WITH_QUOTED_NAME.search(place.text):
        advice = QUOTED_NAME_ADVICE
    elif re.search(r": +- +[0-9.]", place.text):
        advice = "remove the space after the minus sign"
    elif "mapping values" in problem:
        advice = (
            "check the indentation and the colon on the line above; put text with ': ' in quotes"
        )
    elif "cannot start" in problem or "block scalar" in context or "alias" in context:
        advice = "put this text in quotes"
    return InputError(f"this is not valid YAML: {problem}", advice, place)


def too_deep(place: Place) -> TooLarge:
    return TooLarge(f"lists and mappings nest deeper than the limit of {limits.NESTING}", "", place)


def is_split_decimal(left: Node, right: Node) -> bool:
    """Whether two neighbours in [...] or {...} were typed as one number, such as 0,8."""
    return (
        isinstance(left, Text)
        and isinstance(right, Text)
        and not (left.style or right.style)
        and (left.line, left.column + len(left.text) + 1) == (right.line, right.column)
        and could_be_one_number(left.text, right.text)
    )


def split_decimal_error(left: Node, right: Node) -> InputError:
    whole, decimals = left.as_text("a number"), right.as_text("a number")
    grouped = may_group_thousands(f"{whole},{decimals}")
    other = f"{whole}{decimals}" if grouped else f'"{whole},{decimals}"'
    return left.error(
        f"inside [...] or {{...}} a comma separates items, so the decimal comma splits "
        f"{whole},{decimals} in two",
        f"write {whole}.{decimals} or {other}",
    )


def refuse_stray_keys(children: list[Node]) -> None:
    """In {a: 0,8} the 8 becomes a key with no value, and so does all of {a:0.8}."""
    for key, value in zip(children[::2], children[1::2], strict=True):
        if value.is_empty and isinstance(key, Text) and ":" in key.text and not key.style:
            raise key.error(
                f"YAML reads {quote(key.text)} as one name", "put a space after the colon"
            )
    for index in range(3, len(children), 2):
        if children[index].is_empty and is_split_decimal(children[index - 2], children[index - 1]):
            raise split_decimal_error(children[index - 2], children[index - 1])


def refuse_split_items(items: list[Node]) -> None:
    for left, right in pairwise(items):
        if is_split_decimal(left, right):
            raise split_decimal_error(left, right)


def refuse_mixed_commas(items: list[Node]) -> None:
    """In [1,5, 2,5] the commas with a space separate, so those without are decimal commas."""
    gaps = list(pairwise(items))
    is_tight = [is_split_decimal(left, right) for left, right in gaps]
    is_spaced = [
        isinstance(left, Text)
        and left.line == right.line
        and right.column > left.column + len(left.text) + 1
        for left, right in gaps
    ]
    is_compact = any(first and second for first, second in pairwise(is_tight))  # as in 1,2,3
    if any(is_tight) and any(is_spaced) and not is_compact:
        raise split_decimal_error(*gaps[is_tight.index(True)])


def rejoined(children: list[Node], mapping: bool) -> list[Node]:
    """Mend a name such as (4,3) that YAML split at its comma, and refuse a split expression."""
    mended: list[Node] = []
    index = 0
    while index < len(children):
        node = children[index]
        index += 1
        if (
            isinstance(node, Text)
            and not node.style
            and node.text.count("(") > node.text.count(")")
        ):
            parts = [node.text]
            while sum(p.count("(") - p.count(")") for p in parts) > 0 and index < len(children):
                following = children[index]
                index += 1
                if not following.is_empty:
                    parts.append(following.text if isinstance(following, Text) else "[")
            if len(parts) > 1:
                whole = node.text.startswith("(") and parts[-1].endswith(")")
                if not (whole and all(map(CELL_PART.fullmatch, parts))):
                    raise _split_expression(node, parts)
                node = Text(",".join(parts), node.origin, node.line, node.column)
                was_value = mapping and len(mended) % 2 == 1
                if was_value and index < len(children) and children[index].is_empty:
                    index += 1  # YAML took the name's last part for a key, and gave it no value
        mended.append(node)
    if mapping and len(mended) % 2:
        raise mended[-1].error("a bracket ( is not closed before a comma", "put the text in quotes")
    return mended


def _split_expression(node: Text, parts: list[str]) -> InputError:
    return node.error(
        "inside {...} or [...], YAML splits this expression at its comma",
        f'put it in quotes, "{", ".join(parts)}", or on a line of its own with no braces',
    )
