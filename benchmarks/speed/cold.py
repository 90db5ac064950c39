"""First uses, which compile. All but the very first find a cache that has seen one Weibull fit."""

import shutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from . import commands
from .models import lifetimes

EXAMPLE = Path(__file__).parents[2] / "examples" / "bearings.csv"


def new_folder():
    return tempfile.mkdtemp(dir=commands.SCRATCH.name)


@cache
def after_one_fit():
    commands.likeliest("fit", "weibull", EXAMPLE, cache=(folder := new_folder()))
    return folder


def first(name, race, cache_so_far=after_one_fit):
    def draw(rng):
        return race.draw(rng), cache_so_far()

    def ours(given):
        path, folder = given
        return race.ours(path, shutil.copytree(folder, new_folder(), dirs_exist_ok=True))

    peers = {key: lambda given, peer=peer: peer(given[0]) for key, peer in race.peers.items()}
    return replace(race, name=name, draw=draw, ours=ours, peers=peers, warm=False)


def new_model():
    return commands.command(
        "", commands.file_of(lifetimes(100)), ["fit", "loglogistic", "FILE"], commands.loglik,
        {"a SciPy script": commands.script("by_scipy('fisk', x)")},
    )  # fmt: skip


def races():
    yield first("the first fit ever", commands.fit(100), new_folder)
    yield first("a new model", new_model())
    yield first("the first `compare`", commands.compare(100))
    for race in commands.interval(), commands.crlb(), commands.study(), commands.report():
        yield first(f"the first {race.name}", race)
