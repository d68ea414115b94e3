"""A file as plain lines: without Markdown or LaTeX, and with panels one below another."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, Place
from mdpsolve.readers.expressions.parser import TYPOGRAPHY
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.text import STANDARD_INPUT

DOCUMENTS = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf", ".jpg", ".jpeg", ".png", ".heic")
SIGNS = TYPOGRAPHY | str.maketrans("₀₁₂₃₄₅₆₇₈₉│┃≈“”\xa0", '0123456789  ="" ', "\ufe0f\u200b")
WAYS = ("up", "down", "left", "right", "nw", "ne", "sw", "se")
LATEX_SIGNS = {
    **{f"{way}arrow": sign for way, sign in zip(WAYS, "↑↓←→↖↗↙↘", strict=True)},
    **dict.fromkeys(("cdot", "times", "ast", "star"), "*"),
    "to": "→",
    "mapsto": "→",
    "gets": "←",
    "circ": "○",
    "blacksquare": "#",
    "approx": "=",
    "pi": "π",
    "gamma": "γ",
    "alpha": "α",
    "delta": "δ",
    "infty": "∞",
    "max": "max",
    "min": "min",
}
BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
# In order: each pattern, and what stands for it.
LATEX_REWRITES = [
    (r"^\s*%.*", ""),
    (r"\\rule(\[[^\]]*\])?\{[^{}]*\}\{[^{}]*\}", "#"),
    (rf"\\begin\{{(?:tabular|array|longtable)\}}(?:\[\w*\])?{BRACED}", ""),
    (
        r"\\(?:begin|end|cline|label|usepackage|documentclass|cellcolor|rowcolor|[hv]space)"
        r"(?:\[[^\]]*\])?\{[^{}]*\}(?:\[[^\]]*\])?",
        "",
    ),
    (rf"\\multicolumn\{{1\}}{BRACED}\{{([^{{}}]*)\}}", r"\1"),
    (
        r"\\(?:hline|(?:top|mid|bottom)rule|noindent|centering|item|par|(?:small|med)skip|"
        r"nopagebreak|left|right|q?quad)\b",
        " ",
    ),
    (r"\\[,;! ]|~", " "),
    (r"(?<!\\)\$", ""),
    (r"\{([,\[\]])\}", r"\1"),
    (r"-\{\}", "-"),
    (r"&\s*=\s*&?", "="),
    (r"(?<!\\)&", "|"),
]
LATEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
LATEX_STYLE = re.compile(
    r"\\(?:text\w*|math\w*|emph|boxed|underline|hat|operatorname|caption|(?:sub)*section\*?)"
    r"\{([^{}]*)\}"
)
SCRIPT = re.compile(r"([_^])\{\(?([^{}()]*)\)?\}")
BOLD = re.compile(r"(?<![\w)])(\*\*|__|`)(?=\S)(.{1,200}?)\1(?![\w(])")
PYTHON_WRAPPER = re.compile(r"\b(?:np\.)?(?:array|float64|int64)(?=\()")
TRANSPOSE = re.compile(r"(?<=[)\]])(?:\^T|ᵀ)")
CONTINUATION = re.compile(r"\s*(?:=(?:\s|[-+.0-9])|\+ +\S+ *[*(])")  # of the sum above
EDGE = re.compile(r"┌─+┐|\+-+\+|─{8,}|-{8,}")  # the top of a board, or the rule under a header
CHART_AXIS = re.compile(r" *\S+ └─+")  # our charts repeat a table, and hold no answers
DEEPEST_MARKUP = 4


class Line(NamedTuple):
    number: int  # from 1
    text: str


def open_answers(path: str) -> Sheet:
    if path.lower().endswith(DOCUMENTS):
        raise InputError(
            "answers cannot be read from a document or a picture",
            "save them as plain text, CSV or .xlsx, or hand out a form: mdpsolve sheet --form",
            Place(path),
        )
    if path != STANDARD_INPUT and not os.path.exists(path):  # a like name is another student's
        raise InputError("there is no such file", "", Place(path))
    return open_sheet(path, limits.ANSWER_BYTES)


def plain_lines(text: str) -> list[Line]:
    """Each line that holds something. A sum over several lines is one."""
    is_latex = bool(re.search(r"\\(?:begin|frac|text|math|hline)|\\\\\s*$|\$.+\$", text, re.M))
    lines: list[Line] = []
    for number, typed in _one_below_another(text.split("\n")):
        if is_latex and re.search(r"\\begin\{.?matrix\}.*\\end", typed):
            typed = typed.replace("\\\\", " ").replace("&", " ")
        for row in re.split(r"\\\\\*?(?:\[\w+\])?", typed) if is_latex else [typed]:
            line = plain(_without_latex(row) if is_latex else row)
            if lines and CONTINUATION.match(line) and re.search("[=:←]", lines[-1].text):
                lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {line}")
            elif not is_blank(line) and not line.startswith("```"):
                lines.append(Line(number, line.strip(" ")))
    return lines


def _one_below_another(texts: list[str]) -> Iterator[Line]:
    """Panels that stand side by side have their edges on one line, near the top of a paragraph."""
    lines = map(Line._make, enumerate(texts, 1))
    for _, paragraph in groupby(lines, lambda line: bool(line.text.strip())):
        block = list(paragraph)
        if any(CHART_AXIS.fullmatch(line.text) for line in block):
            continue
        for left, right in pairwise([0, *_cuts([line.text for line in block]), None]):
            yield from (Line(number, text[left:right]) for number, text in block)


def _cuts(block: list[str]) -> list[int]:
    """Between each two panels, a column that is empty all the way down."""
    top = next((line for line in block[1:3] if not EDGE.sub("", line).strip()), "")
    cuts = []
    for left, right in pairwise(EDGE.finditer(top)):
        between = range(left.end(), right.start())
        empty = (at for at in between if not any(line[at : at + 2].strip() for line in block))
        cuts.append(next(empty, 0))
    headers = {tuple(block[0][left:right].split()) for left, right in pairwise([0, *cuts, None])}
    # Unless the header repeats, plain rules stand under the columns of one table.
    return cuts if all(cuts) and (len(headers) == 1 or re.search("[┌+]", top)) else []


@lru_cache(10_000)
def plain(text: str) -> str:
    """Without Markdown. Names get the same treatment, so that they are still found."""
    text = re.sub(r"\\([-+_*\[\]#<>{}%&$!.`~])", r"\1", text.translate(SIGNS))
    text = SCRIPT.sub(r"\1\2", BOLD.sub(r"\2", text))
    return TRANSPOSE.sub("", PYTHON_WRAPPER.sub("", text))


def _without_latex(text: str) -> str:
    text = re.sub(r"\\[\[\]()]", " ", text)
    for pattern, replacement in LATEX_REWRITES:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"\\([a-z]+)", lambda found: LATEX_SIGNS.get(found[1], found[0]), text)
    for _ in range(DEEPEST_MARKUP):
        text = SCRIPT.sub(r"\1\2", LATEX_STYLE.sub(r"\1", text))
        text = LATEX_FRACTION.sub(r"(\1)/(\2)", text)
    return text
