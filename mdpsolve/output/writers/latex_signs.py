"""Greek letters, subscripts and the signs of mathematics, in commands that pdflatex has."""

import re
import unicodedata
from functools import cache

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
SIGN = re.compile(f"[^\\W_][{''.join(ACCENTS)}]|[^\0-\x7f]")
GREEK_ACCENT = re.compile("[άέήίόύώΆΈΉΊΌΎΏ]")


def spelt_out(text: str) -> str:
    """Words in other scripts stay, for XeLaTeX. An accent tells Greek words from symbols."""
    if text.isascii():
        return text
    is_greek = bool(GREEK_ACCENT.search(text))
    return SIGN.sub(lambda sign: sign[0] if is_greek and sign[0].isalpha() else _set(sign[0]), text)


@cache
def _set(sign: str) -> str:
    if unicodedata.category(sign[0]) == "Zs":  # a thin or unbreakable space
        return "~"
    math = _math(sign)
    return sign if math is None else f"${math}$"


def _math(sign: str) -> str | None:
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
