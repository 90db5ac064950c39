"""`likeliest study`."""

from enum import StrEnum
from typing import Annotated, Any

from ..errors import Error
from . import options
from .console import show, show_json
from .files import Files
from .options import OUTPUT, Several, flag, option


class Interval(StrEnum):
    wald = "wald"
    profile = "profile"


def study(
    model: options.Model,
    at: Annotated[
        Several, option("NAME=VALUE", "A parameter's true value, or several: sigma=0.5,1,2.")
    ] = None,
    n: Annotated[Several, option("N,N,...", "The sample sizes.", None, "-n")] = None,
    design: options.Design = None,
    index: options.Index = None,
    sheet: options.Sheet = None,
    known: options.Known = None,
    of: options.Of = None,
    given: options.Given = None,
    replications: Annotated[int, option("R", "How many samples of each size.")] = 10_000,
    epsilon: Annotated[float | None, option("E", "Count the errors of at least this size.")] = None,
    interval: Annotated[Interval, option(None, "Whose coverage to measure.")] = Interval.wald,
    level: Annotated[float, option("L", "The confidence of that interval.")] = 0.95,
    bias_corrected: Annotated[
        bool, flag("--bias-corrected", "Also study the estimates less their first-order bias.")
    ] = False,
    start: Annotated[Several, option("NAME=VALUE", "Start each fit here.")] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[str | None, option("FILE", "Write .csv, .parquet or .json.", OUTPUT)] = None,
    plot: options.Plot = None,
    kind: Annotated[
        str | None,
        option("KIND", "Which plot: mse, normality, misses, paths or likelihood.", OUTPUT),
    ] = None,
    target: Annotated[str | None, option("NAME", "Whose estimates to plot.", OUTPUT)] = None,
    plot_at: Annotated[
        float | None, option("VALUE", "Plot just this value of a sweep.", OUTPUT)
    ] = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Simulate and fit many samples: bias, variance and coverage against the theory.

    \b
    Examples:
      likeliest study weibull --at shape=2,scale=1 -n 10,100 --replications 2000
      likeliest study normal --at mu=0,sigma=1 -n 5,50 --of 'sigma**2' --plot s.png
      likeliest study 'y ~ normal(cos(2*pi*f*t + phi), sigma); 0 < f < 0.5' \\
          --at f=0.12,phi=0.7,sigma=0.5,1,2 --index t -n 64 --replications 200 \\
          --plot threshold.png --kind mse --target f
    """
    files = Files(output, plot)
    options.refuse_idle("--kind", kind, {"--plot": plot})
    options.refuse_idle("--target", target, {"--plot": plot})
    options.refuse_idle("--plot-at", plot_at is not None, {"--plot": plot})
    options.refuse_idle("--given", given, {"--of": of})

    from ..api.study import study as run
    from ..scale.cluster import connected

    def covariates(size: int | None) -> Any:
        return files.design(design, sheet, index, size)

    with connected(scheduler) as client:
        result = run(
            model,
            options.sweeps(at, "--at"),
            n=[*map(_size, options.listed(n))] or None,
            replications=replications,
            seed=seed,
            design=covariates if index and not design else covariates(None),
            known=options.listed(known),
            of=of or (),
            epsilon=epsilon,
            interval=interval.value,
            level=level,
            bias_corrected=bias_corrected,
            threads=threads,
            client=client,
            start=options.numbers(start, "--start") or None,
            given=options.covariates(given) or None,
        )
    files.write_output(result.table, result.to_dict)
    files.write_plot(lambda: result.plot(kind, target, at=plot_at))
    if json:
        show_json(result.to_dict())
    else:
        show(repr(result))


def _size(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise Error(f"-n takes whole numbers, as in -n 10,100, and not `{text}`.") from None
