"""Small and large programs, beside the plain build, the latest release and other profilers."""
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

import cpython
import postgres
from chart import draw_slowdowns
from debian_programs import real_programs
from measure import (CALLCAP, WORK, Command, Figure, Run, Words, disk_usage, interleave, middle_of,
                     print_table, reported_slowdown, require, size_text)
from overhead import under_perf
from programs import LONGER, Program, probe
from release import RELEASE, RELEASED, install_release

VARIANTS = ["adaptive", "counts", RELEASE[:7], "perf record -g", "gprof"]


@dataclass
class Subject:
    name: str
    work: Callable[[str], Words]  # By its build: plain, hooked, release or gprof.
    rounds_per_run: int = 1  # A long one sits some out.
    place: Path = WORK  # Each variant runs in an empty directory there.
    user: Words = ()
    callcap: Path = CALLCAP

    def command(self, variant: str, words: Words) -> Command:
        return postgres.afresh(self.place / f"run-{variant}", words, self.user)

    def commands(self) -> dict[str, Command]:
        def record(tool: Path, mode: str, build: str) -> Command:
            return self.command(f"{build}-{mode}", [tool, "record", "-o", "recording", "--mode",
                                                    mode, "--", *self.work(build)])

        return {"plain": self.command("plain", self.work("plain")),
                "adaptive": record(self.callcap, "adaptive", "hooked"),
                "counts": record(self.callcap, "counts", "hooked"),
                RELEASE[:7]: record(RELEASED, "adaptive", "release"),
                "perf record -g": under_perf(self.command("perf", self.work("plain")).words),
                "gprof": self.command("gprof", self.work("gprof"))}

    def recording(self) -> Path:
        return self.place / "run-hooked-adaptive/recording"


def small(program: Program, *arguments: str) -> Subject:
    def work(build: str) -> Words:
        binary = (program.build(True, tool=RELEASED) if build == "release" else
                  program.build(build == "hooked", *["-pg"] * (build == "gprof")))
        return [binary, *(arguments or program.arguments(LONGER * program.scale))]

    return Subject(program.name, work)


def python(load: str) -> Subject:
    builds = {"plain": cpython.plain(), "hooked": cpython.hooked(),
              "release": cpython.build("release", f"{RELEASED}-cc", RELEASED),
              "gprof": cpython.build("gprof", "clang-19 -pg")}
    return Subject(load, lambda build: cpython.work(builds[build], load))


def database(step: str) -> Subject:
    return Subject(f"PostgreSQL, {step}", lambda build: postgres.work(step, build),
                   5 if step == "check" else 1, postgres.PLACE, postgres.AS_USER, postgres.CALLCAP)


def subjects() -> Iterator[Subject]:
    yield from map(small, real_programs())
    yield from map(python, cpython.LOADS)
    postgres.prepare(["plain", "hooked", "gprof"])
    postgres.build("release", f"{RELEASED}-cc", RELEASED)
    yield from map(database, ("oltp", "initdb", "check"))


def compare(runs: list[Run], plain: list[Run],
            figure: Callable[[float, float], float] = lambda one, base: one / base) -> Figure:
    return middle_of(figure(run.processor_seconds, base.processor_seconds)
                     for run, base in zip(runs, plain))


def run(rounds: int) -> None:
    for peer in ("perf", "gnuplot"):
        require(peer)
    install_release()
    rows = []
    slowdowns: dict[str, dict[str, Figure]] = {variant: {} for variant in VARIANTS}
    for subject in subjects():
        runs = interleave(subject.commands(), max(rounds // subject.rounds_per_run, 1))
        for variant in VARIANTS:
            slowdowns[variant][subject.name] = compare(runs[variant], runs["plain"])
        seconds = middle_of(run.processor_seconds for run in runs["plain"]).median
        rows.append([subject.name, f"{seconds:.1f} s",
                     *(str(slowdowns[variant][subject.name]) for variant in VARIANTS),
                     reported_slowdown(subject.recording()),
                     size_text(disk_usage(subject.recording()))])
        print(*rows[-1], sep=" | ", flush=True)
    print_table("Processor time against the plain -O2 build, the profiler's own included",
                ["", "plain", *VARIANTS, "reported", "disk"], rows)
    draw_slowdowns({variant: slowdowns[variant]
                    for variant in ("perf record -g", "adaptive", "gprof")})


def run_new_paths(rounds: int) -> None:
    install_release()
    leaves, paths = 10**6, 1_111_110
    rows = []
    for shape, depth in (("paths", "6"), ("deep-paths", "5,006")):
        commands = small(probe("limits.c", "-O1"), shape, str(leaves)).commands()
        runs = interleave({name: commands[name] for name in ("plain", *VARIANTS[:3])}, rounds)
        costs = [compare(runs[variant], runs["plain"], lambda one, base: 1e9 * (one - base) / paths)
                 for variant in VARIANTS[:3]]
        rows.append([depth, *(f"{cost.median:.0f} ±{cost.spread or 0:.0f}" for cost in costs)])
    print_table("Nanoseconds for a new path, with its packing", ["depth", *VARIANTS[:3]], rows)
