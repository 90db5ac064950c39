"""What a new process pays: with an empty cache, for a new model, and warm.

python benchmarks/first_use.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "bearings.csv")
SCIPY_SCRIPT = (
    "import sys, numpy as np; from scipy import stats;"
    "print(stats.weibull_min.fit(np.loadtxt(sys.argv[1], skiprows=1), floc=0))"
)


def seconds(*arguments, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    script = seconds("-c", SCIPY_SCRIPT, EXAMPLE, repeats=5)
    print("| process | seconds | in SciPy scripts |\n| --- | ---: | ---: |")

    def row(name, *command, repeats=1):
        spent = seconds("-m", "likeliest", *command, repeats=repeats) if command else script
        print(f"| {name} | {spent:.2f} | {spent / script:.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        os.environ["LIKELIEST_CACHE"] = cache
        page, variance_is_mean = f"{folder}/report.html", "x ~ normal(A, sqrt(A)); A > 0"
        row("a SciPy script that fits a Weibull")
        row("the first fit ever", "fit", "weibull", EXAMPLE)
        row("the same fit again", "fit", "weibull", EXAMPLE, repeats=5)
        row("a new model", "fit", "loglogistic", EXAMPLE)
        for name, command in {
            "`compare`": ("compare", EXAMPLE),
            "`crlb`": ("crlb", variance_is_mean, "--at", "A=2", "-n", "100"),
            "`derive`": ("derive", variance_is_mean),
            "`--report`": ("fit", "weibull", EXAMPLE, "--report", page),
        }.items():
            row(f"the first {name}", *command)
            row(f"{name} again", *command, repeats=3)


if __name__ == "__main__":
    main()
