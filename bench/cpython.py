"""CPython 3.11, as a program that keeps reaching new paths inside one large recursion."""
import csv
import os
import shutil
import statistics
import subprocess
from pathlib import Path

from accuracy import (against_itself, compare, functions_in, perf_stacks_of, shares_from,
                      shares_of)
from debian_programs import source_of
from measure import (CALLCAP, ROOT, WORK, Words, output_of, print_table, recorded, require,
                     run_in, scratch_directory)
from programs import PLUGIN

LARGEST = 50
# A script in bench/workloads, and its scale.
LOADS = {"CPython, short": ("interpreter.py", 2), "CPython, long": ("interpreter.py", 16),
         "CPython, library": ("library.py", 24)}


def build(name: str, compiler: str, depends_on: Path | None = None) -> Path:
    place = WORK / f"cpython-{name}"
    done = place / "built"
    if not done.exists() or depends_on and done.stat().st_mtime < depends_on.stat().st_mtime:
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir(parents=True)
        script = ("\"$0/configure\" OPT='-O2 -DNDEBUG -fwrapv' && "
                  'make -j"$(nproc)" python pybuilddir.txt')
        with (place / "log").open("w") as log:
            subprocess.run(["sh", "-c", script, source_of("python3.11")], cwd=place, check=True,
                           env={**os.environ, "CC": compiler, "CALLCAP_MODE": "never"},
                           stdout=log, stderr=log)
        done.touch()
    return place / "python"


def plain() -> Path:
    return build("plain", "clang-19")


def hooked() -> Path:
    return build("hooked", f"{CALLCAP}-cc", PLUGIN)


def work(python: Path, load: str) -> Words:
    script, scale = LOADS[load]
    return ["env", "PYTHONHASHSEED=0", python, "-B", ROOT / "bench/workloads" / script, str(scale)]


def totals_from_callcap(load: str) -> dict[str, float]:
    """In percent, as the flat view has them."""
    with scratch_directory() as scratch:
        run_in(recorded(work(hooked(), load)), Path(scratch))
        table = output_of([CALLCAP, "report", "recording", "--view", "flat", "--table", "--all"],
                          Path(scratch))
    rows = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    whole = sum(int(row["self_cpu"]) for row in rows)
    return {row["function"]: 100 * int(row["cpu"]) / whole for row in rows}


def run_accuracy(rounds: int) -> None:
    require("perf")
    with_hooks = functions_in(hooked())
    names = {symbol: name for symbol, name in functions_in(plain()).items()
             if symbol in with_hooks and symbol != "_start"}
    rows = []
    for load in LOADS:
        turns = range(min(rounds, 3))
        perf = [shares_of(perf_stacks_of(work(plain(), load), plain()), names) for _ in turns]
        own = [shares_from(recorded(work(hooked(), load)), names) for _ in turns]
        truth = perf[0].total
        ours = totals_from_callcap(load)
        errors = sorted(((abs(ours.get(name, 0) - truth[name]), name)
                         for name in sorted(truth, key=truth.__getitem__)[-LARGEST:]), reverse=True)
        rows.append([load, compare(zip(own, perf)), against_itself(perf),
                     f"{statistics.median(error for error, _ in errors):.1f}",
                     f"{statistics.mean(error for error, _ in errors):.1f}",
                     ", ".join(f"{name} {ours.get(name, 0):.0f} for {truth[name]:.0f}"
                               for _, name in errors[:3])])
    print_table(f"Against perf on the plain build: overlap of self time, and error in the total "
                f"time of the {LARGEST} largest functions, in points",
                ["", "adaptive", "perf again", "median", "mean", "the worst"], rows)
