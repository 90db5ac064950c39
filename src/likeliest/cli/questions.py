"""What can be asked of a result, whether it was just fitted or was loaded from a file."""

import inspect
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

from ..errors import Error
from . import options
from .files import Files
from .options import OUTPUT, QUESTIONS, Several, flag, option, refuse_idle, refuse_together

ERRORS, ROWS = "Adjustments", "Row by row"


class Method(StrEnum):
    profile = "profile"
    wald = "wald"
    bootstrap = "bootstrap"
    lr = "lr"
    score = "score"


@dataclass
class Questions:
    """Each field is an option."""

    estimate: options.Estimate = None
    ci: options.Ci = None
    level: options.Level = 0.95
    given: Annotated[Several, option("NAME=VALUE", "A covariate's value.", QUESTIONS)] = None
    test: Annotated[Several, option("NAME=VALUE", "Test these values jointly.", QUESTIONS)] = None
    method: Annotated[
        Method | None,
        option("NAME", "--ci: profile, wald, bootstrap. --test: lr, wald, score.", QUESTIONS),
    ] = None
    gof: Annotated[bool, flag("--gof", "Test the goodness of fit.", QUESTIONS)] = False
    check: Annotated[
        bool, flag("--check", "Simulate: do the errors hold at this n?", QUESTIONS)
    ] = False
    replications: Annotated[
        int | None, option("R", "Samples for --gof, --check and the bootstrap.", QUESTIONS)
    ] = None
    robust: Annotated[bool, flag("--robust", "Use sandwich errors.", ERRORS)] = False
    cluster: Annotated[
        str | None, option("NAME", "Use sandwich errors for these clusters.", ERRORS)
    ] = None
    expected: Annotated[bool, flag("--expected", "Use the expected information.", ERRORS)] = False
    bias_corrected: Annotated[
        bool, flag("--bias-corrected", "Subtract the first-order bias.", ERRORS)
    ] = False
    predict: Annotated[str | None, option("FILE", "Predict for these covariates.", ROWS)] = None
    predicted: Annotated[str, option("EXPR", "What to predict.", ROWS)] = "mean()"
    new_values: Annotated[
        bool, flag("--new-values", "Predict with intervals for new observations.", ROWS)
    ] = False
    residuals: Annotated[bool, flag("--residuals", "Give quantile residuals.", ROWS)] = False
    json: options.Json = False
    output: Annotated[
        str | None, option("FILE", "Write a .csv or .parquet table, or a .json to show.", OUTPUT)
    ] = None
    plot: options.Plot = None
    kind: Annotated[
        str | None,
        option("KIND", "Which plot: probability, survival, return, qq, profile,NAME, ...", OUTPUT),
    ] = None
    report: Annotated[str | None, option("FILE", "Write a page of .html.", OUTPUT)] = None
    seed: options.Seed = 0
    threads: options.Threads = None

    def __post_init__(self) -> None:
        """Refuse whatever can be refused before any work is done."""
        self.files = Files(self.output, self.plot, self.report)
        self._covariates = options.covariates(self.given)
        self._null = options.numbers(self.test, "--test")
        refuse_together(self._adjustments)
        refuse_together(self._named("--predict", "--residuals"))
        refuse_idle("--kind", self.kind, self._named("--plot", "--report"))
        refuse_idle("--given", self.given, self._named("--estimate", "--ci", "--test", "--report"))
        refuse_idle("--predicted", self.predicted != "mean()", self._named("--predict"))
        refuse_idle("--new-values", self.new_values, self._named("--predict"))
        simulated = self._named("--gof", "--check", "--report")
        simulated["--method bootstrap"] = self.method is Method.bootstrap
        refuse_idle("--replications", self.replications is not None, simulated)
        if self.method is not None:
            served = self._named("--ci", "--report") if self._interval_method else {}
            served |= self._named("--test") if self._test_method else {}
            refuse_idle(f"--method {self.method}", True, served)

    def _named(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name[2:].replace("-", "_")) for name in names}

    @property
    def _adjustments(self) -> dict[str, Any]:
        sandwich = "--cluster" if self.cluster else "--robust"
        return self._named(sandwich, "--expected", "--bias-corrected")

    @property
    def _interval_method(self) -> str | None:
        return None if self.method in (None, Method.lr, Method.score) else str(self.method)

    @property
    def _test_method(self) -> str | None:
        return None if self.method in (None, Method.profile, Method.bootstrap) else str(self.method)

    @property
    def for_one_fit(self) -> list[str]:
        """The options given that groups cannot answer."""
        others = self._named("--test", "--gof", "--check", "--predict", "--residuals")
        return [name for name, value in (self._adjustments | others).items() if value]

    @property
    def needing_rows(self) -> list[str]:
        """The options given that need all the data in memory."""
        others = self._named("--gof", "--check", "--residuals", "--plot")
        others["--output to JSON"] = self.files.writes_json
        return [name for name, value in (self._adjustments | others).items() if value]

    def answer(self, result: Any) -> None:
        """Write the files, print the answers, and exit with 1 if there is no fit at all."""
        from .answers import Answers

        new_rows = None if self.predict is None else self.files.read(self.predict)
        simulation: dict[str, Any] = {"seed": self.seed}
        if self.replications is not None:
            simulation["replications"] = self.replications
        answers = Answers(result := self._adjusted(result))
        answers.estimate([*(self.estimate or ()), *(self.ci or ())], self._covariates)
        answers.intervals(self.ci or (), self.level, self._interval_method, simulation)
        if self._null:
            answers.add("test", result.test(self._null, self._test_method, self._covariates))
        if self.gof:
            answers.add("gof", result.gof(**simulation))
        if self.check:
            answers.add("check", result.check(level=self.level, **simulation))
        if new_rows is not None:
            interval = "prediction" if self.new_values else "confidence"
            answers.predictions(result.predict(self.predicted, new_rows, self.level, interval))
        if self.residuals:
            answers.residuals(result.residuals(self.seed))
        picture = options.listed([self.kind or ""])

        def page() -> str:
            from ..report.page import Contents, report_page

            command = shlex.join(["likeliest", *sys.argv[1:]])
            contents = Contents(
                command, answers.expressions, self.level, self._covariates or None,
                self._interval_method, simulation, picture, answers.findings,
            )  # fmt: skip
            return report_page(result, contents)

        self.files.write_output(answers.table, answers.record)
        self.files.write_plot(lambda: answers.figure(picture, self.level))
        self.files.write_report(page)
        answers.show(self.json)
        if answers.all_failed:
            raise typer.Exit(1)

    def _adjusted(self, result: Any) -> Any:
        if self.robust or self.cluster:
            return result.robust(self.cluster)
        if self.expected:
            return result.expected()
        return result.bias_corrected(self.seed) if self.bias_corrected else result


def with_questions(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each of the `Questions` in the place of a command's `**asked`."""
    *own, _ = inspect.signature(command).parameters.values()
    asked = inspect.signature(Questions).parameters.values()
    command.__signature__ = inspect.Signature([*own, *asked])  # type: ignore[attr-defined]
    return command


def refuse_for_groups(questions: Questions) -> None:
    for name in questions.for_one_fit:
        raise Error(
            f"Groups and {name} do not go together, since it is for a single fit. The groups of "
            "--by take --estimate, --ci, --plot and --report."
        )
