"""Any activation as machine code, which the one compiled loop calls through a pointer."""

import ast
import math
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from fpca.formula import Formula

EXACT_ENOUGH: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
"""Numba's options under which sums are vectorised, and overflow still gives infinity or NaN."""

_GATE = f"(1 + erf(u * {math.sqrt(0.5)})) / 2"
# φ and φ′ as SymPy would print them, since its import takes as long as all the rest of a start.
_NAMED = {
    "relu": "max(u, 0), 1 if u > 0 else 0",
    "tanh": "tanh(u), 1 - tanh(u)**2",
    "erf": f"erf(u), {2 / math.sqrt(math.pi)} * exp(-u**2)",
    "gelu": f"u * {_GATE}, {_GATE} + u * exp(-u**2 / 2) / {math.sqrt(math.tau)}",
}
_SOURCE = """
def activate(values, slopes, count):
    for i in range(count):
        u = values[i]
        value, slope = {}
        values[i], slopes[i] = value, slope
"""
_single = np.float32


@lru_cache(maxsize=64)
def compiled(activation: str, dtype: type[np.floating]) -> Any:
    """Return a C function that overwrites `count` values u with φ(u), and writes their slopes.

    The `activation` is a name or a formula. No text of the user's is run: only what SymPy prints.
    """
    if not (pair := _NAMED.get(activation)):
        import sympy

        formula = Formula(activation, ("u",))
        both = formula.expression().evalf(17), formula.expression("u").evalf(17)
        pair = ", ".join(sympy.pycode(one, fully_qualified_modules=False) for one in both)
    names = vars(math) | {"number": dtype} | (_IN_SINGLE if dtype is np.float32 else {})
    exec(_SOURCE.format(ast.unparse(_Typed().visit(ast.parse(pair)))), names)
    pointer = types.CPointer(numba.from_dtype(dtype))
    return numba.cfunc(types.void(pointer, pointer, types.intp), **EXACT_ENOUGH)(names["activate"])


class _Typed(ast.NodeTransformer):
    """Gives each constant but a whole power the precision of u, which it would otherwise raise."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Call(ast.Name("number"), [ast.Constant(float(ast.literal_eval(node)))], [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Pow) and ast.unparse(node.right).isdecimal():
            return ast.BinOp(self.visit(node.left), node.op, node.right)
        return self.generic_visit(node)


# The C library takes one number at a time. These are as exact as single precision, and vectorise.


def _bit_cast(_: Any, bits: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), cast


_from_bits: Any = intrinsic(_bit_cast)
_inlined = register_jitable(forceinline=True, fastmath={"contract"}, error_model="numpy")


@_inlined
def _polynomial(t: Any, coefficients: Any) -> Any:
    value = _single(0)
    for coefficient in coefficients:
        value = value * t + _single(coefficient)
    return value


@_inlined
def _exp(u: Any) -> Any:
    u = min(max(u, _single(-88)), _single(89))  # beyond which it is 0 or infinite
    power = np.rint(u * _single(1 / math.log(2)))
    rest = u - power * _single(0.693359375) - power * _single(math.log(2) - 0.693359375)
    series = _polynomial(rest, (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0))
    return series * _from_bits(np.int32((np.int32(power) + 127) << 23))


@_inlined
def _tanh(u: Any) -> Any:
    near = u * _polynomial(u * u, (62 / 2835, -17 / 315, 2 / 15, -1 / 3, 1.0))
    far = _single(1) - _single(2) / (_exp(u + u) + _single(1))
    return near if abs(u) < _single(0.25) else far


@_inlined
def _erf(u: Any) -> Any:
    near = u * _polynomial(u * u, (1 / 216, -1 / 42, 1 / 10, -1 / 3, 1.0))
    # Formula 7.1.26 of Abramowitz and Stegun.
    t = _single(1) / (_single(1) + _single(0.3275911) * abs(u))
    tail = t * _polynomial(t, (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592))
    far = math.copysign(_single(1) - tail * _exp(-(u * u)), u)
    return near * _single(2 / math.sqrt(math.pi)) if abs(u) < _single(0.35) else far


_IN_SINGLE = {"exp": _exp, "tanh": _tanh, "erf": _erf}
