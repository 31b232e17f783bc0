"""Text for LaTeX and HTML. A caption may hold mathematics, and all other text stays text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

import numpy as np
from markupsafe import Markup, escape
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.textpath import TextPath

from fpca.formula import Formula

_MATHS = {
    "≥": r"\geq", "≤": r"\leq", "×": r"\times", "∞": r"\infty", "−": "-", "√": r"\surd",
    "²": "^2", "³": "^3", "·": r"\cdot", "<": "<", ">": ">", "|": "|", "‖": r"\|", "±": r"\pm",
    "Λ": r"\Lambda", "Σ": r"\Sigma", "λ": r"\lambda", "→": r"\to", "ο": "o", "ς": r"\varsigma",
    "∝": r"\propto", "≈": r"\approx", **{chr(0x2080 + i): f"_{i}" for i in range(10)},
}  # fmt: skip
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: rf"\ensuremath{{{code}}}" for char, code in _MATHS.items()},
    # After a line break, LaTeX takes a bare [ or * as the break's own argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    **dict.fromkeys("\n\r", " "),
}
# Pandoc's rule, under which "$5 and $6" is text.
_FORMULA = re.compile(r"(?<!\\)\$(?=\S)([^$]*[^\s\\$])\$(?!\d)")
_SYMBOL = re.compile(r"(?<![\w'\\=-])(n\{\*\}(?:/d)?|n/d|[ndk])(?![\w'\\-])")
_LONGEST = 45  # characters; a formula cannot wrap


def latex(text: object) -> str:
    """Return LaTeX that prints `text`, with the symbols n, d, k and n* in italics."""
    escaped = re.sub("-(?=-)", "-{}", "".join(map(_latex_character, str(text))))
    return _SYMBOL.sub(lambda match: f"${match[1].replace('{', '^{')}$", escaped)


def latex_numbers(text: str) -> str:
    """Return LaTeX for a table's cell of numbers, with true minus signs and powers of ten."""
    powers = re.sub(r"([\d.]+)e(-?\d+)", r"$\1{\\cdot}10^{\2}$", latex(text))
    return re.sub(r"(?<!\{)-", "$-$", powers.replace(r"$1{\cdot}", "$"))


def latex_caption(caption: str) -> str:
    """Return LaTeX for a `caption`, in which what stands between dollars is mathematics."""
    return "".join(f"${part}$" if is_maths else latex(part) for is_maths, part in _parts(caption))


def html_caption(caption: str) -> Markup:
    """Return HTML for a `caption`. Its mathematics is drawn, so the page needs no script."""
    return Markup("").join(_svg(part) if is_maths else part for is_maths, part in _parts(caption))


@cache
def formula(typed: str) -> str:
    """Return a link or an activation as mathematics, or as it was `typed` if that does not read."""
    try:
        source = (Formula.of_link(typed) if "z" in typed else Formula(typed, ("u",))).latex()
    except ValueError:
        return typed
    if r"\frac" not in source:  # Matplotlib sets small brackets and bars badly
        source = re.sub(r"\\left|\\right", "", source)
    return f"${source}$" if len(typed) <= _LONGEST and _is_formula(source) else typed


def _parts(caption: str) -> Iterator[tuple[bool, str]]:
    """Yield the pieces of a caption, each with whether it is a formula."""
    for index, part in enumerate(_FORMULA.split(caption)):
        if index % 2 and _is_formula(part):
            yield True, part
        else:
            yield False, (f"${part}$" if index % 2 else part).replace(r"\$", "$")


def _is_formula(source: str) -> bool:
    """Return whether Matplotlib can set `source`. It knows no command that reads or writes."""
    try:
        MathTextParser("path").parse(f"${source}$")
    except ValueError:
        return False
    return not re.search(r"(?<!\\)[%#&]", source)


def _svg(source: str) -> Markup:
    font = FontProperties(family="STIXGeneral", math_fontfamily="stix")
    path = TextPath((0, 0), f"${source}$", size=115, prop=font, usetex=False)
    outlines = (np.ravel(one) for one in path.to_polygons())
    strokes = "".join("M" + " ".join(map("{:.0f}".format, one)) for one in outlines)
    (_, bottom), (right, top) = path.vertices.min(axis=0) - 4, path.vertices.max(axis=0) + 4
    return Markup(
        f'<svg role="img" aria-label="{escape(source)}" viewBox="0 {-top:.0f} {right:.0f} '
        f'{top - bottom:.0f}" style="height:{(top - bottom) / 100:.2f}em;vertical-align:'
        f'{bottom / 100:.2f}em"><path transform="scale(1,-1)" d="{strokes}"/></svg>'
    )


def _latex_character(char: str) -> str:
    name = unicodedata.name(char, "").split()
    if char not in _LATEX and name[:3] == ["GREEK", "SMALL", "LETTER"] and len(name) == 4:
        return rf"\ensuremath{{\{name[3].lower()}}}"
    return _LATEX.get(char, char)
