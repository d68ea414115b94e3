"""Which of the columns and arrays that no reader uses were surely meant as part of the model."""

import re

MODEL_WORDS = re.compile(
    "done|terminals?|terminat(ed|es|e|ion)|truncated|absorbing|final|end(s|ed)?|finished|gameover|"
    "discount|gamma|beta|horizon|duration|sojourn|costs?|penalty|bonus|rewards?|prob(ability)?|"
    "weight|allowed|legal|valid|feasible|available|mask|m(in|ax)imi[sz]e"
)


def sounds_like_the_model(name: str) -> bool:
    """As is_done, isTerminal and reward2 do."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    joined = "".join(words).lower().removeprefix("is")
    return any(MODEL_WORDS.fullmatch(word.lower()) for word in (joined, *words))
