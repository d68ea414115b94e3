"""The repair for a word that is not ours: a misspelling, or what a course calls the same thing."""

import re
from collections.abc import Collection

from mdpsolve.errors import closest, quote

# Ours, and theirs without spaces, hyphens or underscores.
COURSE_WORDS = {
    "gamma": ("discount", "discountfactor", "discountrate", "γ", "beta", "β"),
    "slip": ("noise", "slipprob", "slipprobability", "slippery", "slipchance"),
    "step_reward": ("livingreward", "livingpenalty", "movereward", "defaultreward", "stepcost"),
    "terminals": ("terminal", "terminalstates", "endstates", "absorbing", "absorbingstates"),
    "start": ("startstate", "initialstate", "init", "s0"),
    "horizon": ("timesteps", "stages", "finitehorizon"),
    "initial_values": ("v0", "u0"),
    "initial_q": ("q0", "qtable", "initialqvalues"),
    "walls": ("obstacles", "blocked", "blocks"),
    "columns": ("width", "cols"),
    "rows": ("height",),
    "map": ("layout", "board"),
    "grid": ("gridworld", "maze"),
    "matrices": ("p", "t", "matrix", "transitionmatrices", "transitionmatrix"),
    "chain": ("mrp", "markovchain"),
    "rewards": ("r",),
    "p_heads": ("p", "ph"),
    "forward": ("intended", "ahead", "straight"),
    "up": ("north", "n"),
    "down": ("south", "s"),
    "left": ("west", "w"),
    "right": ("east", "e"),
    "up-left": ("northwest", "nw"),
    "up-right": ("northeast", "ne"),
    "down-left": ("southwest", "sw"),
    "down-right": ("southeast", "se"),
    "stay": ("stop", "wait", "noop"),
}


def our_word(word: str, choices: Collection[str]) -> str | None:
    """The one of the choices that a course's own word stands for."""
    bare = re.sub(r"[\s_-]", "", word.lower())
    for ours, theirs in COURSE_WORDS.items():
        if bare in theirs and ours in choices:
            return ours
    return None


def course_repair(word: str, choices: Collection[str]) -> str:
    ours = our_word(word, choices)
    if ours is None:
        return ""
    advice = f"write {quote(ours)} for {quote(word)}"
    if ours == "step_reward" and re.search("cost|penalty", word.lower()):
        advice += ", with a minus sign for a cost"
    return advice


def repair(word: str, choices: Collection[str]) -> str:
    if advice := course_repair(word, choices):
        return advice
    match = closest(word, choices)
    return f"did you mean {quote(match)}?" if match else f"choose from {', '.join(choices)}"
