"""Imports run one way, and heavy libraries load only when they are needed."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import likeliest

PACKAGE = Path(likeliest.__file__).parent
LAYERS = [
    "errors", "formatting", "progress", "expression", "special", "kernel", "families", "data",
    "model", "solver", "likelihood", "fitting", "inference", "scale", "studies", "algebra", "plots",
    "report", "api", "cli",
]  # fmt: skip
SOURCES = sorted(
    path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE or path.stem in LAYERS
)


def imported_modules(path, skipping=()):
    """What a file imports at run time, anywhere in it."""
    package = ("likeliest", *path.relative_to(PACKAGE).parts[:-1])
    waiting = [ast.parse(path.read_text(encoding="utf-8"))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            base += tuple(node.module.split(".")) if node.module else ()
            yield from ((*base, alias.name) for alias in node.names)
        elif isinstance(node, skipping):
            continue
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_each_layer_imports_only_those_before_it():
    backward = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(module)}"
        for path in SOURCES
        for module in imported_modules(path)
        if module[0] == "likeliest"
        and module[1:2]
        and module[1] in LAYERS[LAYERS.index(layer_of(path)) + 1 :]
    ]
    assert not backward


@pytest.mark.parametrize(("library", "home"), [("sympy", "algebra"), ("numba", "solver/native")])
def test_a_compiler_is_imported_in_one_place(library, home):
    users = {
        path.parent for path in SOURCES if any(x[0] == library for x in imported_modules(path))
    }
    assert users == {PACKAGE / home}


def test_a_warm_fit_loads_no_heavy_library():
    script = "import sys, likeliest as lk; lk.fit('weibull', [1, 2, 4]); print(*sys.modules)"
    likeliest.fit("weibull", [1, 2, 4])
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"numba", "sympy", "scipy", "polars", "matplotlib", "numpy.random"}
    assert not {*heavy, "likeliest.fitting.signals"} & set(loaded.stdout.split())


def test_no_modules_import_each_other():
    """Only a method may reach ahead, as `fit.save` does to the storage."""

    def name(path):
        return ("likeliest", *path.relative_to(PACKAGE).with_suffix("").parts)

    known = set(map(name, SOURCES))
    needs = {
        name(path): {x if x in known else x[:-1] for x in imported_modules(path, ast.ClassDef)}
        & known
        for path in SOURCES
    }
    assert set(TopologicalSorter(needs).static_order()) == known
