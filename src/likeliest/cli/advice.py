"""The library's advice, reworded for someone who types options."""

import re
import shlex

_KEYWORD = "`(at|design|families|fixed|given|known|level|n|of|replications|start)`"
# A column may have any of these names too, so each counts only in the words of a piece of advice.
_CONTEXTS = [
    r"\b(?:[Aa]|another|lower|sample size) `(start|design|level|n)`",
    rf"\b(?:it|so|that|those,|parameter|nor|would hold with [^.]*) in {_KEYWORD}",
    rf"\b(?:it with|form with|[Uu]se) {_KEYWORD}",
    *(
        f"{_KEYWORD} {words}"
        for words in (
            "needs a value", "names `", r"has `\S+` =", "has lists", "or more", r"out\.",
            "is a probability", r"is \d+, but the design", "holds only", "takes one value",
            r"gives `\S+` the value",
        )
    ),
]  # fmt: skip
_REWORDINGS = {
    r'missing="drop" \((--missing drop)\)': r"\1",
    r'\b(method|response|families)=("[^"]*")': r"--\1 \2",
    r"List them, as in design=.*, or write": "Write",
    r"`fixed=`": "--fixed",
    r"(Use|try|default of|whether|or) `ci`": r"\1 --ci",
    r"Use `estimate`": "Use --estimate",
    r"as `ci` and `test` do": "as --ci and --test do",
    r"`ci` gives": "--ci gives",
    r"`check` (shows|examines)": r"--check \1",
    r"its `gof` tests": "`fit --gof` tests",
    r"`at` (is \S+, which is not a value of the sweep)": r"--plot-at \1",
    r"the fit from before `robust\(\)`, .*\.": "without any adjustment.",
    r"the fit from before `robust\(\)`": "without --robust or --cluster",
    r"(a covariate, give it in --design)\.": r"\1, or with --index if it counts the rows.",
}
_GIVEN = r'\bgiven=\{"([^"]*)": \.\.\.\}'


def as_options(advice: str) -> str:
    for context in _CONTEXTS:
        advice = re.sub(context, _with_option, advice)
    advice = re.sub(_GIVEN, lambda found: "--given " + shlex.quote(f"{found[1]}=VALUE"), advice)
    for pattern, wording in _REWORDINGS.items():
        advice = re.sub(pattern, wording, advice)
    return advice


def _with_option(found: re.Match[str]) -> str:
    before = found.string[found.start() : found.start(1) - 1]
    after = found.string[found.end(1) + 1 : found.end()]
    return before + ("-n" if found[1] == "n" else f"--{found[1]}") + after
