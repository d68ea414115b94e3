"""A document as LaTeX to paste into a sheet, with users' names escaped. It needs amsmath."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from mdpsolve.display.document import Block, Board, Boards, Cell, Escape, Paragraph, Sums
from mdpsolve.display.tables import Table
from mdpsolve.output.writers.mathematics import ALL_SIGNS, NUMBER, typeset

ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"…": r"\dots{}", "`": r"\`{}"}
    | dict.fromkeys(map(chr, [0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]), "~")  # spaces
)
ARITHMETIC = re.compile(r"[-+−=←·()0-9./e ^]*")
WEIGHTED_NAME = re.compile(r"([+−] [-0-9./e]+·)([UV].*)")
MINUS = re.compile(r"(?<![\w${-])-(?=[0-9])")
OPENING_QUOTE = re.compile(r"(?<![^\s(])'(?=\S.*')")
ROWS_ON_A_PAGE = 40
TABLE_CHARACTERS = 72
COLUMN_GAP = 2
LINE_CHARACTERS = 62
CELL_CHARACTERS = 45  # a column with a longer cell is set as paragraphs


def escaped(text: str, names: Collection[str] = ()) -> str:
    if NUMBER.fullmatch(text):
        return text.replace("-", "$-$")
    marked = typeset(
        text, ALL_SIGNS, lambda words: words.translate(ESCAPES).replace("--", "-{}-"), names
    )
    marked = OPENING_QUOTE.sub("`", marked)
    return MINUS.sub("$-$", re.sub(r"(?<![\w${-])-\$(?=[0-9]|\\infty)", "$-", marked))


def write(blocks: Sequence[Block], digits: int, names: Collection[str] = ()) -> str:
    escape = partial(escaped, names=names)
    parts = [r"% Needs \usepackage{amsmath}."]
    for block in blocks:
        if isinstance(block, Paragraph):
            plain = rf"\noindent {escape(block.text)}\par\smallskip"
            headline = rf"\begin{{center}}\Large\bfseries {escape(block.text)}\end{{center}}"
            parts.append(
                {"title": _title(escape, block.text), "headline": headline}.get(block.style, plain)
            )
        elif isinstance(block, Boards):
            parts += [part for board in block.boards for part in _board(escape, board)]
        elif isinstance(block, Table):
            parts += _table(escape, block, digits)
        elif isinstance(block, Sums):
            parts.append(
                _formulas(escape, block)
                if any(s.latex for s in block.sums)
                else _sums(escape, block)
            )
    return "\n\n".join(parts) + "\n"


def _title(escape: Escape, text: str) -> str:
    return rf"\medskip\noindent\textbf{{{escape(text)}}}\nopagebreak" if text else ""


def _tabular(escape: Escape, title: str, columns: str, lines: list[str]) -> str:
    caption = [rf"\textbf{{{escape(title)}}}\\*[2pt]"] if title else []
    tabular = [rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"]
    return "\n".join([r"\begin{center}", *caption, *tabular, r"\end{center}"])


def _continued(title: str, offset: int) -> str:
    return f"{title} (continued)" if title and offset else title


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _table(escape: Escape, table: Table, digits: int) -> Iterator[str]:
    """Columns that do not fit go to a further table, which starts with the first column again."""
    texts = table.texts(digits)
    # In digits. A minus is set nearly twice as wide.
    longest = [max(len(cell) + cell.startswith("-") for cell in column) for column in texts]
    widths = [min(width, CELL_CHARACTERS) + COLUMN_GAP for width in longest]
    for part, group in enumerate(table.parts(widths, TABLE_CHARACTERS)):
        align = "".join(
            r"p{0.5\linewidth}" if longest[c] > CELL_CHARACTERS else table.shown[c].align
            for c in group
        )
        header, *rows = map(_row, zip(*(map(escape, texts[c]) for c in group), strict=True))
        for top in range(0, len(rows), ROWS_ON_A_PAGE):
            lines = [r"\hline", header, r"\hline", *rows[top : top + ROWS_ON_A_PAGE], r"\hline"]
            yield _tabular(escape, _continued(table.title, part + top), align, lines)


def _board(escape: Escape, board: Board) -> Iterator[str]:
    def text(cell: Cell) -> str:
        if cell.style == "wall":
            return r"\rule[-0.2ex]{1.6ex}{1.6ex}"
        if cell.style == "blank":
            return r"\rule[-1.8ex]{0pt}{5ex}\hspace{4.5em}"
        plain = escape(cell.text)
        return rf"\fbox{{{plain}}}" if cell.style in ("changed", "bad") else plain

    texts = [*board.column_labels, *(cell.text for row in board.cells for cell in row)]
    room = min(LINE_CHARACTERS, TABLE_CHARACTERS - max(map(len, board.row_labels)))
    across = max(room // (max(map(len, texts)) + 3), 1)
    whole = board.rows(escape, text)
    for first in range(1, len(whole[0]), across):
        labels, *cells = ([row[0], *row[first : first + across]] for row in whole)
        rule = rf"\cline{{2-{len(labels)}}}"
        axis = _row([rf"\multicolumn{{1}}{{c}}{{{label}}}" for label in labels])
        rows = [f"{_row(row)} {rule}" for row in cells]
        for top in range(0, len(rows), ROWS_ON_A_PAGE):
            lines = [rule, *rows[top : top + ROWS_ON_A_PAGE]]
            lines = [axis, *lines] if board.labels_on_top else [*lines, axis]
            yield _tabular(
                escape,
                _continued(board.title, first - 1 + top),
                "r|" + "c|" * (len(labels) - 1),
                lines,
            )


def _math(escape: Escape, term: str) -> str:
    if weighted := WEIGHTED_NAME.fullmatch(term):
        return rf"{_math(escape, weighted[1])}\text{{{escape(weighted[2])}}}"
    if not ARITHMETIC.fullmatch(term):
        return rf"\text{{ {escape(term)}}}"
    term = re.sub(r"\^([0-9]+)", r"^{\1}", term.replace("−", "-").replace("·", r" \cdot "))
    term = re.sub(r"([0-9]+)/([0-9]+)", r"\\tfrac{\1}{\2}", term)
    term = re.sub(r"e([-+]?[0-9]+)", lambda match: rf" \times 10^{{{int(match[1])}}}", term)
    return term.replace("←", r"\leftarrow ")


def _formulas(escape: Escape, block: Sums) -> str:
    """Set in the line and not displayed, so that a long one can break."""
    lines = [
        rf"\hangindent=2em {escape(each.label)} ${{}}= {each.latex}$\par\medskip"
        for each in block.sums
    ]
    return "\n".join(
        [_title(escape, block.title), r"\begin{flushleft}", *lines, r"\end{flushleft}"]
    )


def _sums(escape: Escape, block: Sums) -> str:
    lines = []
    for each in block.sums:
        line, used = rf"&\text{{{escape(each.label)}}}\ && ", 0
        for term in each.terms:
            if used and used + len(term) > LINE_CHARACTERS:
                lines.append(line)
                line, used = r"& && \quad {}", 0
            line, used = line + _math(escape, term) + " ", used + len(term)
        lines.append(line + (rf"\quad\leftarrow\textbf{{{each.mark}}}" if each.mark else ""))
        if each.remark:
            lines.append(
                rf"& && \parbox[t]{{0.7\linewidth}}{{\footnotesize {escape(each.remark)}}}"
            )
    body = " \\\\\n".join(lines)
    begin, end = r"{\allowdisplaybreaks\begin{alignat*}{2}", r"\end{alignat*}}"
    return "\n".join([_title(escape, block.title), begin, body, end])
