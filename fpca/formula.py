"""Formulas, which are typed as text and serve as links, activations and settings.

A formula is data. Python parses it and never runs it: each node of the syntax tree is looked up in
the tables below, and becomes a SymPy expression. SymPy is imported only when a formula is read.
"""

import ast
import cmath
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from fpca.schema.names import unknown

MAX_LENGTH = 4000
MAX_POWER = 64
MAX_DEGREE = 16
_MAX_NODES = 5000
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


@dataclass(frozen=True)
class Formula:
    """A function of its `variables`, which is called with one number or array for each.

    It may hold numbers, `+ - * / ^`, brackets, `pi`, comparisons, which are 1 or 0, and the
    functions `abs sign relu max min sqrt exp log sin cos tanh erf gelu sigmoid` and `He0` to
    `He16`. `He3(z)` is z³ − 3z, without a normalising factor.

    Parameters
    ----------
    text
        The formula, in at most 4,000 characters. A constant power may be at most 64 in size.
    variables
        The names that it may read, in the order of the arguments.

    Raises
    ------
    ValueError
        If the text is no such formula.
    """

    text: str
    variables: tuple[str, ...]

    def __post_init__(self) -> None:
        _read(self, printed=False)

    @classmethod
    def of_link(cls, text: str) -> "Formula":
        """Return a formula in z1, z2, …, up to the last one that the `text` names."""
        k = max(map(int, re.findall(r"\bz(\d{1,3})\b", text)), default=1)
        return cls(text, tuple(f"z{index}" for index in range(1, max(k, 1) + 1)))

    def expression(self, *by: str) -> Any:
        """Return it in SymPy's elementary functions, differentiated `by` each variable in turn.

        Its symbols are real. A jump adds nothing to a derivative.
        """
        import sympy

        found = _read(self, printed=False)
        for name in by:
            found = found.diff(_symbol(name)).replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)
        return found

    def __call__(self, *values: Any) -> Any:
        """Return its values as an array of floats. They are NaN where it is not defined."""
        return _compiled(self)(*values)

    def derivative(self, *by: str) -> Callable[..., Any]:
        """Return the function that is its derivative `by` each of these variables in turn."""
        return _compiled(self, *by)

    def latex(self) -> str:
        """Return it as mathematics that both LaTeX and Matplotlib set, without dollar signs."""
        import sympy

        return str(sympy.latex(_read(self, printed=True), order="none"))


def is_scaled(value: Any) -> bool:
    """Return whether `value` is a text that mentions d, and so may be a formula in it."""
    return isinstance(value, str) and bool(re.search(r"(?<![A-Za-z_])d\b", value))


def scaled(text: str, d: int) -> float:
    """Return the formula `text` at this `d`, free of round-off."""
    if not math.isfinite(found := float(Formula(text, ("d",))(d))):
        raise ValueError(f"The formula {text!r} is no finite number at d={d}.")
    return float(f"{found:.13g}")


@lru_cache(maxsize=256)
def _compiled(formula: Formula, *by: str) -> Callable[..., Any]:
    import numpy as np
    import sympy
    from scipy.special import erf

    symbols = list(map(_symbol, formula.variables))
    call = sympy.lambdify(symbols, formula.expression(*by), [{"erf": erf}, "numpy"], cse=True)

    def values(*arguments: Any) -> Any:
        arrays = [np.asarray(one, np.result_type(np.asarray(one), 1.0)) for one in arguments]
        found = np.empty(np.broadcast_shapes(*map(np.shape, arrays)), np.result_type(*arrays))
        with np.errstate(all="ignore"):
            found[...] = call(*arrays)
        return found

    return values


@lru_cache(maxsize=256)
def _read(formula: Formula, printed: bool) -> Any:
    """Return the expression to compute with or, if `printed`, one that keeps the typed names."""
    text = " ".join(formula.text.replace("−", "-").split())
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"It may have at most {MAX_LENGTH:,} characters.")
        if strange := re.search(r"[^\w .,()+*/^<>=!-]", text, re.ASCII):
            raise ValueError(f"The sign {strange[0]} means nothing in a formula.")
        tree = ast.parse(text.replace("^", "**"), mode="eval").body
        return _expression(tree, formula.variables, printed)
    except SyntaxError:
        cause = "Close each bracket, and write each product with *, as in 2*(1+pi)."
    except (RecursionError, MemoryError):
        cause = "It is nested too deeply."
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"Cannot read the formula {text[:80] + '…' * (len(text) > 80)!r}. {cause}")


def _expression(node: ast.expr, variables: tuple[str, ...], printed: bool) -> Any:
    import sympy

    def part(child: ast.expr) -> Any:
        return _expression(child, variables, printed)

    match node:
        case ast.Constant(value) if isinstance(value, int | float) and type(value) is not bool:
            number = sympy.Float if printed and isinstance(value, float) else sympy.Rational
            found = number(repr(value)) if value != math.inf else sympy.oo
        case ast.Name(name):
            if name != "pi" and name not in variables:
                raise ValueError(f"It has no variable {name}, but only {_listed(variables)}.")
            found = sympy.pi if name == "pi" else _symbol(name)
        case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
            found = _ARITHMETIC[type(sign)](part(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            one, other = part(left), part(right)
            if isinstance(sign, ast.Pow):
                _check_power(other)
            found = _ARITHMETIC[type(sign)](one, other)
        case ast.Compare(left, signs, rights) if all(type(one) in _RELATIONS for one in signs):
            sides = list(map(part, [left, *rights]))
            relations = map(sympy.Rel, sides, sides[1:], (_RELATIONS[type(one)] for one in signs))
            found = sympy.Mul(*(_indicator(one, printed) for one in relations))
        case ast.Call(ast.Name(name), arguments, []):
            found = _call(name, list(map(part, arguments)), printed)
        case _:
            raise ValueError(f"{ast.unparse(node)} is no arithmetic.")
    if not printed:
        _check_size(found, node)
    return found


def _call(name: str, arguments: list[Any], printed: bool) -> Any:
    import sympy

    if name not in (functions := _functions()):
        if re.fullmatch(r"(?i)he\d+", name):
            raise ValueError(f"The Hermite polynomials are He0 to He{MAX_DEGREE}.")
        raise ValueError(unknown("function", name, (one for one in functions if one[:2] != "He")))
    takes_many = name in ("max", "min")
    if not arguments or (len(arguments) > 1) != takes_many:
        raise ValueError(f"{name} takes {'two or more arguments' if takes_many else 'one'}.")
    if printed and name not in ("abs", "sqrt"):
        return sympy.Function(name.replace("He", "He_"))(*arguments)
    return functions[name](*arguments)


@cache
def _functions() -> dict[str, Callable[..., Any]]:
    import sympy
    from sympy import erf, exp

    def hermite(degree: int, z: Any) -> Any:
        u = sympy.Dummy()
        return sympy.horner(sympy.hermite_prob(degree, u), u).xreplace({u: z})

    return {
        **{name: getattr(sympy, name) for name in "sign sqrt exp log sin cos tanh erf".split()},  # noqa: SIM905
        **{f"He{degree}": partial(hermite, degree) for degree in range(MAX_DEGREE + 1)},
        "abs": sympy.Abs,
        "max": partial(sympy.Max, evaluate=False),
        "min": partial(sympy.Min, evaluate=False),
        "relu": lambda z: sympy.Max(z, 0, evaluate=False),
        "gelu": lambda z: z * (1 + erf(z / sympy.sqrt(2))) / 2,
        # In two halves, so that neither it nor its derivative overflows.
        "sigmoid": lambda z: sympy.Piecewise(
            (1 / (1 + exp(-z)), z > 0), (exp(z) / (1 + exp(z)), True)
        ),
    }


def _indicator(relation: Any, printed: bool) -> Any:
    import sympy

    if printed:
        return sympy.Symbol(rf"\left[{sympy.latex(relation)}\right]")
    return sympy.Piecewise((1, relation), (0, True))


def _symbol(name: str) -> Any:
    import sympy

    return sympy.Symbol(name, real=True)


def _check_power(power: Any) -> None:
    if power.is_number and abs(power) > MAX_POWER:
        raise ValueError(f"A power may be at most {MAX_POWER}, not {power.evalf(6, chop=True):g}.")


def _check_size(found: Any, node: ast.expr) -> None:
    """Refuse an expression that is too large to work with, or that holds no real number."""
    import sympy

    for count, one in enumerate(sympy.preorder_traversal(found)):
        if count > _MAX_NODES or (one.is_Rational and one.q.bit_length() > 2000):
            raise ValueError("It grows too large when it is written out.")
        if one.is_Pow:
            _check_power(one.exp)
        if one is found or one.is_Atom:
            value = complex(one) if one.is_number else 0j
            if value.imag or not cmath.isfinite(value):
                raise ValueError(f"{ast.unparse(node).replace('**', '^')} is no finite number.")


def _listed(variables: tuple[str, ...]) -> str:
    return "z1, z2 and so on" if variables[0] == "z1" else ", ".join(variables)
