"""Lines that say what they answer, such as `V(cool) = max(2, 2.75) = 2.75 (fast)`, and vectors."""

import re
from itertools import pairwise

import numpy as np

from mdpsolve.errors import InputError, quote
from mdpsolve.readers.student.answers.blanks import Entry, Kind
from mdpsolve.readers.student.answers.vocabulary import HOLE, Label, Vocabulary, typed_number

BULLET = re.compile(r"(?:[-*•]|\(?[a-z]\)|[0-9]{1,2}[.)]) +")
ARROWS = ("->", "=>", "→")
BRACES = str.maketrans("{}", "()")
SEPARATORS = (",", ";", "|")
# The only bare words that working may hold. Any other could be a misspelt state, with its answer.
WORD_OF_A_SUM = re.compile(r"max|min|sum|gamma|alpha|[γαxrR]")
MAY_BE_A_VALUE = "a number after an action could be its Q or the state's value"


def subject(word: str, vocabulary: Vocabulary) -> Label | None:
    """A state, or a label that names one."""
    if (label := vocabulary.label(word)) and label.state is not None:
        return label
    return None if (state := vocabulary.state(word)) is None else Label(state=state)


def statements(text: str, heading: Label, vocabulary: Vocabulary) -> list[Entry] | None:
    """None if the line does not begin like an answer. An error if it only begins like one."""
    if bullet := BULLET.match(text):
        text = text[bullet.end() :]
    text = text.strip("{}| \t").rstrip("✓✔ ").removesuffix(".").translate(BRACES)
    if not vocabulary.model.grid:
        text = text.replace("→", " -> ").replace("←", " ← ")
    tokens = list(vocabulary.token.finditer(text))
    words = [token[0] for token in tokens]
    first = subject(words[0], vocabulary) if words else None
    if words and first is None and heading.state is not None:
        if vocabulary.action(words[0]) is not None:
            return _statement(Label(), words, heading, vocabulary)
        first = _bare_label(words[:2], vocabulary)
    if first is None:
        return None
    if re.search(r"[^\d\s],-?\d+,\d", text):
        raise InputError("these commas could be decimal commas, or could separate numbers")
    starts = [0, *(at for at in range(2, len(words) - 1) if _begins(tokens, at, vocabulary))]
    entries, state = [], heading.state
    for start, end in pairwise([*starts, len(words)]):
        label = subject(words[start], vocabulary) or vocabulary.label(words[start]) or Label()
        state = state if label.state is None else label.state  # as in V(a) = 2, action = go
        label = label._replace(state=state)
        entries += _statement(label, words[start + 1 : end], heading, vocabulary)
    # In `V(a) = 0.9 V(b) = 4.5`, V(b) may be a factor.
    if any("(" in words[at][1:] and _runs_on(tokens, at) for at in starts[1:]):
        doubt = "it is not clear where one answer ends and the next begins"
        return [entry._replace(doubt=doubt) for entry in entries]
    return entries


def _bare_label(words: list[str], vocabulary: Vocabulary) -> Label | None:
    """The `V =` or the `action:` of a state that has been named already."""
    label = vocabulary.label(words[0]) if words[1:] in (["="], [":"]) else None
    return label if label and label.kind in (Kind.VALUE, Kind.ACTION) else None


def word_outside_a_sum(working: list[str]) -> str | None:
    for word in working:
        if word in (*":!<>", *SEPARATORS) or (word.isalpha() and not WORD_OF_A_SUM.fullmatch(word)):
            return word
    return None


def _runs_on(tokens: list[re.Match[str]], at: int) -> bool:
    return tokens[at - 1][0] not in SEPARATORS and tokens[at].start() - tokens[at - 1].end() < 2


def _begins(tokens: list[re.Match[str]], at: int, vocabulary: Vocabulary) -> bool:
    """Whether a further answer begins here."""
    before, word, after = tokens[at - 1 : at + 2]
    if before[0] in SEPARATORS and _bare_label([word[0], after[0]], vocabulary):
        return True
    if (label := subject(word[0], vocabulary)) is None or before[0][-1] in "=:+-*/>←":
        return False
    if typed_number(word[0]) or vocabulary.actions(word[0]):
        return before[0] in SEPARATORS and after[0] in ("=", ":", "->")
    return label.kind is None or after[0] == "=" or not _runs_on(tokens, at)


def _statement(own: Label, words: list[str], heading: Label, vocabulary: Vocabulary) -> list[Entry]:
    label, doubt = heading.then(own) if own.kind is None else under(heading, own), ""
    while words and words[-1] in SEPARATORS:
        words = words[:-1]
    if words and words[0] in ("=", ":", *SEPARATORS, *(("is", "←", *ARROWS) if words[1:] else ())):
        words = words[1:]
    if own.kind is None and len(words) > 1 and typed_number(words[-1]):
        action = vocabulary.action(words[0])
        if action is not None and (label.kind is Kind.Q or not typed_number(words[0])):
            doubt = "" if label.kind is Kind.Q else MAY_BE_A_VALUE
            label = label._replace(kind=Kind.Q, action=action)
            words = words[2:] if words[1] in ("=", ":", *SEPARATORS) else words[1:]
    *working, result = re.split(r"(?:^|\0)=(?:\0|$)", "\0".join(words))
    if word := word_outside_a_sum("\0".join(working).split("\0")):
        raise InputError(f"{quote(word)} stands within the working")
    words = [word for word in result.split("\0") if word not in (";", "|")]
    if len(words) == 3 and words[1] in ARROWS:
        is_value_and_action = typed_number(words[0]) and not typed_number(words[2])
        words = words[::2] if is_value_and_action else words[2:]  # else old and new
    result = " ".join(words).replace(" ,", ",")
    if own.kind is None and label.kind is Kind.ACTION and not vocabulary.actions(result):
        label = label._replace(kind=None)
    found = vocabulary.entries(result, label)
    return [entry._replace(doubt=entry.doubt or doubt) for entry in found]


def under(heading: Label, own: Label) -> Label:
    """A label under a heading. The number of Q_1 says nothing of a V that stands below it."""
    whose = heading.table and heading.table.subscript_of
    if own.kind is not None and whose not in (None, own.kind):
        return own
    return heading.then(own)


def vector(text: str, label: Label, vocabulary: Vocabulary) -> list[Entry] | None:
    """An answer for each state in turn, with or without the terminals and a grid's walls."""
    model, grid = vocabulary.model, vocabulary.model.grid
    bare = re.sub(r"[\[\]()'\"]", " ", text).strip(" \t.,;|")
    has_gaps = re.search(r"[\s;|]", bare)
    cells = re.split(r",?[\s;|]+,?\s*" if has_gaps else ",", bare)
    if len(cells) < model.state_count:  # perhaps some names hold spaces
        named = [word for word in vocabulary.token.findall(bare) if word not in SEPARATORS]
        cells = named if all(map(vocabulary.actions, named)) else cells
    filled = [cell for cell in cells if not HOLE.fullmatch(cell)]
    if not (all(map(typed_number, filled)) or all(map(vocabulary.actions, filled))):
        return None
    acting = np.flatnonzero(~(grid.terminal if grid else model.terminal))
    orders = [np.arange(model.state_count), acting, *([grid.state_at.ravel()] if grid else [])]
    for states in orders:
        if len(states) == len(cells):
            return [
                entry._replace(is_listed=True)
                for state, cell in zip(states.tolist(), cells, strict=True)
                if state >= 0
                for entry in vocabulary.entries(cell, label._replace(state=state))
            ]
    if grid:
        shape = f"the grid has {grid.frame.rows} rows of {grid.frame.columns}"
        raise InputError(f"this row of {len(cells)} cells is not part of a whole board: {shape}")
    raise InputError(f"there are {model.state_count} states, but this list has {len(cells)}")
