"""The command rewords the library's messages, so these tests read them all from its source."""

import ast
import re
from pathlib import Path

import pytest

import likeliest
from likeliest.cli import advice

PYTHON = re.compile(
    rf"{advice._KEYWORD}|`(?:fixed=|ci|estimate|test|check|gof|robust\(\))`"
    r'|\b(?:method|response|families|missing|given|design)=["{]'
)
#: Parts of the messages on what only Python can pass or ask.
ONLY_IN_PYTHON = [
    "is a dict",
    "is a list such as",
    "SciPy has no distribution",
    "Call `test` on the larger fit",
    "`test` takes a simpler fit",
    "`design` needs named columns",
]


def texts(node):
    """Every string but the docstrings, with a 1 for each value that is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(x.value if isinstance(x, ast.Constant) else "1" for x in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


@pytest.fixture(scope="module")
def messages():
    files = [x for x in Path(likeliest.__file__).parent.rglob("*.py") if x.parent.name != "cli"]
    return {text for path in files for text in texts(ast.parse(path.read_bytes()))}


def test_no_message_keeps_its_python_form(messages):
    # A keyword alone is put into other messages, which the commands below provoke.
    sentences = [x for x in messages if " " in x and not any(y in x for y in ONLY_IN_PYTHON)]
    assert [x for x in map(advice.as_options, sentences) if PYTHON.search(x)] == []


def test_every_rewording_has_a_message(messages):
    def rewordings():
        return [advice.as_options(x) for x in worded]

    worded = [x for x in messages if PYTHON.search(x)]
    worded += ["`start`" + x[1:] for x in messages if x.startswith("1 ")]
    expected = rewordings()
    for pattern in [*advice._CONTEXTS, *advice._REWORDINGS]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(advice, "_CONTEXTS", [x for x in advice._CONTEXTS if x != pattern])
            others = {x: y for x, y in advice._REWORDINGS.items() if x != pattern}
            patch.setattr(advice, "_REWORDINGS", others)
            assert rewordings() != expected, pattern


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit normal - --start nu=1", "--start names `nu`"),
        ("fit normal - --fixed nu=1", "--fixed names `nu`"),
        ("fit normal - --start sigma=-1", "--start gives `sigma`"),
        ("crlb normal --at mu=0,sigma=1,nu=1 -n 5", "--at names `nu`"),
        ("crlb normal --at mu=0,sigma=1 -n 5 --known nu", "--known names `nu`"),
        ("crlb 'y ~ normal(a*t, s)' --at a=1,s=1 -n 5", "--design, or with --index"),
        ("fit 'y ~ normal(a*t, s)' - --ci 'mean()'", "--given t=VALUE"),
    ],
)
def test_messages_that_are_put_together(run, line, words):
    data = "t,y\n1,2\n2,5\n4,7\n" if "~" in line else "y\n2\n5\n7\n"
    assert words in run(line, 2, data).stderr
