"""The words of an episode: states, actions and rewards, whatever stands between them."""

import re

WORD = re.compile(r'"[^"]*"|\([^()]*\)|[^\s;]+')
# With nothing else between the words, commas are. Otherwise they may be decimal commas.
WORD_AMONG_COMMAS = re.compile(r'"[^"]*"|\([^()]*\)|[^,]+')
QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|\([^()]*\)')
ARROWS = ("->", "-->", "=>", "→", "⟶", "⇒", "|")
STARTS_A_NUMBER = re.compile(r"[-+−–]?[.,]?[0-9]")
NOT_SEEN = re.compile(r"(?i)#?n/a|n\.a\.?")
NOT_FINITE = re.compile(r"(?i)[-+−]?(nan|inf|infinity|∞)")


def split_words(text: str) -> list[str]:
    """An arrow between spaces separates words, so an action that is one needs quotes."""
    text = text.strip()
    has_only_commas = not re.search(r"[\s;]", QUOTED_OR_BRACKETED.sub("", text))
    words = (WORD_AMONG_COMMAS if has_only_commas else WORD).findall(text)
    bare = (word.rstrip(",").strip('"') for word in words if word not in ARROWS)
    return [word for word in bare if word]
