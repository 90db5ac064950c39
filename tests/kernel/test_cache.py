"""The cache on disk may be empty, shared, damaged, read-only or out of date."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import likeliest

SUM = """
from likeliest.expression import column, exp, total
from likeliest.kernel import evaluate
x = column("x")
print(evaluate([total(exp(x) + abs(x))], {x: [0, 0, 0]})[0])
"""


def start(cache, script=SUM, **environment):
    environment = {**os.environ, "LIKELIEST_CACHE": str(cache), **environment}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE)


def result(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return float(output)


def test_eight_processes_start_together_on_an_empty_cache(tmp_path):
    assert [result(each) for each in [start(tmp_path / "new") for _ in range(8)]] == [3] * 8
    assert [path.suffix for path in (tmp_path / "new").iterdir()] == [".o"]


def test_threads_that_compile_together_write_the_same_code_as_one(tmp_path):
    script = """
from concurrent.futures import ThreadPoolExecutor
from likeliest.expression import column, exp, total
from likeliest.kernel import evaluate
x = column("x")
def power_sum(k):
    return evaluate([total(exp(x) ** (k // 2))], {x: [0, 0, 0]})[0]
print(sum(ThreadPoolExecutor(%d).map(power_sum, range(2, 18))))
"""
    codes = []
    for threads in (1, 8):
        folder = tmp_path / str(threads)
        assert result(start(folder, script % threads)) == 3 * 16
        codes.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert len(codes[0]) == 8
    assert codes[0] == codes[1]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_replaced(tmp_path, kept):
    result(start(tmp_path))
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    assert result(start(tmp_path)) == 3
    assert path.read_bytes() == whole


def test_what_compiling_leaves_behind_can_be_collected(tmp_path):
    script = f"import gc; gc.disable()\n{SUM}\ngc.collect()"
    assert result(start(tmp_path, script)) == 3


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, this stops the superuser too
    assert result(start(tmp_path / "file" / "cache")) == 3


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        ("expression/elementary.py", "(biased) * q +", "(biased) * (q + 1) +", 6),
        ("kernel/reductions.py", "TOTAL: 0.0", "TOTAL: 1.0", 11),
    ],
)
def test_an_edited_source_never_gets_a_stale_kernel(tmp_path, source, old, new, expected):
    copy = shutil.copytree(Path(likeliest.__file__).parent, tmp_path / "likeliest")
    assert result(start(tmp_path / "cache", PYTHONPATH=str(tmp_path))) == 3
    text = (copy / source).read_text(encoding="utf-8")
    (copy / source).write_text(text.replace(old, new) + "\n", encoding="utf-8")
    assert result(start(tmp_path / "cache", PYTHONPATH=str(tmp_path))) == expected
