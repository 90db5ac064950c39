"""The library's advice, reworded for someone who types options."""

import re
import shlex

_KEYWORDS = "at|design|families|fixed|given|known|level|n|of|replications|start"
# A column may have any of these names too, so each counts only in the words of a piece of advice.
_KEYWORD = re.compile(
    rf"(?:(?<=\b[Aa] )|(?<=\banother )|(?<=\blower )|(?<=\bsample size ))`(start|design|level|n)`"
    rf"|(?:(?<=\b(?:it|so) in )|(?<=\bthat in )|(?<=\bthose, in )|(?<=\bparameter in )"
    rf"|(?<=\bit with )|(?<=\bform with )|(?<=\buse ))`({_KEYWORDS})`"
    rf"|`({_KEYWORDS})`(?= needs a value| names `| has `\S+` =| has lists| or more| out\."
    r"| is a probability| is \d+, but the design)"
)
_REWORDINGS = {
    r'missing="drop" \((--missing drop)\)': r"\1",
    r'\b(method|response|families)=("[^"]*")': r"--\1 \2",
    r"`fixed=`": "--fixed",
    r"(Use|default of|whether|or) `ci`": r"\1 --ci",
    r"Use `estimate`": "Use --estimate",
    r"as `ci` and `test` do": "as --ci and --test do",
    r"`ci` gives": "--ci gives",
    r"`check` (shows|examines)": r"--check \1",
    r"its `gof` tests": "`fit --gof` tests",
    r"the fit from before `robust\(\)`, .*\.": "without any adjustment.",
    r"the fit from before `robust\(\)`": "without --robust or --cluster",
    r"(a covariate, give it in --design)\.": r"\1, or with --index if it counts the rows.",
}


def as_options(advice: str) -> str:
    advice = _KEYWORD.sub(lambda found: _option(found[0].strip("`")), advice)
    advice = re.sub(
        r'\bgiven=\{"([^"]*)": \.\.\.\}',
        lambda found: "--given " + shlex.quote(f"{found[1]}=VALUE"),
        advice,
    )
    for pattern, wording in _REWORDINGS.items():
        advice = re.sub(pattern, wording, advice)
    return advice


def _option(keyword: str) -> str:
    return "-n" if keyword == "n" else f"--{keyword}"
