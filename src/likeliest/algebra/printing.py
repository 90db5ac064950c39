"""Formulas as plain text and as LaTeX. Names are the user's, so they are escaped."""

import re
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary
from sympy.printing.str import StrPrinter

from ..errors import ModelError, suggest
from ..families import FAMILIES
from ..families.noise import GaussianNoise
from ..formatting import printable
from .functions import Det, Extreme, Formula, Greatest, Indicator, N, normal_cdf
from .laws import Textbook
from .problem import INDEX, Problem, model_without_data
from .sums import Sums

_TEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", **{mark: "\\" + mark for mark in "#$%&_{}"},
}  # fmt: skip


class Hat(sp.Symbol):
    """The estimate of the parameter of the same name."""


def escape_latex(text: str) -> str:
    return "".join(_TEX.get(each, each) for each in printable(text))


def _under_one_root(formula: Any) -> Any:
    """√(S/(2N)), which SymPy would spread out as √2·√S/(2√N)."""

    def is_root(part: Formula) -> bool:
        return bool(part.is_Pow and abs(part.exp) == sp.S.Half)

    def is_spread(part: Formula) -> bool:
        factors = part.args if part.is_Mul else ()
        return len([*filter(is_root, factors)]) > 1 and all(
            is_root(each) or (each.is_Rational and each > 0) for each in factors
        )

    return formula.replace(is_spread, lambda part: sp.sqrt(sp.UnevaluatedExpr(part**2)))


class _Text(StrPrinter):
    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        is_plain = symbol.name.isidentifier() or symbol.name.startswith('"')
        return printable(symbol.name if is_plain else f"`{symbol.name}`")

    def _print_Sum(self, total: sp.Sum) -> str:
        ((index, first, _),) = total.limits
        start = f"{{{index}>={first}}}" if first else ""
        return f"Σ{start}({self._print(total.function)})"

    def _print_Function(self, call: Formula) -> str:
        args = list(map(self._print, call.args))
        if isinstance(call, Indicator):
            return f"[{args[0]} {call.relation.rel_op} {args[1]}]"
        if isinstance(call, Extreme):
            return f"{'max' if isinstance(call, Greatest) else 'min'}({args[0]})"
        return super()._print_Function(call)

    def _print_Det(self, call: Det) -> str:
        rows = (", ".join(map(self._print, row)) for row in call.matrix.tolist())
        return f"det[{'; '.join(rows)}]"

    def _print_Hat(self, hat: Hat) -> str:
        return f"{self._print_Symbol(hat)}_hat"

    def _print_MatrixBase(self, matrix: sp.Matrix) -> str:
        return "\n".join(f"[{',  '.join(map(self._print, row))}]" for row in matrix.tolist())


class _Latex(LatexPrinter):
    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        if not (parts := re.fullmatch(r"([A-Za-z]+)(\d*)", symbol.name)):
            return rf"\text{{{escape_latex(symbol.name)}}}"
        word, digits = parts.groups()
        if word in greek_letters_set:
            word = tex_greek_dictionary.get(word, "\\" + word)
        elif len(word) > 1:
            word = rf"\mathrm{{{word}}}"
        return f"{word}_{{{digits}}}" if digits else word

    def _print_Det(self, call: Det, exp: str | None = None) -> str:
        tex = rf"\det{self._print(call.matrix)}"
        return rf"\left({tex}\right)^{{{exp}}}" if exp else tex

    def _print_Hat(self, hat: Hat) -> str:
        return rf"\widehat{{{self._print_Symbol(hat)}}}"

    def _print_Function(self, call: Formula, exp: str | None = None) -> str:
        args = list(map(self._print, call.args))
        if isinstance(call, Indicator):
            tex = rf"\left[{self._print(call.relation(*call.args, evaluate=False))}\right]"
        elif isinstance(call, Extreme):
            name = "max" if isinstance(call, Greatest) else "min"
            tex = rf"\{name}_{{{args[1]}}}\left({args[0]}\right)"
        elif isinstance(call, normal_cdf):
            tex = rf"\Phi\left({args[0]}\right)"
        elif isinstance(call, sp.loggamma):
            tex = rf"\log\Gamma\left({args[0]}\right)"
        elif isinstance(call, sp.core.function.AppliedUndef):
            tex = rf"\text{{{escape_latex(call.name)}}}\left({', '.join(args)}\right)"
        else:
            return super()._print_Function(call, exp)
        return f"{{{tex}}}^{{{exp}}}" if exp else tex

    def _print_Sum(self, total: sp.Sum) -> str:
        ((index, first, _),) = total.limits
        term = self.parenthesize(total.function, sp.printing.precedence.PRECEDENCE["Add"])
        return rf"\sum_{{{index}={first}}}^{{{N}-1}} {term}"


def as_text(formula: Any) -> str:
    return _Text().doprint(_under_one_root(formula))


def as_latex(formula: Any) -> str:
    # Without a thin space between factors, `scale` times `shape` would read as one word.
    return _Latex({"mul_symbol": r"\,"}).doprint(_under_one_root(formula))


def formula(family_name: str) -> str:
    """The log of a family's density or mass at x, in LaTeX."""
    if family_name not in FAMILIES:
        raise ModelError(f"There is no family `{family_name}`.{suggest(family_name, FAMILIES)}")
    family = FAMILIES[family_name]
    if not issubclass(family, GaussianNoise):
        return as_latex(Textbook.of(family, sp.Symbol).log_pdf())
    problem = Problem(model_without_data(family_name, []), known=())
    return as_latex(Sums(problem).shown(problem.row).xreplace({INDEX: sp.Symbol("i")}))
