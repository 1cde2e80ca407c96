"""PostgreSQL 15 as a large program: queries, initdb, its own tests, and the size of its code."""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterable

from accuracy import (Stacks, against_itself, compare, cpu_of, functions_in, in_own_code,
                      perf_stacks_of, shares_of, stacks_in)
from build_cost import code_and_constants
from debian_programs import source_of
from measure import (ROOT, Command, Run, Words, disk_usage, interleave, median_seconds, output_of,
                     print_table, ratio, reported_slowdown, run_once, size_text)
from overhead import under_perf
from programs import LINES, PLUGIN, STANDBY

# PostgreSQL refuses to run as root, and another user may not be able to enter the checkout.
PLACE = Path(tempfile.gettempdir()) / f"callcap-bench-{os.getuid()}"
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.getuid() == 0)
CALLCAP = PLACE / "callcap/bin/callcap"
SCRIPT = PLACE / "postgres"
COMPILERS = {"plain": "clang-19", "hooked": f"{CALLCAP}-cc", "lines": f"{CALLCAP}-cc {LINES}",
             "standby": f"{CALLCAP}-cc {STANDBY}", "gprof": "clang-19 -pg"}


def build(name: str, compiler: str, depends_on: Path | None = None) -> None:
    done = PLACE / name / "built"
    if not done.exists() or depends_on and done.stat().st_mtime < depends_on.stat().st_mtime:
        shutil.rmtree(PLACE / name, ignore_errors=True)
        subprocess.run([*AS_USER, "env", f"CC={compiler}", SCRIPT, "build", PLACE / "source",
                        PLACE / name], cwd=PLACE, check=True)
        done.touch()
    output_of([*AS_USER, "env", "CALLCAP_MODE=never", SCRIPT, "load", PLACE / name], PLACE)


def prepare(builds: Iterable[str] = ("plain", "hooked", "lines", "gprof")) -> None:
    PLACE.mkdir(exist_ok=True)
    if AS_USER:
        shutil.chown(PLACE, "nobody")
    output_of(["cmake", "--install", ROOT / "build", "--prefix", PLACE / "callcap"], ROOT)
    shutil.copy(ROOT / "bench/workloads/postgres", SCRIPT)
    if not (PLACE / "source").exists():
        shutil.copytree(source_of("postgresql-15"), PLACE / "source")
    for name in builds:
        build(name, COMPILERS[name], PLUGIN if "callcap" in COMPILERS[name] else None)


def work(step: str, build: str) -> Words:
    if step == "initdb":
        return [PLACE / build / "install/bin/initdb", "--no-sync", "-A", "trust", "-D", "data"]
    return [SCRIPT, step, PLACE / build]


def afresh(name: str | Path, words: Words, user: Words = AS_USER) -> Command:
    """It starts in an empty directory, where its recording stays. A bare name is one in PLACE."""
    script = 'rm -rf "$0" && mkdir "$0" && cd "$0" && exec "$@"'
    return Command([*user, "sh", "-c", script, PLACE / name, *words])


def variants(step: str, modes: list[str]) -> dict[str, Command]:
    def command(name: str, *words: str | Path) -> Command:
        whole = afresh(f"{step}-{name}", words)
        return under_perf(whole.words) if name == "perf" else whole

    peers: dict[str, Words] = {
        "plain": work(step, "plain"), "gprof": work(step, "gprof"), "perf": work(step, "plain"),
        "callgrind": ["valgrind", "--tool=callgrind", "--trace-children=yes", *work(step, "plain")],
        "counts, with lines": [CALLCAP, "record", "-o", "recording", "--mode", "counts", "--",
                               *work(step, "lines")]}
    return {mode: command(mode, *peers.get(mode, [CALLCAP, "record", "-o", "recording", "--mode",
                                                  mode, "--", *work(step, "hooked")]))
            for mode in ["plain", *modes]}


def row(step: str, mode: str, runs: dict[str, list[Run]]) -> list[str]:
    cells = [step, f"{median_seconds(runs['plain']):.1f} s", mode,
             str(ratio(runs[mode], runs["plain"]))]
    if mode in ("never", "perf", "gprof", "callgrind"):
        return [*cells, "", "", "", ""]
    recording = PLACE / f"{step}-{mode}/recording"
    report = run_once(Command([CALLCAP, "report", recording]))
    lost = " lost" in output_of([CALLCAP, "report", recording])
    return [*cells, reported_slowdown(recording) if mode == "adaptive" else "",
            size_text(disk_usage(recording)) + (", with losses" if lost else ""),
            f"{report.seconds:.1f} s", size_text(report.peak_memory)]


def run(rounds: int) -> None:
    prepare()
    rows = []
    all_modes = ["counts", "adaptive", "counts, with lines", "perf", "gprof"]
    for step, modes, most in (("oltp", all_modes, 9),
                              ("initdb", ["never", "adaptive"], 9), ("check", ["adaptive"], 3)):
        runs = interleave(variants(step, modes), min(rounds, most))
        rows += [row(step, mode, runs) for mode in modes]
    rows.append(row("oltp", "callgrind", interleave(variants("oltp", ["callgrind"]), 1)))
    print_table("PostgreSQL, against the plain -O2 build",
                ["", "plain", "mode", "slowdown", "reported", "disk", "report", "its memory"], rows)
    plain, hooked = (code_and_constants(PLACE / build / "install/bin/postgres")
                     for build in ("plain", "hooked"))
    print(f"\nCode and read-only data: {size_text(plain)} plain, {hooked / plain:.2f} times that "
          "with hooks")


def run_accuracy(rounds: int) -> None:
    prepare(["plain", "hooked"])
    plain, hooked = (PLACE / build / "install/bin/postgres" for build in ("plain", "hooked"))
    with_hooks = functions_in(hooked)
    names = {symbol: name for symbol, name in functions_in(plain).items()
             if symbol in with_hooks and symbol != "_start"}
    commands = variants("oltp", ["adaptive"])
    ours, perf = [], []
    for _ in range(min(rounds, 3)):
        run_once(commands["adaptive"])
        model = output_of([CALLCAP, "export", "recording", "--format", "json",
                           "--library-rows"], PLACE / "oltp-adaptive")
        ours.append(stacks_in(json.loads(model), cpu_of))
        perf.append(perf_stacks_of(commands["plain"].words, plain))

    def compared(*sides: list[Stacks]) -> list[str]:
        mine, truth = ([shares_of(stacks, names) for stacks in side] for side in sides)
        return [compare(zip(mine, truth)), against_itself(truth)]

    # perf cannot unwind from the kernel through libc, so it knows no caller for that time.
    print_table("PostgreSQL's oltp against perf on the plain build", ["", "adaptive", "perf again"],
                [["all time", *compared(ours, perf)],
                 ["time in its own code", *compared([in_own_code(one, hooked) for one in ours],
                                                    [in_own_code(one, plain) for one in perf])]])
