"""`likeliest fit`."""

import shlex
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from ..errors import Error
from . import options
from .files import Files, column_of
from .options import DATA, OUTPUT, Several, flag, option, refuse_idle, refuse_together

MODEL, QUESTIONS, ERRORS, ROWS = "Parameters", "Questions", "Adjustments", "Row by row"


class Method(StrEnum):
    profile = "profile"
    wald = "wald"
    bootstrap = "bootstrap"
    lr = "lr"
    score = "score"


def fit(
    model: options.Model,
    file: options.File,
    column: Annotated[str | None, option("NAME", "The column to fit.", DATA)] = None,
    by: Annotated[Several, option("NAME", "Fit each group of this column alone.", DATA)] = None,
    weights: options.Weights = None,
    missing: options.Missing = options.MissingRows.error,
    sheet: options.Sheet = None,
    start: Annotated[Several, option("NAME=VALUE", "Start the search here.", MODEL)] = None,
    fixed: Annotated[Several, option("NAME=VALUE", "Hold a parameter here.", MODEL)] = None,
    estimate: Annotated[
        Several, option("EXPR", "Estimate a function of the parameters.", QUESTIONS)
    ] = None,
    ci: Annotated[Several, option("EXPR", "The same, with an interval.", QUESTIONS)] = None,
    level: Annotated[float, option("L", "The confidence of intervals.", QUESTIONS)] = 0.95,
    given: Annotated[Several, option("NAME=VALUE", "A covariate's value.", QUESTIONS)] = None,
    test: Annotated[Several, option("NAME=VALUE", "Test these values jointly.", QUESTIONS)] = None,
    method: Annotated[
        Method | None,
        option("NAME", "--ci: profile, wald, bootstrap. --test: lr, wald, score.", QUESTIONS),
    ] = None,
    gof: Annotated[bool, flag("--gof", "Test the goodness of fit.", QUESTIONS)] = False,
    check: Annotated[
        bool, flag("--check", "Simulate: do the errors hold at this n?", QUESTIONS)
    ] = False,
    replications: Annotated[
        int | None, option("R", "Samples for --gof, --check and the bootstrap.", QUESTIONS)
    ] = None,
    robust: Annotated[bool, flag("--robust", "Use sandwich errors.", ERRORS)] = False,
    cluster: Annotated[
        str | None, option("NAME", "Use sandwich errors for these clusters.", ERRORS)
    ] = None,
    expected: Annotated[bool, flag("--expected", "Use the expected information.", ERRORS)] = False,
    bias_corrected: Annotated[
        bool, flag("--bias-corrected", "Subtract the first-order bias.", ERRORS)
    ] = False,
    predict: Annotated[str | None, option("FILE", "Predict for these covariates.", ROWS)] = None,
    predicted: Annotated[str, option("EXPR", "What to predict.", ROWS)] = "mean()",
    new_values: Annotated[
        bool, flag("--new-values", "Predict with intervals for new observations.", ROWS)
    ] = False,
    residuals: Annotated[bool, flag("--residuals", "Give quantile residuals.", ROWS)] = False,
    json: options.Json = False,
    output: Annotated[
        str | None, option("FILE", "Write a .csv or .parquet table, or a .json to load.", OUTPUT)
    ] = None,
    plot: options.Plot = None,
    kind: Annotated[
        str | None, option("KIND", "Which plot: qq, survival, return, profile,NAME, ...", OUTPUT)
    ] = None,
    report: Annotated[str | None, option("FILE", "Write a page of .html.", OUTPUT)] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit a model to the data in a file.

    \b
    Examples:
      likeliest fit weibull examples/bearings.csv
      likeliest fit gev examples/floods.csv --column flow --ci 'quantile(0.99)'
      likeliest fit 'right(hours, observed=state == "failed") ~ weibull' \\
          examples/fans.csv --by part --estimate 'quantile(0.1)'
    """
    files = Files(output, plot, report)
    adjustments = {
        "--cluster" if cluster else "--robust": robust or cluster,
        "--expected": expected,
        "--bias-corrected": bias_corrected,
    }
    by_row = {"--predict": predict, "--residuals": residuals}
    others = {"--test": test, "--gof": gof, "--check": check, "--plot": plot, "--report": report}
    refuse_together(adjustments)
    refuse_together(by_row)
    if by:
        refuse_together({"--by": by, **adjustments, **by_row, **others})
    refuse_idle("--kind", kind, {"--plot": plot})
    refuse_idle("--method", method, {"--ci": ci, "--test": test})
    refuse_idle("--given", given, {"--estimate": estimate, "--ci": ci, "--report": report})
    refuse_idle("--replications", replications, {"--gof": gof, "--check": check, "--ci": ci})
    refuse_idle("--predicted", predicted != "mean()", {"--predict": predict})
    refuse_idle("--new-values", new_values, {"--predict": predict})
    refuse_together({"--scheduler": scheduler, "--sheet": sheet})

    from ..api import fitting
    from ..data.partitions import Partitions
    from ..scale.cluster import connected
    from ..solver import capped
    from .answers import Answers
    from .response import with_response

    table = files.open(file, sheet, on_cluster=scheduler is not None)
    if isinstance(table, Partitions) and (scheduler or not (by or table.is_small(1))):
        needing_rows = {"--gof": gof, "--check": check, "--residuals": residuals, "--plot": plot}
        needing_rows |= {"--output to JSON": files.writes_json}
        for name, chosen in {**adjustments, **needing_rows}.items():
            if chosen:
                raise Error(f"{name} needs every row in memory, and {file} is read in partitions.")
    groups = [column_of(table, name, "--by") for name in by or ()]
    weights = weights and column_of(table, weights, "--weights")
    cluster = cluster and column_of(table, cluster, "--cluster")
    model, table = with_response(model, table, column, [*groups, *filter(None, [weights, cluster])])
    starts, held = options.numbers(start, "--start"), options.numbers(fixed, "--fixed")
    covariates, null = options.covariates(given), options.numbers(test, "--test")
    new_rows = None if predict is None else files.read(predict)
    simulation: dict[str, Any] = {"seed": seed} | (
        {} if replications is None else {"replications": replications}
    )

    with capped(threads), connected(scheduler):
        if groups:
            answers = Answers(
                fitting.fit_many(model, table, groups, starts, held, weights, missing)
            )
        else:
            result = fitting.fit(model, table, starts, held, weights, missing)
            if robust or cluster:
                result = result.robust(cluster)
            elif expected:
                result = result.expected()
            elif bias_corrected:
                result = result.bias_corrected(seed)
            answers = Answers(result)
        for_ci, for_test = _methods(method, bool(ci), bool(test))
        answers.estimate([*(estimate or ()), *(ci or ())], covariates)
        answers.intervals(ci or (), level, for_ci, simulation)
        if null:
            answers.add("test", result.test(null, for_test))
        if gof:
            answers.add("gof", result.gof(**simulation))
        if check:
            answers.add("check", result.check(level=level, **simulation))
        if new_rows is not None:
            interval = "prediction" if new_values else "confidence"
            answers.predictions(result.predict(predicted, new_rows, level, interval))
        if residuals:
            answers.residuals(result.residuals(seed))

        def page() -> str:
            from ..report.page import report_page

            command = shlex.join(["likeliest", *sys.argv[1:]])
            return report_page(result, command, answers.expressions, level, covariates or None)

        files.write_output(answers.table, answers.record)
        files.write_plot(lambda: result.plot(*options.listed([kind or ""])))
        files.write_report(page)
    answers.show(json)
    if answers.all_failed:
        raise typer.Exit(1)


def _methods(method: Method | None, has_ci: bool, has_test: bool) -> tuple[str | None, str | None]:
    """For intervals and for the test. With both, a method goes to those that have it."""
    name = method and method.value
    if not (has_ci and has_test):
        return name, name
    return (
        None if method in (Method.lr, Method.score) else name,
        None if method in (Method.profile, Method.bootstrap) else name,
    )
