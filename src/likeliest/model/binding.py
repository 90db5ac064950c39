"""From model text and the names of the columns to a `Model`."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

from ..errors import listing, suggest
from ..expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    Expr,
    add_up,
    number,
    substitute,
    symbol,
    walk,
)
from ..expression.parser import Statement, Syntax, parse_model
from ..expression.tree import NUMBER
from ..families import FAMILIES, Distribution, Domain
from ..families.domains import probability
from ..families.noise import GaussianNoise
from ..kernel import evaluate
from ..special.complex import IMAGINARY_UNIT
from .bounds import comparisons, read_bounds
from .censoring import CENSORING, read_response
from .custom import VARIABLE, Custom
from .formulas import Reader
from .leaves import has_unknowns
from .model import Model
from .response import Response
from .spelling import with_expm1
from .wrappers import Mixture, Truncated, ZeroInflated, layers

MOST_COMPONENTS = 20
#: The response of a model that has no `~`, until a column is chosen for it.
DEFAULT_RESPONSE = "x"


@lru_cache(maxsize=256)
def statement(text: str) -> Statement:
    return parse_model(text)


def response_names(text: str) -> list[str]:
    """The names on the left of `~`, which can only be columns."""
    response = statement(text).response
    names = response.names() if response else []
    return list(dict.fromkeys(each.text for each in names if each.text != "pi"))


def bind(
    text: str,
    columns: Mapping[str, str],
    response: str | None = None,
    complex_columns: tuple[str, ...] = (),
) -> Model:
    """`columns` maps typed names to the table's. `response` serves a model that has no `~`."""
    return _Binder(Reader(text, columns, complex_columns), statement(text), response).model()


class _Binder:
    def __init__(self, reader: Reader, parsed: Statement, response: str | None) -> None:
        self.reader, self.parsed, self.error = reader, parsed, reader.error
        if parsed.response is None:
            # Such a model can name its response only inside a density, as `x` or by its column.
            own = Reader(reader.text, {"": response or DEFAULT_RESPONSE}, reader.complex_columns)
            self.response = Response("exact", own.formula(Syntax("quoted", 0)))
        else:
            self.response = read_response(reader, parsed.response)
        self.stated = [each for clause in parsed.bounds for each in comparisons(reader, clause)]
        #: Those that are not on the response of a written density.
        self.unread_bounds = self.stated
        #: The names that are taken: the user's, and those of omitted weights.
        self.taken = {name.text for name in parsed.distribution.names()}
        self.suffix = ""

    def model(self) -> Model:
        whole = self.parsed.distribution
        distribution = self._distribution(whole)
        for layer in layers(distribution):
            if isinstance(layer, GaussianNoise) and (
                layer is not distribution or self.response.kind != "exact"
            ):
                reason = "its rows depend on each other" if layer.is_series else "it has no order"
                raise self.error(
                    whole,
                    f"`{layer.name}` takes no censoring, truncation, mixture or zero inflation, "
                    f"since {reason}.",
                )
        model = Model(self.reader.text, self.response, distribution)
        self._check_arguments(model, whole)
        unused = dict.fromkeys(c for c in self.reader.columns.values() if c not in model.columns)
        return replace(
            model, bounds=read_bounds(self.reader, self.unread_bounds, model), unused=tuple(unused)
        )

    def _distribution(self, syntax: Syntax) -> Distribution:
        builders: dict[str, Callable[[Syntax], Distribution]] = {
            **dict.fromkeys(FAMILIES, self._family),
            "truncated": self._truncated,
            "mixture": self._mixture,
            "zero_inflated": self._zero_inflated,
            "density": self._custom,
            "mass": self._custom,
        }
        if syntax.kind not in ("name", "call"):
            raise self.error(syntax, "A family is needed here, such as `normal(mu, sigma)`.")
        if syntax.text in CENSORING:
            raise self.error(
                syntax, f"`{syntax.text}` belongs on the left of `~`, with a family on the right."
            )
        if syntax.text not in builders:
            hint = suggest(syntax.text, builders)
            raise self.error(syntax, f"There is no family `{syntax.text}`.{hint}")
        return builders[syntax.text](syntax)

    def _argument(self, given: Mapping[str, Syntax], name: str, domain: Domain) -> Expr:
        if name not in given:
            return symbol(name + self.suffix)
        value = self.reader.data(given[name]) if domain.given else self.reader.formula(given[name])
        if value.op is NUMBER and domain.holds(value) is not ONE:
            raise self.error(given[name], f"`{name}` cannot be {value.value:g} in this family.")
        return value

    def _family(self, syntax: Syntax) -> Distribution:
        family = FAMILIES[syntax.text]
        given = self.reader.arguments(syntax, family.domains)
        for name, domain in family.domains.items():
            if domain.given and name not in given:
                example = f"{family.name}({name}=10)"
                raise self.error(
                    syntax, f"Give `{name}` as a number or a column, as in `{example}`."
                )
        return family(*(self._argument(given, *each) for each in family.domains.items()))

    def _wrapped(self, syntax: Syntax, *names: str) -> tuple[Distribution, dict[str, Syntax]]:
        given = self.reader.arguments(syntax, ("family", *names))
        if "family" not in given:
            raise self.error(syntax, f"`{syntax.text}` takes a family first.")
        return self._distribution(given.pop("family")), given

    def _truncated(self, syntax: Syntax) -> Distribution:
        base, given = self._wrapped(syntax, "lower", "upper")
        if not given:
            raise self.error(syntax, "`truncated` needs `lower=`, `upper=` or both.")
        ends = {"lower": MINUS_INFINITY, "upper": INFINITY}
        ends |= {name: self.reader.data(end) for name, end in given.items()}
        if (ends["upper"] <= ends["lower"]) is ONE:
            raise self.error(syntax, "`lower` must be below `upper`.")
        return Truncated(base, **ends)

    def _zero_inflated(self, syntax: Syntax) -> Distribution:
        base, given = self._wrapped(syntax, "p_zero")
        if not base.discrete:
            raise self.error(syntax, "`zero_inflated` takes a family of counts.")
        return ZeroInflated(base, self._argument(given, "p_zero", probability()))

    def _mixture(self, syntax: Syntax) -> Distribution:
        count, outer = len(syntax.args), self.suffix
        if not 2 <= count <= MOST_COMPONENTS:
            raise self.error(syntax, f"A mixture has from 2 to {MOST_COMPONENTS} components.")
        given = self.reader.arguments(replace(syntax, args=()), ("weights",))
        # An omitted argument that two components have is numbered in both.
        omitted = [self._omitted(part) for part in syntax.args]
        counts = Counter(name for names in omitted for name in names)
        parts = []
        for k, (part, names) in enumerate(zip(syntax.args, omitted, strict=True), 1):
            self.suffix = outer + (str(k) if any(counts[name] > 1 for name in names) else "")
            parts.append(self._distribution(part))
        self.suffix = outer
        if len({part.discrete for part in parts}) > 1:
            raise self.error(syntax, "A mixture cannot join a density with a mass.")
        if "weights" in given:
            return Mixture(parts, self._weights(given["weights"], count))
        names = [f"w{outer}{k if count > 2 else ''}" for k in range(1, count)]
        while not self.taken.isdisjoint(names):
            names = [f"{name}_" for name in names]
        self.taken.update(names)
        free = list(map(symbol, names))
        return Mixture(parts, [*free, 1 - add_up(free)])

    def _omitted(self, syntax: Syntax) -> list[str]:
        """The names that a component's omitted arguments would take."""
        if syntax.text in FAMILIES:
            names = FAMILIES[syntax.text].domains
            return [name for name in names if name not in self.reader.arguments(syntax, names)]
        inner = [name for part in syntax.args for name in self._omitted(part)]
        lone = len(syntax.args) + len(syntax.keywords) == 1
        return [
            *dict.fromkeys(inner),
            *(["p_zero"] if syntax.text == "zero_inflated" and lone else []),
        ]

    def _weights(self, syntax: Syntax, count: int) -> list[Expr]:
        if syntax.kind != "list" or len(syntax.args) != count:
            raise self.error(syntax, f"`weights` is a list of {count}, one for each component.")
        weights = [self.reader.formula(each) for each in syntax.args]
        inputs = [each for each in walk(weights) if each in each.inputs]
        trial = {each: 0.1 / math.sqrt(k + 2) for k, each in enumerate(inputs)}
        if not abs(evaluate([add_up(weights)], trial).item() - 1) < 1e-9:
            raise self.error(syntax, "The weights must add up to 1, as `[w, 1 - w]` do.")
        return weights

    def _custom(self, syntax: Syntax) -> Distribution:
        given = self.reader.arguments(syntax, (f"log_{syntax.text}",))
        if not given:
            raise self.error(syntax, f"`{syntax.text}` takes the log of the {syntax.text}.")
        names = [
            self.response.recorded,
            *self.response.formulas[1:] * (self.response.kind == "interval"),
        ]
        if self.parsed.response is None or self.response.kind == "interval":
            names.append(self.reader.formula(Syntax("name", 0, DEFAULT_RESPONSE)))

        def formula(part: Syntax) -> Expr:
            return substitute([self.reader.formula(part)], dict.fromkeys(names, VARIABLE))[0]

        discrete = syntax.text == "mass"
        ends, includes = [number(0) if discrete else MINUS_INFINITY, INFINITY], [discrete, False]
        for link in self.stated:
            low, high, strict = link
            for side, (own, other) in enumerate([(high, low), (low, high)]):
                if own.kind != "index" and formula(own) is VARIABLE:
                    ends[side] = formula(other) + (1 - 2 * side) * (discrete and strict)
                    includes[side] = discrete or not strict or has_unknowns(ends[side])
                    self.unread_bounds = [each for each in self.unread_bounds if each != link]
        log_density = with_expm1(formula(*given.values()))
        if VARIABLE not in log_density.inputs and INFINITY in (ends[1], -ends[0]):
            raise self.error(syntax, f"This {syntax.text} does not use the response.")
        return Custom([log_density, *ends], (includes[0], includes[1]), discrete)

    def _check_arguments(self, model: Model, whole: Syntax) -> None:
        arguments = model.distribution.arguments
        can_be_complex = (
            [model.response.recorded, arguments[0].value]
            if model.noise and model.noise.is_complex
            else []
        )
        if any(IMAGINARY_UNIT in x.inputs for x in model.formulas if x not in can_be_complex):
            raise self.error(
                whole, "Only the response and the mean of `complex_normal` can be complex."
            )
        response = model.response.recorded
        for argument in arguments:
            if response.per_row and response in walk([argument.value]):
                raise self.error(
                    whole, f"The response cannot also be in the argument `{argument.name}`."
                )
        factors = Counter(factor.name for factor in model.factors)
        clashes = [
            name for name, count in factors.items() if count > 1 or symbol(name) in model.leaves
        ]
        if clashes:
            raise self.error(
                whole, f"{listing(clashes)} names a factor, and cannot name anything else."
            )
