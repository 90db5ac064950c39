"""`likeliest derive`."""

from typing import Annotated

from . import options
from .console import show, show_json
from .options import OUTPUT, Several, flag, option


def derive(
    model: options.Model,
    known: options.Known = None,
    design: Annotated[Several, option("NAME", "A name in the model that is a covariate.")] = None,
    latex: Annotated[bool, flag("--latex", "Print LaTeX.", OUTPUT)] = False,
    json: options.Json = False,
) -> None:
    """Work a model by algebra: estimator, information, bound and bias.

    \b
    Examples:
      likeliest derive normal
      likeliest derive 'y ~ normal(a + b*t, s)' --design t --known s --latex
    """
    options.refuse_together({"--latex": latex, "--json": json})

    from ..algebra import derive as worked

    derivation = worked(model, options.listed(known), options.listed(design))
    if json:
        show_json(derivation.to_dict())
    else:
        show(derivation.latex() if latex else str(derivation))
