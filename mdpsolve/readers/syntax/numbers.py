"""What a comma among digits means: a decimal comma, a thousands separator, or a list's separator.

Every reader asks here. The rule: a comma between digits is a decimal comma, and where it could as
well be something else, the text is refused with both spellings offered.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from mdpsolve.errors import InputError, quote

UNSIGNED = r"(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
UNSIGNED_WITH_POINT = UNSIGNED.replace("[.,]", r"\.")

_GROUPED_BY_COMMA = re.compile(r"(?<![0-9])[1-9][0-9]{0,2},[0-9]{3}(?![0-9eE])")
_GROUPED_BY_POINT = re.compile(r"(?m)^ *[-+−]?[1-9][0-9]{0,2}\.[0-9]{3} *$")
_WITH_DECIMAL_POINT = re.compile(
    r'(?m)(?:^|;)[ "]*[-+−]?(?![1-9][0-9]{0,2}\.[0-9]{3}[ "]*(?:;|$))[0-9]*\.[0-9]+'
    r'(?:[eE][-+]?[0-9]+| ?%)?[ "]*(?:;|$)'
)
_SURELY_DECIMAL = re.compile(r"(?<![0-9,(])0,[0-9]")
_SURELY_SEPARATOR = re.compile(r",(?![0-9])|(?<![0-9]),|\.[0-9]+,|,[0-9]+[.,][0-9]")
_WHOLE_PART = re.compile(r"(?:.*[^\w.])?\d+")
_DECIMAL_PART = re.compile(r"\d+(?:[eE%*/ )].*)?")


class MaybeThousands(str):
    """A cell such as 1.250 in a file with semicolons. It is a good name, but no sure number."""


def points_are_in_doubt(table: str) -> bool:
    """Semicolons come with decimal commas, unless a cell such as 0.5 shows otherwise."""
    return "." in table and not _WITH_DECIMAL_POINT.search(table)


def doubted(cell: str) -> str:
    return MaybeThousands(cell) if _GROUPED_BY_POINT.fullmatch(cell) else cell


def may_group_thousands(text: str) -> bool:
    """Whether the text holds a number such as 1,250, which is 1.25 to some and 1250 to others."""
    return bool(_GROUPED_BY_COMMA.search(text))


def has_three_decimals(text: str) -> bool:
    """Whether this is one number such as 1,250 or 1.250, whose mark could group thousands."""
    return bool(re.fullmatch(r"[-+−]?[0-9]+[.,][0-9]{3}", text))


def shows_decimal_commas(text: str) -> bool:
    """Whether the text holds a number such as 0,5, so that its writer's 1,250 is 1.25."""
    return bool(_SURELY_DECIMAL.search(text))


def has_separating_comma(text: str) -> bool:
    """Whether the text holds a comma that cannot be a decimal comma."""
    return bool(_SURELY_SEPARATOR.search(text))


def with_point(text: str, surely_decimal: bool = False) -> str:
    """Numbers with points for their decimal commas. 1,250 is refused unless `surely_decimal`."""
    grouped = _GROUPED_BY_COMMA.search(text)
    if grouped and not surely_decimal:
        raise InputError(
            f"{grouped[0]} could have a decimal comma or a thousands separator",
            f"write {grouped[0].replace(',', '.')} or {grouped[0].replace(',', '')}",
        )
    return text.replace(",", ".")


def first_grouped_by_point(cells: Sequence[str]) -> int | None:
    """The first cell such as 1.250, which is 1250 to those who write decimal commas."""
    lines = "\n".join(cells)
    grouped = _GROUPED_BY_POINT.search(lines)
    return cells.index(grouped[0]) if grouped and grouped[0] in cells else None


def grouped_by_point_error(text: str) -> InputError:
    where = "in a file with semicolons" if type(text) is MaybeThousands else "among decimal commas"
    return InputError(
        f"{where}, the point in {text} could be a thousands separator",
        f"write {text.replace('.', '')} or {text.replace('.', ',')}0",
    )


def could_be_one_number(before: str, after: str) -> bool:
    """Whether the texts on the two sides of a comma, with no space, join into a decimal."""
    return bool(_WHOLE_PART.fullmatch(before) and _DECIMAL_PART.fullmatch(after))


def mixes_commas(arguments: str) -> bool:
    """Whether a function's arguments have both kinds of comma, as in min(0,5, x)."""
    return ", " in arguments and bool(re.search(r"(?<![\w.])\d+,\d", arguments))


def has_two_numbers_side_by_side(arguments: str) -> bool:
    """As max(x,0,5) has. There one of the two would be idle, so 0.5 is what was meant."""
    return bool(re.search(r"(?:^|,)\s*[-+−]?[0-9]+,[0-9]+\s*[,)]", arguments))


def split_list(text: str) -> list[str]:
    """The items of a list. Commas separate, unless semicolons or spaces free them for decimals."""
    text = text.strip()
    if re.search(r"[;\s]", text):
        return [item for item in re.split(r"\s*;\s*|,?\s+", text) if item]
    items = text.split(",")
    for before, after in pairwise(items):
        if _looks_like_a_decimal(before, after, items):
            raise InputError(
                f"{quote(before + ',' + after)} looks like a decimal comma, but in a list "
                "commas separate",
                f'write {before}.{after} for one number, or "{before}; {after}" for two',
            )
    return [item for item in items if item]


def _looks_like_a_decimal(before: str, after: str, items: list[str]) -> bool:
    if not (re.fullmatch(r"[-+−]?[0-9]+", before) and after.isdecimal()):
        return False
    if re.match("0[0-9]", after) or before in ("-0", "−0"):
        return True  # nobody lists 05 or -0
    if before.lstrip("+") == "0":
        # 0,5 by itself may be a half, but 0,5,10 can only be a list.
        return len(items) == 2 or items.count(before) > 1
    return len(items) == 2 and before[0] in "-−" and after != "0"
