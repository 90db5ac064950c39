"""`likeliest crlb`."""

import math

from ..formatting import number, text_table
from . import options
from .console import show, show_json
from .files import Files


def crlb(
    model: options.Model,
    at: options.At = None,
    n: options.Size = None,
    design: options.Design = None,
    index: options.Index = None,
    sheet: options.Sheet = None,
    known: options.Known = None,
    of: options.Of = None,
    given: options.Given = None,
    json: options.Json = False,
) -> None:
    """Give the Cramér-Rao bound on the variance of unbiased estimators.

    \b
    Examples:
      likeliest crlb 'x ~ normal(A, sqrt(A)); A > 0' --at A=2 -n 100 --of 'A**2'
      likeliest crlb 'y ~ normal(A*cos(2*pi*f*t + phi), sigma)' \\
          --at A=1,f=0.12,phi=0.7,sigma=0.5 --index t -n 128
    """
    from ..inference.bound import crlb as bound_of

    options.refuse_idle("--given", given, {"--of": of})
    table = Files().design(design, sheet, index, n)
    bound = bound_of(model, options.numbers(at, "--at"), n, table, options.listed(known))
    variances = {each: bound.of(each, options.covariates(given) or None) for each in of or ()}
    if json:
        show_json(bound.to_dict() | ({"of": variances} if of else {}))
    elif of:
        rows = ([name, number(x), number(math.sqrt(x))] for name, x in variances.items())
        show(f"{bound!r}\n\n{text_table([['', 'variance', 'std'], *rows])}")
    else:
        show(repr(bound))
