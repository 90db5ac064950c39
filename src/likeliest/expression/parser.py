"""Model text to a syntax tree. The text is only ever read, never evaluated."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..errors import ModelError

LONGEST_TEXT = 100_000
DEEPEST_NESTING = 50
MOST_FACTORS = 100

Kind = Literal[
    "number", "imaginary", "name", "quoted", "text", "call", "index", "list", "chain", "negate",
    "power", "compare",
]  # fmt: skip


@dataclass(frozen=True)
class Syntax:
    """A piece of a model, and where it starts in the text.

    A chain (a sum or a product) and a comparison have `operators` between their `args`.
    """

    kind: Kind
    at: int
    text: str = ""
    args: tuple["Syntax", ...] = ()
    operators: tuple[str, ...] = ()
    keywords: tuple[tuple["Syntax", "Syntax"], ...] = ()

    def names(self) -> list["Syntax"]:
        """Every name that stands for a value, in order."""
        if self.kind in ("name", "quoted"):
            return [self]
        parts = (*self.args, *(value for _, value in self.keywords))
        return [name for part in parts for name in part.names()]


@dataclass(frozen=True)
class Statement:
    response: Syntax | None
    distribution: Syntax
    bounds: tuple[Syntax, ...]


def as_typed(name: str) -> str:
    """A column's name as a model spells it."""
    return name if name.isidentifier() else f"`{name}`"


def error_at(text: str, at: int, complaint: str) -> ModelError:
    """An error that shows the place in the text."""
    first = max(0, at - 50)
    shown = ("..." if first else "") + re.sub(r"\s", " ", text[first : at + 40])
    pointer = " " * (at - first + (3 if first else 0)) + "^"
    return ModelError(
        f"{complaint}\n    {shown}{'...' if len(text) > at + 40 else ''}\n    {pointer}"
    )


def require_text(text: object) -> None:
    if not isinstance(text, str):
        raise ModelError(f'A model is text, such as "weibull", not {type(text).__name__}.')


def parse_model(text: str) -> Statement:
    parser = _Parser(text)
    response, distribution = None, parser.expression()
    if parser.is_at("="):
        complaint = "A model has `~` and not `=` after its response, as in `y ~ normal(mu, sigma)`."
        raise error_at(parser.text, parser.next.at, complaint)
    if parser.take("~"):
        response, distribution = distribution, parser.expression()
    bounds: list[Syntax] = []
    while parser.take(";", ",") if bounds else parser.take(";"):
        if parser.next.kind != "end":
            bounds.append(parser.expression())
    parser.finish()
    return Statement(response, distribution, tuple(bounds))


def parse_expression(text: str) -> Syntax:
    parser = _Parser(text)
    expression = parser.expression()
    parser.finish()
    return expression


_DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""(?P<imaginary>{_DIGITS})j(?!\w) | (?P<number>{_DIGITS}) | (?P<name>[^\W\d]\w*(?:\.\w+)*)
    | `(?P<quoted>[^`]+)` | "(?P<text>[^"]*)" | '(?P<text_>[^']*)'
    | (?P<operator>\*\*|[<>=!]=|[-+*/^~;,=<>()\[\]]) | (?P<space>\s+)""",
    re.VERBOSE,
)
_TYPESET = str.maketrans("−×“”‘’", "-*\"\"''")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    at: int


def _tokens(text: str) -> list[_Token]:
    tokens, at, plain = [], 0, text.translate(_TYPESET)
    while at < len(text):
        match = _TOKEN.match(plain, at)
        if match is None:
            unclosed = plain[at] in "`\"'"
            what = (
                "This quote is never closed." if unclosed else f"{text[at]!r} has no meaning here."
            )
            raise error_at(text, at, what)
        kind = match.lastgroup or ""
        if kind != "space":
            source = plain if kind == "operator" or kind in ("number", "imaginary") else text
            tokens.append(_Token(kind.rstrip("_"), source[slice(*match.span(kind))], at))
        at = match.end()
    return [*tokens, _Token("end", "", at)]


class _Parser:
    def __init__(self, text: str) -> None:
        require_text(text)
        if len(text) > LONGEST_TEXT:
            raise ModelError(
                f"The text has {len(text):,} characters; the limit is {LONGEST_TEXT:,}."
            )
        self.text = unicodedata.normalize("NFC", text)
        self.waiting = _tokens(self.text)[::-1]
        self.depth = 0

    @property
    def next(self) -> _Token:
        return self.waiting[-1]

    def is_at(self, *operators: str) -> bool:
        return self.next.kind == "operator" and self.next.text in operators

    def take(self, *operators: str) -> str:
        return self.waiting.pop().text if self.is_at(*operators) else ""

    def unexpected(self, wanted: str) -> ModelError:
        found = "the text ends" if self.next.kind == "end" else f"found `{self.next.text}`"
        return error_at(self.text, self.next.at, f"Expected {wanted}, but {found}.")

    def finish(self) -> None:
        if self.next.kind != "end":
            raise self.unexpected("an operator or the end")

    def expression(self) -> Syntax:
        return self._chain("compare", _COMPARISONS, self._sum)

    def _sum(self) -> Syntax:
        return self._chain("chain", ("+", "-"), self._product)

    def _product(self) -> Syntax:
        product = self._chain("chain", ("*", "/"), self._signed)
        if len(product.operators) >= MOST_FACTORS and product.operators[0] in "*/":
            raise error_at(self.text, product.at, f"A product has at most {MOST_FACTORS} factors.")
        return product

    def _chain(self, kind: Kind, operators: tuple[str, ...], part: Callable[[], Syntax]) -> Syntax:
        args, between = [part()], []
        while operator := self.take(*operators):
            between.append(operator)
            args.append(part())
        return Syntax(kind, args[0].at, "", tuple(args), tuple(between)) if between else args[0]

    def _signed(self) -> Syntax:
        at = self.next.at
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise error_at(self.text, at, f"This is nested more than {DEEPEST_NESTING} deep.")
        if sign := self.take("-", "+"):
            result = self._signed()
            result = Syntax("negate", at, args=(result,)) if sign == "-" else result
        else:
            result = self._atom()
            if self.take("**", "^"):
                result = Syntax("power", at, args=(result, self._signed()))
        self.depth -= 1
        return result

    def _atom(self) -> Syntax:
        token = self.next
        if self.take("("):
            inner = self.expression()
            if not self.take(")"):
                raise self.unexpected("`)`")
            return inner
        if self.take("["):
            return self._arguments("list", token, "]")
        kind: Kind
        for kind in ("number", "imaginary", "name", "quoted", "text"):
            if token.kind == kind:
                self.waiting.pop()
                if kind == "name" and self.take("("):
                    return self._arguments("call", token, ")")
                if kind == "name" and self.take("["):
                    return self._arguments("index", token, "]")
                if kind in ("number", "imaginary") and (
                    self.next.kind == "name" or self.is_at("(")
                ):
                    raise self._missing_times(token)
                return Syntax(kind, token.at, token.text)
        raise self.unexpected("a number, a name or `(`")

    def _missing_times(self, number: _Token) -> ModelError:
        first = self.text[number.at : self.next.at].strip()
        second = self.next.text if self.next.kind == "name" else "(...)"
        complaint = f"An operator is missing. Did you mean `{first}*{second}`?"
        return error_at(self.text, self.next.at, complaint)

    def _arguments(self, kind: Kind, head: _Token, closing: str) -> Syntax:
        args: list[Syntax] = []
        keywords: list[tuple[Syntax, Syntax]] = []
        while not self.take(closing):
            value = self.expression()
            if kind == "call" and value.kind == "name" and self.take("="):
                keywords.append((value, self.expression()))
            elif keywords:
                raise error_at(self.text, value.at, "An argument after a named one needs a name.")
            else:
                args.append(value)
            if not self.take(",") and not self.is_at(closing):
                raise self.unexpected(f"`,` or `{closing}`")
        return Syntax(kind, head.at, head.text, tuple(args), keywords=tuple(keywords))
