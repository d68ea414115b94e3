"""Which of the columns and arrays that no reader uses would change the answer if they were used."""

import re
from collections.abc import Iterable

from mdpsolve.errors import InputError, quote
from mdpsolve.readers.expressions.context import is_number

MODEL_WORDS = re.compile(
    "dones?|terminals?|terminat(ed|es|e|ion)|truncated|absorbing|final|end(s|ed)?|finished|gameover|"
    "discount|gamma|beta|horizon|duration|sojourn|costs?|penalty|bonus|rewards?|prob(ability)?|"
    "weight|allowed|legal|valid|feasible|available|mask|m(in|ax)imi[sz]e"
)
COUNT_WORDS = re.compile("counts?|cnt|weights?|freq(uency)?|times|occurrences|tally|multiplicity")
# These may number the rows or the steps. pandas leaves the heading of its row numbers empty.
COUNTER_WORDS = re.compile(
    "|unnamed|index|idx|id|row|no|nr|[ikt]|time(stamp)?|(time)?steps?|turn|period|day"
)
YES = "1 1.0 1,0 true t yes y x ✓ wahr ja vrai oui vero verdadero sì sí si"
NO = "0 0.0 0,0 false f no n falsch nein faux non falso"
FLAGS = {"": False} | dict.fromkeys(YES.split(), True) | dict.fromkeys(NO.split(), False)


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    joined = "".join(words).lower().removeprefix("is")
    return any(pattern.fullmatch(word.lower()) for word in (joined, *words))


def sounds_like_the_model(name: str) -> bool:
    """As is_done, isTerminal and reward2 do."""
    return _has_word(name, MODEL_WORDS)


def sounds_like_counts(name: str) -> bool:
    return name.strip().lower() in ("n", "w") or _has_word(name, COUNT_WORDS)


def sounds_like_a_counter(name: str) -> bool:
    return _has_word(name, COUNTER_WORDS)


def is_set_aside(name: str) -> bool:
    return name.strip().lower().startswith("ignore")


def column_name(heading: str, position: int) -> str:
    return quote(heading.strip()) if heading.strip() else f"column {position + 1}"


def why_it_matters(heading: str, distinct_cells: Iterable[str]) -> str | None:
    """One of the causes in `refusal`, or None if nothing is lost without this column."""
    cells = {cell.strip().lower() for cell in distinct_cells}
    has_effect = (FLAGS.get(cell) or (is_number(cell) and cell.strip("+-0.,")) for cell in cells)
    if is_set_aside(heading) or not any(has_effect):
        return None
    if sounds_like_counts(heading):
        return "counts"
    if cells <= FLAGS.keys() - {"x"}:  # an x may mark anything
        return "flags"
    return "model" if sounds_like_the_model(heading) else None


def refusal(heading: str, position: int, why: str, how_to_use: str) -> InputError:
    because = {
        "flags": "it holds yes and no, or 1 and 0, which may end episodes",
        "counts": "it may say how often each row happened",
        "model": "it may matter",
    }[why]
    name = column_name(heading, position)
    return InputError(
        f"{'the column ' if heading.strip() else ''}{name} would be ignored, though {because}",
        f"{how_to_use}. To set the column aside, name it {quote(f'ignore {heading}'.strip())}",
    )
