"""One typed answer: a number with its decimals, an action, or a word that leaves the cell out."""

import re

from mdpsolve.model.model import Model
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.expressions.parser import TYPOGRAPHY
from mdpsolve.readers.student.answer import Answer
from mdpsolve.readers.student.policies import moves_in

SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
HEADING = re.compile(
    r"[#*\s]*(?:[UV]_?\{?|k\s*=?\s*|(?:iteration|sweep|step)\s*)([0-9]{1,6})\}?[\s:=*;,]*", re.I
)
DECIMAL = re.compile(r"[-+]?[0-9]*(?:[.,]([0-9]*))?(?:e([-+]?[0-9]+))?(%?)", re.I)
NUMERIC = re.compile(r"[-+]?(?:[.,]?[0-9].*|inf|infinity|∞)", re.I)
SURE_DECIMAL_COMMA = re.compile(r"(?<![0-9,(])0,[0-9]")


class CellReader:
    def __init__(self, model: Model, everything: str) -> None:
        self.model = model
        self.decimal_commas = bool(SURE_DECIMAL_COMMA.search(everything))

    def answer(self, typed: str, state: int) -> Answer | None:
        """None for a word or a `?`, which leaves the cell out."""
        model, plain = self.model, typed.translate(TYPOGRAPHY).strip('"')
        if not NUMERIC.fullmatch(plain):
            names = moves_in(plain) if model.grid else [plain]
            actions = [model.actions.find(name) for name in names]
            if not actions or None in actions or model.terminal[state]:
                return None
            if model.grid and model.grid.kind(state).terminal:
                return None
            return Answer(typed, actions=tuple(each for each in actions if each is not None))
        if not re.search("[0-9]", plain):
            return Answer(typed, float("-inf" if plain[0] == "-" else "inf"))
        value = number(plain.replace(",", ".") if self.decimal_commas else plain)
        if not (form := DECIMAL.fullmatch(plain)):
            return Answer(typed, value)
        decimals = len(form[1] or "") - int(form[2] or 0) + 2 * len(form[3])
        whole = not (form[1] or form[2] or form[3])
        return Answer(typed, value, 10.0 ** -min(max(2 if whole else decimals, -100), 200))
