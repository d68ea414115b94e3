"""Take Markdown, LaTeX and Python's printing off a text, and keep its words and its cells."""

import re
from collections.abc import Iterator

from mdpsolve.readers.expressions.parser import TYPOGRAPHY
from mdpsolve.readers.student.answers.unfolding import Text, one_below_another
from mdpsolve.readers.syntax.cell_text import is_blank

SIGNS = TYPOGRAPHY | str.maketrans("₀₁₂₃₄₅₆₇₈₉│┃≈“”\xa0", '0123456789||="" ', "\ufe0f\u200b")
LATEX_SIGNS = {
    "uparrow": "↑",
    "downarrow": "↓",
    "leftarrow": "←",
    "rightarrow": "→",
    "to": "→",
    "mapsto": "→",
    "nwarrow": "↖",
    "nearrow": "↗",
    "swarrow": "↙",
    "searrow": "↘",
    "circ": "○",
    "blacksquare": "#",
    "pi": "π",
    "gamma": "γ",
    "infty": "∞",
    "approx": "=",
    "cdot": "*",
    "times": "*",
    "ast": "*",
    "star": "*",
    "max": "max",
    "min": "min",
    "sum": "sum",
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
    (r"\\(?:hline|(?:top|mid|bottom)rule|noindent|centering|item|left|right|q?quad)\b", " "),
    (r"\\[,;! ]|\$|~", " "),
    (r"\{([,\[\]])\}", r"\1"),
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
# A line that goes on with the sum above it.
CONTINUATION = re.compile(r"\s*(?:=(?:\s|[-+.0-9])|\+ +\S+ *[*(])")
DEEPEST_MARKUP = 4


def plain_lines(text: str) -> Iterator[Text]:
    """Each line that holds something, with its number from 0. A sum over several lines is one."""
    is_latex = bool(re.search(r"\\(?:begin|frac|text|math|hline)|\\\\\s*$|\$.+\$", text, re.M))
    number, pending = 0, ""
    for index, typed in one_below_another(text.split("\n")):
        rows = re.split(r"\\\\\*?(?:\[\w+\])?", typed) if is_latex else [typed]
        for row in rows:
            line = plain(_without_latex(row) if is_latex else row)
            if is_blank(line) or line.startswith("```"):
                continue
            if pending and CONTINUATION.match(line) and re.search("[=:]", pending):
                pending += " " + line
                continue
            if pending:
                yield Text(number, pending)
            number, pending = index, line
    if pending:
        yield Text(number, pending)


def plain(text: str) -> str:
    """Without Markdown. Names get the same treatment, so that they are still found."""
    text = re.sub(r"\\([-+_*\[\]#<>{}%&$!.`~])", r"\1", text.translate(SIGNS))
    text = SCRIPT.sub(r"\1\2", BOLD.sub(r"\2", text))
    return TRANSPOSE.sub("", PYTHON_WRAPPER.sub("", text))


def _without_latex(text: str) -> str:
    text = re.sub(r"\$(-|\+)\$", r"\1", text).replace("$$", "")
    text = re.sub(r"\\[\[\]()]", " ", text)
    for pattern, replacement in LATEX_REWRITES:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"\\([a-z]+)", lambda found: LATEX_SIGNS.get(found[1], found[0]), text)
    for _ in range(DEEPEST_MARKUP):
        text = SCRIPT.sub(r"\1\2", LATEX_STYLE.sub(r"\1", text))
        text = LATEX_FRACTION.sub(r"(\1)/(\2)", text)
    return text
