"""The manual's examples run, and what it copies from the source is current.

A page's `python` blocks run in order in one namespace, and so does each `likeliest` command in its
shell blocks. In a `console` block, the lines under a command must appear in what it prints. To
leave out a block that needs something from outside, put `<!-- not run: the reason -->` above it.
"""

import re
import runpy
import shlex
import shutil
from itertools import groupby
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

import likeliest
from likeliest.cli.app import app
from likeliest.families import FAMILIES
from likeliest.model.formulas import FUNCTIONS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^(?P<skip><!-- not run: .+ -->\n+)?```(?P<language>\w*).*\n(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(page):
    """Each block's language, its code, and the number of lines above it."""
    text = read(page)
    return [
        (block["language"], block["code"], text.count("\n", 0, block.start("code")))
        for block in BLOCK.finditer(text)
        if block["language"] in ("python", "sh", "bash", "console") and not block["skip"]
    ]


def split_at(words, separator):
    return [list(run) for found, run in groupby(words, separator.__eq__) if not found]


def run_line(line):
    """Run the `likeliest` commands of a shell line, and return what the last one printed."""
    printed = None
    for pipeline in split_at(shlex.split(line, comments=True), "&&"):
        printed = None
        for program, *arguments in split_at(pipeline, "|"):
            if Path(program).name != "likeliest":
                break
            result = CliRunner().invoke(app, arguments, input=printed, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed = result.stdout
    return printed


def run_session(code):
    for exchange in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
        line, *shown = exchange.splitlines()
        if (printed := run_line(line)) is not None:
            assert [each for each in shown if each not in printed] == [], printed


DOCS = sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))
PAGES = [page for page in ("README.md", "examples/README.md", *DOCS) if examples(page)]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    request.addfinalizer(lambda: pyplot.close("all"))
    namespace = {"__name__": "__main__"}
    for language, code, lines_above in examples(page):
        if language == "python":
            exec(compile("\n" * lines_above + code, ROOT / page, "exec"), namespace)
        elif language == "console":
            run_session(code.replace("\\\n", " "))
        else:
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line)


@pytest.fixture(autouse=True)
def same_families():
    """An example declares a family, which other tests must not find."""
    before = set(FAMILIES)
    yield
    for name in FAMILIES.keys() - before:
        del FAMILIES[name]


def test_the_page_of_families_has_each_with_its_formula():
    page = runpy.run_path(str(ROOT / "scripts/families_page.py"))["page"]()
    assert set(re.findall(r"^### (\w+)\n\n.+\n\n```math\n.+", page, re.MULTILINE)) == set(FAMILIES)


def test_the_language_page_has_every_function():
    quoted = " ".join(re.findall(r"`([\w ]+)[`(]", read("docs/language.md"))).split()
    assert FUNCTIONS.keys() <= set(quoted)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: likeliest.*\.(\w+)$", read("docs/api.md"), re.MULTILINE)
    assert set(likeliest.__all__) <= set(listed)


def test_the_readme_links_every_page():
    assert set(DOCS) <= set(re.findall(r"\((docs/[\w-]+\.md)", read("README.md")))


def test_ci_ends_with_the_readmes_command_for_the_tests():
    assert read(".ci/run").splitlines()[-1] in read("README.md").splitlines()
