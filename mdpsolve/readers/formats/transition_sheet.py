"""A sheet of transitions: a row for each, with or without actions, or a chain's square matrix."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.names import CHAIN_ACTION
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets import cells, headings
from mdpsolve.readers.sheets.cells import Cell, Spoilt, holds_number, name_in, read_each
from mdpsolve.readers.sheets.headings import MODEL_WORDS
from mdpsolve.readers.sheets.sheet import Columns, Row, Sheet
from mdpsolve.readers.table import COLUMNS, NO_REWARDS, TransitionRows

REQUIRED = ("state", "next_state", "probability")
# An unused column is judged by about this many of its different cells.
CELLS_TO_JUDGE = 1_000
HOW_TO_USE = {
    headings.FLAGS: "let a row that ends the episode lead to a state of its own, such as end, and "
    "give that with --terminal",
    headings.COUNTS: "divide each count by the total of its state and action, and give that as the "
    "probability",
    headings.MODEL: f"keep only {listing(COLUMNS)}; --terminal and --gamma give the rest",
}
# How likely a row is to be the header: one with all the required columns counts as those it has.
MATRIX = 2.5


def read(sheet: Sheet) -> TransitionRows:
    likeness = sheet.find_header(_likeness, _needed)
    if likeness < MATRIX and _lacks_row_labels(sheet):
        advice = "begin each row with the name of its state, and the header with an empty cell"
        raise sheet.error("this looks like a chain's matrix, but its rows have no labels", advice)
    if not likeness:
        cause = "the table has no header" if sheet.header else "the file is empty"
        raise sheet.error(cause, _how_to_head())
    return _matrix(sheet) if likeness == MATRIX else _ListedRows(sheet).table()


def _needed(header: list[Cell]) -> list[int]:
    known = headings.known_columns(header)
    return [each[0] for each in known.values()] if known.keys() >= set(REQUIRED) else []


def _lacks_row_labels(sheet: Sheet) -> bool:
    if len(sheet.header) < 2 or any(map(holds_number, sheet.header)):
        return False
    with suppress(InputError):
        is_square = len(sheet.columns[0]) == len(sheet.header)
        return is_square and all(holds_number(cell) for each in sheet.columns for cell in each)
    return False


def _likeness(row: list[Cell], below: list[Row]) -> float:
    known, labels = headings.known_columns(row), Row(0, row).filled
    names = {name_of(label).lower() for label in labels}
    if known.keys() >= set(REQUIRED):  # which states such as S1, S2 and P only seem to be
        tops = [each.filled[:20] for each in below[:5] if len(each.filled) > 1]
        is_matrix = all(
            name_of(label).lower() in names and all(map(holds_number, rest))
            for label, *rest in tops
        )
        return MATRIX if tops and is_matrix else len(known)
    is_words = len(labels) >= len(REQUIRED) and not any(map(holds_number, row[:20]))
    if len(labels) > 1 and not holds_number(row[0]):
        for own in (each.filled[:20] for each in below[:5]):
            # Among numbered states only its place tells a row's label from its chances.
            is_label = [name_of(cell).lower() in names for cell in (own if is_words else own[:1])]
            numbers = sum(map(holds_number, own[not is_words :]))
            if any(is_label) and numbers >= max(len(own) - 1 - is_words, 1):
                return MATRIX
    return is_words * (1 + len(known) / len(COLUMNS))


def _how_to_head() -> str:
    return (
        f"name the columns {listing(COLUMNS)}, in any order, on a line above the rows; for a "
        "chain, leave out the action, or label a matrix's rows and columns with the states"
    )


def _matrix(sheet: Sheet) -> TransitionRows:
    """An empty cell is a probability of 0."""
    sheet.require_headings()
    first, names = sheet.margin, {name.lower() for name in sheet.header}
    if sheet.header[first] and all(map(holds_number, sheet.columns[first])):
        tops = ((at, column[0]) for at, column in enumerate(sheet.columns) if column)
        labelled = (at for at, top in tops if not holds_number(top) and str(top).lower() in names)
        first = next(labelled, first)
    states = read_each(name_in, sheet.columns[first], partial(sheet.place, position=first))
    spelling = {name.lower(): name for name in states} | {name: name for name in states}
    header = [spelling.get(name, spelling.get(name.lower(), name)) for name in sheet.header]
    columns = [at for at, name in enumerate(header) if name and at != first]
    remarks = [at for at in columns if not any(map(holds_number, sheet.columns[at]))]
    remarks = [at for at in remarks if not headings.has_amounts(sheet.columns[at])]
    unused = {at: None for at in remarks if header[at] not in spelling}
    headings.pass_over(sheet, unused, HOW_TO_USE)
    columns = [at for at in columns if at not in unused]
    by_row, by_column = Counter(states), Counter(header[at] for at in columns)
    for name in by_row | by_column:
        if not by_row[name] == by_column[name] == 1:
            raise sheet.error(
                f"a chain's matrix has one row and one column for each state, but {quote(name)} "
                f"labels {by_row[name]} of the rows and {by_column[name]} of the columns",
                "remove any totals and notes; for rewards, list the transitions in rows",
                *((states.index(name), first) if by_row[name] else (-1, header.index(name))),
            )
    # The diagonal stays, so that every state has a row.
    entries = [
        (row, at, chance or 0)
        for at in columns
        for row, chance in enumerate(sheet.columns[at])
        if chance not in ("", "0", 0) or states[row] == header[at]
    ]
    entries.sort()
    rows = [(states[row], CHAIN_ACTION, header[at], chance, 0) for row, at, chance in entries]
    if _rows_are_next_states(corner := sheet.header[first]):
        rows = [(state, action, to, chance, 0) for to, action, state, chance, _ in rows]
        sheet.remarks.append(f"The corner says {quote(corner)}, so the rows are the next states.")
    return TransitionRows(
        lambda: [list(zip(*rows, strict=True))],
        lambda entry, _: sheet.place(*entries[entry][:2]),
        lambda: [*sheet.notes(), NO_REWARDS],
        is_chain=True,
    )


def _rows_are_next_states(corner: str) -> bool:
    """A corner names the rows first. An arrow to the right points at the columns instead."""
    parts = re.split(r"[\\/|]", corner)
    is_next = headings.known_columns(parts).get("next_state") == [0]
    return is_next and not re.search("[→>]", parts[0])


class _ListedRows:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.at = headings.one_of_each(sheet, headings.known_columns(sheet.header))
        self.others = [at for at in range(len(sheet.header)) if at not in self.at.values()]
        if missing := [name for name in REQUIRED if name not in self.at]:
            raise self._lacking(missing, self.others)

    def table(self) -> TransitionRows:
        sheet, unpaid = self.sheet, [] if "reward" in self.at else [NO_REWARDS]
        return TransitionRows(
            self._batches,
            lambda row, column: sheet.place(row, self.at.get(COLUMNS[column], 0)),
            lambda: [*sheet.notes(), *unpaid],
            is_chain="action" not in self.at,
            respells=True,
        )

    def _lacking(self, missing: list[str], candidates: list[int]) -> InputError:
        names = [quote(self.sheet.header[at]) for at in candidates if self.sheet.header[at]]
        advice = _how_to_head()
        if missing == ["reward"]:
            advice = "begin its heading with `ignore`, and every step pays 0"
        if names:
            advice = f"if it is among {listing(names)}, rename it; else {advice}"
        if missing == ["reward"] and "cost" in "".join(names).lower():
            advice = "name the column of costs `reward`, and add --set objective=min"
        return self.sheet.error(f"the header has no column for {listing(missing)}", advice)

    def _batches(self) -> Iterator[Columns]:
        unused: dict[int, set[Cell]] = {at: set() for at in self.others}  # and what each holds
        absent, count = {"action": CHAIN_ACTION, "reward": 0}, 0
        for batch in self.sheet.batches():
            for at, distinct in unused.items():
                distinct.update(batch[at] if len(distinct) < CELLS_TO_JUDGE else ())
            count += len(batch[0])
            yield [
                batch[self.at[name]] if name in self.at else [absent[name]] * len(batch[0])
                for name in COLUMNS
            ]
        if not count:
            raise self.sheet.error("the table has no rows below its header")
        why = {
            at: self._why_it_matters(at, distinct, count)
            for at, distinct in unused.items()
            if self.sheet.header[at] or distinct != {""}
        }
        headings.pass_over(self.sheet, why, HOW_TO_USE)

    def _why_it_matters(self, at: int, distinct: set[Cell], count: int) -> str | None:
        heading = self.sheet.header[at]
        why = headings.why_it_matters(heading, distinct)
        # A column that numbers the rows may look like flags, if there are only two.
        may_number = at < self.at["state"] and len(distinct) >= min(count, CELLS_TO_JUDGE)
        if "reward" not in self.at and heading and not heading.startswith("Unnamed"):
            may_number &= set(map(str, distinct)) <= set(map(str, range(count + 1)))
        if may_number and not (why == headings.COUNTS or headings.has_word(heading, MODEL_WORDS)):
            return None
        if why == headings.COUNTS and self._gave_the_probabilities(at):
            return None
        may_pay = why != headings.COUNTS and not headings.is_set_aside(heading)
        may_pay &= headings.has_amounts(distinct) or Spoilt in map(type, distinct)
        if "reward" not in self.at and may_pay:
            raise self._lacking(["reward"], [at])
        return why

    def _gave_the_probabilities(self, at: int) -> bool:
        """Whether each probability is its count's share, as in the table that `learn` writes."""
        columns = self.sheet.columns
        keys = [columns[self.at[name]] for name in ("state", "action") if name in self.at]
        totals: dict[tuple[Cell, ...], float] = defaultdict(float)
        with suppress(InputError, ZeroDivisionError):
            counts, chances = (
                read_each(lambda cell: float(cells.number_in(cell)), column, self.sheet.place)
                for column in (columns[at], columns[self.at["probability"]])
            )
            for count, *pair in zip(counts, *keys, strict=True):
                totals[*pair] += count
            rows = zip(counts, chances, *keys, strict=True)
            return all(abs(count / totals[*pair] - chance) < 1e-4 for count, chance, *pair in rows)
        return False
