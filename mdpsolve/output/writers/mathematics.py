"""Greek letters, subscripts and the signs of mathematics, in commands that pdflatex has."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from mdpsolve.display.document import WORD, Escape, printable

# Each sign is followed by its command. They need no package but amsmath.
_SIGNS = r"""
↑ \uparrow ↓ \downarrow ← \leftarrow → \rightarrow ↖ \nwarrow ↗ \nearrow ↙ \swarrow ↘ \searrow
↔ \leftrightarrow ↕ \updownarrow ⇐ \Leftarrow ⇒ \Rightarrow ⇔ \Leftrightarrow ↦ \mapsto
⟵ \longleftarrow ⟶ \longrightarrow ≤ \leq ≥ \geq ⩽ \leq ⩾ \geq ≠ \neq ≈ \approx ≡ \equiv ∼ \sim
≃ \simeq ≅ \cong ∝ \propto ≪ \ll ≫ \gg ≔ := ≐ \doteq − - ± \pm ∓ \mp × \times ÷ \div · \cdot
⋅ \cdot ∙ \bullet ∗ \ast ⋆ \star ★ \star ∘ \circ ○ \circ ● \bullet ⊕ \oplus ⊗ \otimes √ \surd
✓ \surd ✗ \times ∞ \infty ∂ \partial ∇ \nabla ∆ \Delta ∑ \sum ∏ \prod ∫ \int ∈ \in ∉ \notin ∋ \ni
⊂ \subset ⊆ \subseteq ⊃ \supset ⊇ \supseteq ∪ \cup ∩ \cap ∖ \setminus ∅ \emptyset ∀ \forall
∃ \exists ∧ \wedge ∨ \vee ⊥ \bot ⊤ \top ∣ \mid ∥ \| ‖ \| ⟨ \langle ⟩ \rangle ⌊ \lfloor ⌋ \rfloor
⌈ \lceil ⌉ \rceil ⋯ \cdots ′ ' ″ '' ℓ \ell ♠ \spadesuit ♡ \heartsuit ♥ \heartsuit ♢ \diamondsuit
♦ \diamondsuit ♣ \clubsuit △ \triangle ■ \rule{1ex}{1ex}
α \alpha β \beta γ \gamma δ \delta ε \varepsilon ϵ \epsilon ζ \zeta η \eta θ \theta ϑ \vartheta
ι \iota κ \kappa λ \lambda μ \mu ν \nu ξ \xi ο o π \pi ϖ \varpi ρ \rho ϱ \varrho σ \sigma
ς \varsigma τ \tau υ \upsilon φ \varphi ϕ \phi χ \chi ψ \psi ω \omega
Γ \Gamma Δ \Delta Θ \Theta Λ \Lambda Ξ \Xi Π \Pi Σ \Sigma Υ \Upsilon Φ \Phi Ψ \Psi Ω \Omega
"""
COMMANDS: dict[str, str] = dict(re.findall(r"(\S+) (\S+)", _SIGNS))
COMMANDS |= {
    greek: rf"\mathrm{{{latin}}}"
    for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)
}
ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar", "\u0307": "dot"}
# Most cells of a large table are such, and need not be searched for signs.
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGN = re.compile(rf"[UVQb]_[0-9]+|[^\W_][{''.join(ACCENTS)}]|.")
_SCRIPTS = "[₀-ₜ⁰-ⁿ¹²³ᵢ-ᵪⱼ]"
_GREEK = "[Α-Ωα-ωϵϑϕ𝛂-𝜛]"
# Such as U_2, V₁, γ, and the U of U(s). A Greek letter among other letters is part of a word.
_LETTER = rf"[UVQb]_[0-9]+|[A-Za-z]{_SCRIPTS}+|{_GREEK}{_SCRIPTS}*|[UVQ](?=\()"
_SYMBOL = rf"(?<!\w)(?:{_LETTER})(?![\w{''.join(ACCENTS)}])"
SYMBOLS = rf"{_SYMBOL}(?:·{_SYMBOL})*"
# LaTeX needs a command for every other sign too. An accent tells Greek words from symbols.
_POWER = r"([0-9]+(?:\.[0-9]+)?)e([-+]?[0-9]+)"
_TYPED = {"inf": r"\infty", "<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq"}
ALL_SIGNS = re.compile(
    rf"{SYMBOLS}|(?<![\w.])(?:inf|{_POWER})\b|[<>=!]=|[^\W_][{''.join(ACCENTS)}]|[^\0-\x7f]"
)
# What is set with the symbol before it, as in Q(s,a) and α = 0.5.
TAIL = re.compile(
    r"(?:\(s'?(?:, ?a'?)?\))?(?: = (?:[0-9]+(?:\.[0-9]+)?(?:/[0-9]+|/n)?)(?!\w|[./]\w))?"
)
GREEK_ACCENT = re.compile("[άέήίόύώΆΈΉΊΌΎΏ]")


def typeset(text: str, symbols: re.Pattern[str], escape: Escape, names: Collection[str]) -> str:
    """With the symbols between dollars, and the rest escaped. Words in other scripts stay.

    So do the words of users' `names`, unless they have a sign that only mathematics can print.
    """
    text = printable(text)
    is_greek = bool(GREEK_ACCENT.search(text))
    parts, done = [], 0
    for match in symbols.finditer(text):
        is_name = any(word in names for word in re.findall(WORD, match[0]))
        if is_name and (match[0].isascii() or symbols is not ALL_SIGNS):
            continue
        math = _run(match[0])
        if math and not (is_greek and match[0].isalpha()):
            tail = re.compile(SYMBOLS).match(text, match.start()) and TAIL.match(text, match.end())
            parts += [escape(text[done : match.start()]), f"${math}{tail[0] if tail else ''}$"]
            done = (tail or match).end()
    return "".join([*parts, escape(text[done:])])


@cache
def _run(signs: str) -> str | None:
    if signs in _TYPED:
        return _TYPED[signs]
    if power := re.fullmatch(_POWER, signs):
        return rf"{power[1]} \times 10^{{{int(power[2])}}}"
    commands = [_math(sign) for sign in _SIGN.findall(signs)]
    if None in commands:
        return None
    # A run of subscripts, or of superscripts, is one.
    text = re.sub(
        r"([_^])\{([^{}]*)\}(?: \1\{[^{}]*\})+", _joined, " ".join(filter(None, commands))
    )
    return re.sub(r" (?=[_^])", "", text)


def _joined(scripts: re.Match[str]) -> str:
    return scripts[0].replace(f"}} {scripts[1]}{{", " ")


def _math(sign: str) -> str | None:
    if "_" in sign:
        return f"{sign[0]}_{{{sign[2:]}}}"
    if sign.isascii() or sign in COMMANDS:
        return COMMANDS.get(sign, sign)
    if len(sign) == 2:
        base = _math(sign[0])
        return base and rf"\{ACCENTS[sign[1]]}{{{base}}}"
    # Unicode itself says which letter or digit a subscript, or a letter in another font, is.
    kind = unicodedata.decomposition(sign).partition(" ")[0]
    plain = unicodedata.normalize("NFKC", sign)
    if kind == "<fraction>":
        above, _, below = plain.partition("⁄")
        return rf"\tfrac{{{above}}}{{{below}}}"
    position = {"<sub>": "_", "<super>": "^", "<font>": ""}.get(kind)
    base = _math(plain) if position is not None and len(plain) == 1 else None
    return base and f"{position}{{{base}}}"
