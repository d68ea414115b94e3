"""Which column is which, and which of the others may not be ignored."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from unicodedata import normalize

from mdpsolve.errors import InputError, listing, quote
from mdpsolve.readers.sheets.cells import Cell, flag_in, holds_number
from mdpsolve.readers.sheets.sheet import Likeness, Sheet

# Headings, without spaces and punctuation. Those in a second group count only where none of the
# first is found, since a column such as `source` may as well hold notes.
TRANSITIONS = {
    "state": (
        "state s from fromstate currentstate",
        "idstatefrom statefrom source src sourcestate current st s0 sfrom stateid idstate obs "
        "observation origin startstate oldstate",
    ),
    "action": ("action a", "idaction actionid act at decision choice control move"),
    "next_state": (
        "nextstate next s' to tostate sprime successor",
        "idstateto stateto snext statenext nexts sp s1 s2 st1 sto state' state2 newstate target "
        "targetstate dst dest destination nextobs nextobservation nextstateid successorstate",
    ),
    "probability": (
        "probability prob p",
        "transitionprobability transitionprob transprob probabilities probs proba pr chance "
        "ps'sa ts'sa tsas' psas'",
    ),
    "reward": (
        "reward r",
        "rewards rew payoff immediatereward expectedreward rt rt1 rs rsa rsas'",
    ),
}
MODEL_WORDS = re.compile(
    "dones?|terminals?|terminat(ed|es|e|ion)|truncated|absorbing|final|end(s|ed)?|finished|gameover|"
    "discount|gamma|beta|horizon|duration|sojourn|costs?|penalty|bonus|rewards?|prob(ability)?|"
    "weight|allowed|legal|valid|feasible|available|mask|m(in|ax)imi[sz]e"
)
COUNT_WORDS = re.compile("counts?|cnt|weights?|freq(uency)?|times|occurrences|tally|multiplicity")
WITH_UNIT = re.compile(r"[^0-9]*[0-9](?:[0-9.,'’\s]*[0-9])?[^0-9]*")
# Why a column that no reader uses could change the answer.
FLAGS = "it looks like flags, which may end episodes"
COUNTS = "it may say how often each row happened"
MODEL = "it may matter"


def known_columns(
    cells: Sequence[Cell], known: Mapping[str, Sequence[str]] = TRANSITIONS
) -> dict[str, list[int]]:
    """The positions that each of the known columns is found at."""
    positions: dict[str, list[int]] = {}
    for at, cell in enumerate(cells):
        if isinstance(cell, str) and not cell[:1].isdigit():
            bare = re.sub(r"[\W_](?<!')", "", re.sub("[’′]", "'", normalize("NFKC", cell).lower()))
            positions.setdefault(bare, []).append(at)
    found = {}
    for name, groups in known.items():
        for group in groups:
            if own := sorted(at for each in group.split() for at in positions.get(each, ())):
                found[name] = own
                break
    if "state" not in found and "s1" in positions and "s2" in positions:
        found |= {"state": positions["s1"], "next_state": positions["s2"]}
    return found


def one_of_each(sheet: Sheet, found: Mapping[str, list[int]]) -> dict[str, int]:
    for positions in found.values():
        if len(positions) > 1:
            twins = " and ".join(quote(sheet.header[at]) for at in positions[:2])
            cause = f"a column stands twice, as {twins}"
            raise sheet.error(cause, "remove or rename one", position=positions[1])
    return {name: positions[0] for name, positions in found.items()}


def headed(*names: str) -> Likeness:
    """For a header that has these very names, in any letter case."""
    return lambda cells, _: {str(cell).lower() for cell in cells}.issuperset(names)


def has_word(name: str, words: re.Pattern[str]) -> bool:
    """As is_done, isTerminal and reward2 have a word of the model."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    joined = "".join(parts).lower().removeprefix("is")
    return any(words.fullmatch(word.lower()) for word in (joined, *parts))


def is_set_aside(heading: str) -> bool:
    return heading.lower().startswith("ignore")


def has_amounts(cells: Iterable[Cell]) -> bool:
    """Whether some cell is a number other than 0, even with a currency or a unit beside it."""
    amounts = (str(cell) for cell in cells if holds_number(cell) or WITH_UNIT.fullmatch(str(cell)))
    return any(re.search("[1-9]", amount) for amount in amounts)


def why_it_matters(heading: str, distinct: Collection[Cell]) -> str | None:
    """None if nothing is lost without an unused column that has these different cells."""
    flags = set(map(flag_in, distinct))
    if True not in flags and not has_amounts(distinct):
        return None
    if heading.lower() in ("n", "w") or has_word(heading, COUNT_WORDS):
        return COUNTS
    if None not in flags and "x" not in map(str.lower, map(str, distinct)):  # an x marks anything
        return FLAGS
    return MODEL if has_word(heading, MODEL_WORDS) else None


def pass_over(sheet: Sheet, why: Mapping[int, str | None], how_to_use: Mapping[str, str]) -> None:
    """Name the unused columns in a note. Refuse one that matters, unless it is set aside."""
    names = {at: quote(sheet.header[at]) if sheet.header[at] else f"column {at + 1}" for at in why}
    for at, because in why.items():
        if because and not is_set_aside(heading := sheet.header[at]):
            raise InputError(
                f"{'the column ' if heading else ''}{names[at]} would be ignored, though {because}",
                f"{how_to_use[because]}. To set the column aside, name it "
                + quote(f"ignore {heading}".strip()),
                sheet.place(-1, at),
            )
    if names:
        sheet.remarks.append(f"These columns were ignored: {listing([*names.values()], 100)}.")
